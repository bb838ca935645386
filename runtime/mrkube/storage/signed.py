"""The requests that obstore cannot make. It signs their URLs, and urllib3 sends them."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from email.utils import parsedate_to_datetime
from typing import Literal
from urllib.parse import quote, unquote_plus, urlencode, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]
from xml.etree import ElementTree

import obstore
import urllib3

from mrkube.storage import clouds, web
from mrkube.storage.entry import Entry, Expired, Unanswered

Method = Literal["GET", "HEAD", "DELETE"]

# These repeat only a request that is known not to have been carried out, for about three minutes.
_RETRIES = urllib3.Retry(
    total=60,
    read=False,
    other=0,
    redirect=False,
    backoff_factor=0.1,
    backoff_max=3,
    status_forcelist=(429, 500, 503),
    raise_on_status=False,
)
_LONG_ENOUGH = 600  # seconds, for a request that does no harm if it is late


def sign(
    bucket: str, store: clouds.Store, method: Method, keys: Sequence[str], seconds: int
) -> Sequence[str] | None:
    """A URL for each key, or None if the credentials cannot sign."""
    scheme = bucket.partition("://")[0]
    # With these, obstore would ask a metadata service for a key to sign with.
    if clouds.is_on(scheme, "SKIP_SIGNATURE") or clouds.setting(scheme, "BEARER_TOKEN"):
        return None
    try:
        with clouds.plain_errors():
            return obstore.sign(store, method, keys, timedelta(seconds=seconds))
    except OSError:
        if scheme == "s3":  # All of S3's credentials can sign, so this is a real fault.
            raise
    if token := clouds.setting(scheme, "STORAGE_SAS_KEY", "STORAGE_SAS_TOKEN").lstrip("?"):
        return [f"{clouds.address(bucket)}/{quote(key)}?{token}" for key in keys]
    return None


def delete(bucket: str, url: str, entry: Entry, start: float, expiry: float) -> None:
    """The URL is good from `start` to `expiry`, by the store's clock."""
    headers = {}
    if bucket.startswith("az://"):
        # A SAS token lasts long, but no two versions of a blob have the same tag.
        headers = {"If-Match": f'"{entry.etag}"', "x-ms-delete-snapshots": "include"}
    try:
        response = _send(bucket, "DELETE", url, headers)
        if response.status == 403 and 0 < (early := start - _date(response, start)) < _LONG_ENOUGH:
            time.sleep(early + 1)  # this machine's clock is ahead
            response = _send(bucket, "DELETE", url, headers)
    except OSError as error:
        raise Unanswered(str(error)) from None
    if response.status in (502, 504):  # a gateway has stopped waiting for the store
        raise Unanswered(f"the store answers {response.status} {response.reason}")
    if response.status in (400, 403) and _date(response, start) >= expiry - 1:
        raise Expired(clouds.summarize(response.data.decode(errors="replace")))
    if response.status not in (404, 412):
        _expect_success(response)


def region_of(bucket: str) -> str:
    """S3 names a bucket's region even when it refuses the request."""
    with suppress(OSError):
        response = _send(bucket, "HEAD", clouds.address(bucket), retries=_RETRIES.new(total=2))
        if re.fullmatch(r"[\w-]+", region := response.headers.get("x-amz-bucket-region", "")):
            return region
    return ""


def copy_status(bucket: str, store: clouds.Store, key: str) -> str | None:
    """How Azure's latest copy to this key is doing, if the credentials let us ask."""
    # Azure signs a right and not a method, and obstore gives HEAD no right.
    if not (urls := sign(bucket, store, "GET", [key], _LONG_ENOUGH)):
        return None
    response = _send(bucket, "HEAD", urls[0])
    return response.headers.get("x-ms-copy-status", "success") if response.status == 200 else None


def list_s3(bucket: str, region: str, prefix: str, delimiter: str) -> tuple[list[Entry], list[str]]:
    """Objects and folders, whatever their keys are like. As in obstore, none ends in a slash."""
    entries, folders = [], []
    query = {"list-type": "2", "encoding-type": "url", "prefix": prefix}
    query |= {"delimiter": delimiter} if delimiter else {}
    while True:
        page = ElementTree.fromstring(_ask_s3(bucket, region, "GET", "", query))
        decode = unquote_plus if page.findtext("{*}EncodingType") == "url" else str
        for found in page.iterfind("{*}Contents"):
            key, size, etag = (found.findtext(f"{{*}}{tag}", "") for tag in ("Key", "Size", "ETag"))
            entries.append(Entry(decode(key).rstrip("/"), int(size), etag.strip('"')))
        for found in page.iterfind("{*}CommonPrefixes/{*}Prefix"):
            folders.append(decode(found.text or "").rstrip("/"))
        if not (token := page.findtext("{*}NextContinuationToken")):
            return entries, folders
        query["continuation-token"] = token


def abort_s3_uploads(bucket: str, region: str, key: str) -> None:
    page = ElementTree.fromstring(
        _ask_s3(bucket, region, "GET", "", {"uploads": "", "prefix": key})
    )
    for upload in page.iterfind("{*}Upload"):
        if upload.findtext("{*}Key") == key:
            query = {"uploadId": upload.findtext("{*}UploadId", "")}
            with suppress(FileNotFoundError):
                _ask_s3(bucket, region, "DELETE", key, query)


def _ask_s3(bucket: str, region: str, method: Method, key: str, query: dict[str, str]) -> bytes:
    # obstore signs no query but that of its endpoint, to which it adds a slash. S3 ignores x-id.
    url = "/".join(filter(None, [clouds.address(bucket, region), quote(key)]))
    url += "?" + urlencode(query | {"x-id": ""}, quote_via=quote)
    config = {"aws_endpoint_url_s3": url, "virtual_hosted_style_request": True}
    store = clouds.connect(
        bucket, None, clouds.SILENT_RETRIES, **config, **({"region": region} if region else {})
    )
    urls = sign(bucket, store, method, [""], _LONG_ENOUGH) or [url]
    return _expect_success(_send(bucket, method, urls[0]))


def _send(
    bucket: str,
    method: Method,
    url: str,
    headers: dict[str, str] | None = None,
    retries: urllib3.Retry = _RETRIES,
) -> urllib3.BaseHTTPResponse:
    """Sends a request with the proxy and the TLS settings that obstore uses."""
    scheme = bucket.partition("://")[0]
    proxy = clouds.setting(scheme, "PROXY_URL") or None
    excluded = {"no": clouds.setting(scheme, "PROXY_EXCLUDES")}
    if proxy and proxy_bypass_environment(urlsplit(url).netloc, excluded):
        proxy = ""
    verify = not clouds.is_on(scheme, "ALLOW_INVALID_CERTIFICATES")
    ca = clouds.setting(scheme, "PROXY_CA_CERTIFICATE")
    return web.request(method, url, headers or {}, retries, proxy, verify, ca, redirect=False)


def _date(response: urllib3.BaseHTTPResponse, default: float) -> float:
    try:
        return parsedate_to_datetime(response.headers.get("Date", "")).timestamp()
    except ValueError:
        return default


def _expect_success(response: urllib3.BaseHTTPResponse) -> bytes:
    if response.status < 300:
        return response.data
    answer = clouds.summarize(response.data.decode(errors="replace") or response.status)
    if response.status in (401, 403):
        raise clouds.denied(answer)
    raise FileNotFoundError(answer) if response.status == 404 else OSError(answer)
