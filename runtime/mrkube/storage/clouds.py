"""Clients of object stores, and their errors as `OSError`s."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from obstore.exceptions import (
    AlreadyExistsError,
    BaseError,
    PermissionDeniedError,
    PreconditionError,
    UnauthenticatedError,
)
from obstore.store import ObjectStore, from_url

from mrkube.model import JobError, Reason

# A store that is away for longer fails the attempt, or the job. Signatures last five minutes.
PATIENCE = timedelta(minutes=3)


class _Cloud(NamedTuple):
    # Each is patterns for NAME=VALUE, between spaces. Variables must match all of one of them.
    logins: list[str]
    advice: str


# Without a login, obstore would ask a metadata service that may not be there, and go on asking
# for as long as it waits for a store.
_YES = "(?i:true|1|on|yes|y)"
_CLOUDS = {
    "s3": _Cloud(
        logins=[
            "AWS_ACCESS_KEY_ID=.+",
            "AWS_WEB_IDENTITY_TOKEN_FILE=.+ AWS_ROLE_ARN=.+",
            "AWS_CONTAINER_CREDENTIALS_FULL_URI=.+ AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=.+",
            "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=.+",
            "AWS_METADATA_ENDPOINT=.+",
            f"AWS_SKIP_SIGNATURE={_YES}",
        ],
        advice="AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a"
        " public bucket, or AWS_METADATA_ENDPOINT for an instance's role",
    ),
    "gs": _Cloud(
        logins=[
            "GOOGLE_SERVICE_ACCOUNT(_PATH|_KEY)?=.+",
            "GOOGLE_APPLICATION_CREDENTIALS=.+",
            "GOOGLE_BEARER_TOKEN=.+",
            "GCE_METADATA_HOST=.+",
            f"GOOGLE_SKIP_SIGNATURE={_YES}",
        ],
        advice="GOOGLE_APPLICATION_CREDENTIALS, or GOOGLE_SKIP_SIGNATURE=true for a public bucket,"
        " or GCE_METADATA_HOST for a workload's identity",
    ),
    "az": _Cloud(
        logins=[
            "AZURE_STORAGE_(ACCOUNT|ACCESS|MASTER|SAS)_KEY=.+",
            "AZURE_STORAGE_(SAS_)?TOKEN=.+",
            "AZURE_(STORAGE_)?CLIENT_ID=.+ AZURE_(STORAGE_)?(TENANT|AUTHORITY)_ID=.+"
            " AZURE_((STORAGE_)?CLIENT_SECRET|FEDERATED_TOKEN_FILE)=.+",
            "(AZURE_MSI|AZURE_IDENTITY|IDENTITY)_ENDPOINT=.+",
            f"AZURE_(SKIP_SIGNATURE|USE_AZURE_CLI|STORAGE_USE_EMULATOR)={_YES}",
        ],
        advice="AZURE_STORAGE_ACCOUNT_NAME, with AZURE_STORAGE_ACCOUNT_KEY or AZURE_MSI_ENDPOINT",
    ),
}
_GCLOUD_LOGIN = "~/.config/gcloud/application_default_credentials.json"


def split(url: str) -> tuple[str, str]:
    """The bucket's URL, and the key in it. A key is taken as it is: `%`, `?` and `#` are text."""
    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.partition("/")
    return f"{scheme}://{bucket}", "/".join(filter(None, key.split("/")))


def has_credentials(scheme: str, env: Mapping[str, str]) -> bool:
    def is_set(pattern: str) -> bool:
        return any(re.fullmatch(pattern, "=".join(variable), re.DOTALL) for variable in env.items())

    return any(all(map(is_set, login.split())) for login in _CLOUDS[scheme].logins)


@cache
def connect(bucket: str) -> ObjectStore:
    scheme = bucket.partition("://")[0]
    logged_in = scheme == "gs" and Path(_GCLOUD_LOGIN).expanduser().exists()
    if not logged_in and not has_credentials(scheme, os.environ):
        message = f"there are no credentials for {bucket}; set {_CLOUDS[scheme].advice}"
        raise JobError(Reason.INVALID_JOB, message)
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
    except (PermissionDeniedError, UnauthenticatedError) as error:
        raise PermissionError(f"{_gist(error)}; check the credentials and their rights") from None
    except (BaseError, OSError, ValueError) as error:
        raise OSError(_gist(error)) from None


def _gist(error: Exception) -> str:
    text = str(error).partition("\n\nDebug source")[0]
    if answer := re.search("<Code>(.*?)</Code><Message>(.*?)</Message>", text):
        return f"{answer[1]}: {answer[2]}"
    return re.sub(r"\?\S+", "", text)[:500]  # a URL's query may hold a signature
