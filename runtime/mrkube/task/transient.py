"""Tells the errors of a temporary outage from those of a bad record, or of a bug."""

from collections.abc import Iterator

from mrkube.model.errors import is_transient_io

# Errors are known by their package and class name, so that none has to be imported.
_NETWORK_ERRORS = {
    "aiohttp": {"ClientConnectionError", "ClientPayloadError"},
    "botocore": {"ConnectionError", "HTTPClientError", "IncompleteReadError"},
    "http": {"IncompleteRead"},
    "httpcore": {"NetworkError", "ProxyError", "RemoteProtocolError", "TimeoutException"},
    "httpx": {"NetworkError", "ProxyError", "RemoteProtocolError", "TimeoutException"},
    "requests": {"ChunkedEncodingError", "ConnectionError", "RetryError", "Timeout"},
    "socket": {"gaierror", "herror"},
    "ssl": {"SSLEOFError"},
    "urllib": {"URLError"},
    "urllib3": {"MaxRetryError", "ProtocolError", "ProxyError", "TimeoutError"},
}
# The errors of many other clients, such as those of databases and of models' APIs, end so.
_ENDINGS = "ConnectionError", "ConnectionFailure", "TimeoutError", "ServiceUnavailable"
_TRANSIENT_STATUSES = 408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524, 529
_TRANSIENT_GRPC_CODES = "UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED"
# Many of AWS's services throttle with the status 400, and a code that has one of these in it.
_THROTTLING = "Throttl", "ThroughputExceeded", "RequestLimitExceeded", "TooManyRequests"


def is_transient(error: BaseException) -> bool:
    """Looks at the error's causes too, since code may have wrapped it in one of its own."""
    return any(map(_is_transient_itself, _with_causes(error)))


def _is_transient_itself(error: BaseException) -> bool:
    if _is_throttling(error) or _grpc_code(error) in _TRANSIENT_GRPC_CODES:
        return True
    if status := _http_status(error):  # A server that says "not found" will say so again.
        return status in _TRANSIENT_STATUSES
    return is_transient_io(error) or any(
        kind.__name__ in _NETWORK_ERRORS.get(kind.__module__.partition(".")[0], ())
        or (kind.__module__ != "builtins" and kind.__name__.endswith(_ENDINGS))
        for kind in type(error).__mro__
    )


def _is_throttling(error: BaseException) -> bool:
    match vars(error).get("response"):
        case {"Error": {"Code": str(code)}}:
            return any(word in code for word in _THROTTLING)
    return False


def _grpc_code(error: BaseException) -> str | None:
    is_grpc = type(error).__module__.partition(".")[0] == "grpc"
    return error.code().name if is_grpc and hasattr(error, "code") else None


def _http_status(error: BaseException) -> int | None:
    response = vars(error).get("response")
    if isinstance(response, dict):  # from botocore
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    elif response is not None:
        status = getattr(response, "status_code", None)
    else:  # from urllib or aiohttp
        status = vars(error).get("code" if "hdrs" in vars(error) else "status")
    return status if isinstance(status, int) and 400 <= status < 600 else None


def _with_causes(error: BaseException) -> Iterator[BaseException]:
    errors = [error]
    for each in errors:
        yield each
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        for inner in each.__cause__, each.__context__, *members:
            if inner is not None and not any(inner is seen for seen in errors):
                errors.append(inner)
