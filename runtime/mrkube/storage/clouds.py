"""obstore's clients as the environment configures them, and their errors as `OSError`s."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from obstore.exceptions import (
    AlreadyExistsError,
    BaseError,
    PermissionDeniedError,
    PreconditionError,
    UnauthenticatedError,
)
from obstore.store import AzureStore, GCSStore, S3Store

from mrkube.model.errors import is_transient_io
from mrkube.model.paths import STORES
from mrkube.storage.credentials import YES, expect_credentials

Store = S3Store | GCSStore | AzureStore

# obstore retries a request in silence for this long. Then a `Retrier` takes over, which can tell
# the user what it is waiting for.
SILENT_RETRIES = timedelta(seconds=4)
# For the requests that only obstore can repeat, such as an upload's. Signatures last five minutes.
LONG_RETRIES = timedelta(minutes=3)
_UNAVAILABLE = re.compile(
    r"status code: (408|429|50[0234]) |error sending request|response body|timed out"
)

_PREFIXES = {"s3": "AWS_", "gs": "GOOGLE_", "az": "AZURE_"}
_AZURE_HOST = ".blob.core.windows.net"
# obstore reads these from the environment only if it is given none of them.
_CLIENT_OPTIONS = (
    *("allow_http", "allow_invalid_certificates", "default_content_type", "user_agent"),
    *("timeout", "connect_timeout", "read_timeout", "randomize_addresses"),
    *("proxy_url", "proxy_ca_certificate", "proxy_excludes"),
    *("pool_idle_timeout", "pool_max_idle_per_host", "http1_only", "http2_only"),
    *("http2_keep_alive_interval", "http2_keep_alive_timeout", "http2_keep_alive_while_idle"),
    "http2_max_frame_size",
)


class InvalidKey(OSError):
    """obstore has met a key that it cannot name, such as one with `//`."""


def split(url: str) -> tuple[str, str]:
    """The bucket's canonical URL, and the key, in which `%`, `?` and `#` are plain text."""
    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.partition("/")
    if STORES[scheme] == "az":
        bucket = bucket.replace(".dfs.", ".blob.", 1)
        bucket = bucket.removesuffix(f"@{setting('az', 'STORAGE_ACCOUNT_NAME')}{_AZURE_HOST}")
    return f"{STORES[scheme]}://{bucket}", "/".join(filter(None, key.split("/")))


def setting(scheme: str, *names: str) -> str:
    """The first of these variables that is set, each named without its cloud's prefix."""
    return next(filter(None, (os.environ.get(_PREFIXES[scheme] + name) for name in names)), "")


def is_on(scheme: str, name: str) -> bool:
    return re.fullmatch(YES, setting(scheme, name)) is not None


def connect(
    bucket: str,
    timeout: timedelta | None = None,
    retries: timedelta = SILENT_RETRIES,
    **config: Any,
) -> Store:
    """`timeout` and `config` take the place of what the environment says."""
    expect_credentials(bucket)
    scheme, _, name = bucket.partition("://")
    # Plain HTTP is used only if the user's own endpoint asks for it.
    options: dict[str, Any] = {"allow_http": True}
    options |= {key: value for key in _CLIENT_OPTIONS if (value := setting(scheme, key.upper()))}
    if timeout:
        options |= {"timeout": timeout, "read_timeout": timeout}
    config["client_options"] = options
    config["retry_config"] = {
        "max_retries": 1000,
        "retry_timeout": retries,
        "backoff": {"max_backoff": timedelta(seconds=1)},
    }
    with plain_errors():
        if scheme == "s3":
            return S3Store(name, **config)
        if scheme == "gs":
            return GCSStore(name, **config)
        container, _, host = name.partition("@")
        if host:
            config |= {"account_name": host.partition(".")[0], "endpoint": _azure_endpoint(host)}
        return AzureStore(container, **config)


def address(bucket: str, region: str = "") -> str:
    """The web address at which obstore reaches a bucket of S3, or a container of Azure."""
    scheme, _, name = bucket.partition("://")
    if scheme == "az":
        container, _, host = name.partition("@")
        return f"{_azure_endpoint(host)}/{container}"
    if endpoint := setting("s3", "ENDPOINT_URL_S3", "ENDPOINT_URL", "ENDPOINT").rstrip("/"):
        return endpoint if is_on("s3", "VIRTUAL_HOSTED_STYLE_REQUEST") else f"{endpoint}/{name}"
    region = region or setting("s3", "REGION", "DEFAULT_REGION") or "us-east-1"
    return f"https://s3.{region}.amazonaws.com/{name}"


def _azure_endpoint(host: str) -> str:
    account = host.partition(".")[0] or setting("az", "STORAGE_ACCOUNT_NAME")
    if is_on("az", "STORAGE_USE_EMULATOR"):
        emulator = os.environ.get("AZURITE_BLOB_STORAGE_URL", "http://127.0.0.1:10000")
        return f"{emulator.rstrip('/')}/{account or 'devstoreaccount1'}"
    # The environment's endpoint is that of the environment's account.
    if setting("az", "STORAGE_ACCOUNT_NAME") in (account, "") and (
        endpoint := setting("az", "STORAGE_ENDPOINT", "ENDPOINT")
    ):
        return endpoint.rstrip("/")
    return f"https://{host if '.' in host else account + _AZURE_HOST}"


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PreconditionError) as error:
        raise FileNotFoundError(summarize(error)) from None
    except AlreadyExistsError as error:
        raise FileExistsError(summarize(error)) from None
    except (PermissionDeniedError, UnauthenticatedError) as error:
        raise denied(summarize(error)) from None
    except (BaseError, OSError, ValueError) as error:
        # A listing that is denied comes as a generic error.
        if re.search(r"status code: 40[13] ", str(error)):
            raise denied(summarize(error)) from None
        if "object with invalid path" in str(error):
            raise InvalidKey(summarize(error)) from None
        is_away = is_transient_io(error) or _UNAVAILABLE.search(str(error))
        raise (ConnectionError if is_away else OSError)(summarize(error)) from None


def denied(answer: str) -> PermissionError:
    return PermissionError(f"{answer}; check the credentials and their rights")


def summarize(error: object) -> str:
    text = str(error).partition("\n\nDebug source")[0]
    if answer := re.search(r"<Code>(.*?)</Code>\s*<Message>([^<\n]*)", text):
        return f"{answer[1]}: {answer[2]}"
    return re.sub(r"\?\S+", "", text)[:500]  # a URL's query may hold a signature
