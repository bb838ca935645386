"""Plain HTTP requests, with errors as `OSError`s that never quote a URL's query."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.util import parse_url

from mrkube.model.paths import without_secrets

TIMEOUT_SECONDS = 30
_CONNECTIONS = 16
_NETWORK_ERRORS = urllib3.exceptions.TimeoutError, urllib3.exceptions.ProtocolError

# urllib3 would log each URL that it retries or is redirected to, with the signature in it.
logging.getLogger("urllib3").setLevel(logging.ERROR)


def request(
    method: str,
    url: str,
    headers: dict[str, str],
    retries: urllib3.Retry,
    proxy: str | None = None,
    verify: bool = True,
    ca: str | None = None,
    **options: Any,
) -> urllib3.BaseHTTPResponse:
    """Without a `proxy`, it heeds `https_proxy` and its like."""
    with plain_errors():
        parts = parse_url(url)
        if proxy is None and not proxy_bypass(parts.netloc or ""):
            proxies = getproxies()
            proxy = proxies.get(parts.scheme or "", proxies.get("all"))
        if parts.auth:
            headers = headers | urllib3.make_headers(basic_auth=unquote(parts.auth))
        return _pool(proxy, verify, ca).request(
            method, parts._replace(auth=None).url, headers=headers, retries=retries, **options
        )


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except urllib3.exceptions.HTTPError as error:
        inner = getattr(error, "reason", None) or error
        cause = re.sub(r"https?://\S+", lambda url: without_secrets(url[0]), str(inner))
        # A certificate, a redirect or an address that is wrong will stay so.
        kind = ConnectionError if isinstance(inner, _NETWORK_ERRORS) else OSError
        raise kind(re.sub(r"\?\S+|<urllib3[^>]*>[:,] ", "", cause)) from None


@cache
def _pool(proxy: str | None, verify: bool, ca: str | None) -> urllib3.PoolManager:
    options: dict[str, Any] = {"maxsize": _CONNECTIONS, "timeout": TIMEOUT_SECONDS}
    if not verify:
        options["cert_reqs"] = "CERT_NONE"
    elif ca:
        options["ssl_context"] = context = urllib3.util.create_urllib3_context()
        context.load_default_certs()
        context.load_verify_locations(cadata=ca)
    if not proxy:
        return urllib3.PoolManager(**options)
    parts = parse_url(proxy if "://" in proxy else f"http://{proxy}")
    login = urllib3.make_headers(proxy_basic_auth=parts.auth and unquote(parts.auth))
    return urllib3.ProxyManager(parts.url, proxy_headers=login, **options)
