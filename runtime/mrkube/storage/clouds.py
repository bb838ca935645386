"""Clients of object stores, and their errors as `OSError`s."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path

from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import ObjectStore, from_url

from mrkube.model import JobError, Reason

# A store that is away for longer fails the attempt, or the job. Signatures last five minutes.
PATIENCE = timedelta(minutes=3)

# With none of these set, obstore would ask a metadata service that may not be there, and go on
# asking for as long as it waits for a store.
_CREDENTIALS = {
    "s3": (
        r"AWS_(ACCESS_KEY_ID|WEB_IDENTITY_TOKEN_FILE|CONTAINER_CREDENTIALS_\w+_URI"
        r"|METADATA_ENDPOINT|SKIP_SIGNATURE)",
        "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a public"
        " bucket, or AWS_METADATA_ENDPOINT for an instance's role",
    ),
    "gs": (
        r"GOOGLE_(SERVICE_ACCOUNT\w*|APPLICATION_CREDENTIALS|BEARER_TOKEN|SKIP_SIGNATURE)"
        r"|GCE_METADATA_HOST",
        "GOOGLE_APPLICATION_CREDENTIALS, or GOOGLE_SKIP_SIGNATURE=true for a public bucket, or"
        " GCE_METADATA_HOST for a workload's identity",
    ),
    "az": (
        r"AZURE_(STORAGE_)?(\w+_KEY|\w*TOKEN\w*|CLIENT_\w+|\w+_ENDPOINT|USE_\w+|SKIP_SIGNATURE)"
        r"|IDENTITY_ENDPOINT",
        "AZURE_STORAGE_ACCOUNT_NAME, with AZURE_STORAGE_ACCOUNT_KEY or AZURE_CLIENT_ID",
    ),
}
_GCLOUD_LOGIN = "~/.config/gcloud/application_default_credentials.json"


def split(url: str) -> tuple[str, str]:
    """The bucket's URL, and the key in it. A key is taken as it is: `%`, `?` and `#` are text."""
    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.partition("/")
    return f"{scheme}://{bucket}", "/".join(filter(None, key.split("/")))


@cache
def connect(bucket: str) -> ObjectStore:
    scheme = bucket.partition("://")[0]
    variables, advice = _CREDENTIALS[scheme]
    given = any(value and re.fullmatch(variables, name) for name, value in os.environ.items())
    if not given and not (scheme == "gs" and Path(_GCLOUD_LOGIN).expanduser().exists()):
        raise JobError(Reason.INVALID_JOB, f"there are no credentials for {bucket}; set {advice}")
    with plain_errors():
        return from_url(
            bucket,
            client_options={"allow_http": True},  # only an endpoint that the user names can be
            retry_config={
                "max_retries": 1000,
                "retry_timeout": PATIENCE,
                "backoff": {"max_backoff": timedelta(seconds=3)},
            },
        )


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PreconditionError) as error:
        raise FileNotFoundError(_gist(error)) from None
    except AlreadyExistsError as error:
        raise FileExistsError(_gist(error)) from None
    except (BaseError, OSError, ValueError) as error:
        raise OSError(_gist(error)) from None


def _gist(error: Exception) -> str:
    text = str(error).partition("\n\nDebug source")[0]
    if answer := re.search("<Code>(.*?)</Code><Message>(.*?)</Message>", text):
        return f"{answer[1]}: {answer[2]}"
    return re.sub(r"\?\S+", "", text)[:500]  # a URL's query may hold a signature
