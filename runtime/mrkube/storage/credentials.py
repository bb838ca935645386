"""Whether the environment has credentials that obstore can use."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mrkube.model import JobError, Reason

YES = "(?i:true|1|on|yes|y)"


class _Cloud(NamedTuple):
    # A login is NAME=VALUE patterns, separated by spaces. It is given if each matches a variable.
    logins: list[str]
    advice: str


# Without a login, obstore would ask a metadata service that may not be there, and go on asking
# for as long as it waits for a store.
_CLOUDS = {
    "s3": _Cloud(
        logins=[
            "AWS_ACCESS_KEY_ID=.+",
            "AWS_WEB_IDENTITY_TOKEN_FILE=.+ AWS_ROLE_ARN=.+",
            "AWS_CONTAINER_CREDENTIALS_FULL_URI=.+ AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=.+",
            "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=.+",
            "AWS_METADATA_ENDPOINT=.+",
            f"AWS_SKIP_SIGNATURE={YES}",
        ],
        advice="AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a"
        " public bucket, or AWS_METADATA_ENDPOINT=http://169.254.169.254 for an EC2 instance's"
        " role",
    ),
    "gs": _Cloud(
        logins=[
            "GOOGLE_SERVICE_ACCOUNT(_PATH|_KEY)?=.+",
            "GOOGLE_APPLICATION_CREDENTIALS=.+",
            "GOOGLE_BEARER_TOKEN=.+",
            "GCE_METADATA_HOST=.+",
            f"GOOGLE_SKIP_SIGNATURE={YES}",
        ],
        advice="GOOGLE_APPLICATION_CREDENTIALS, or GOOGLE_SKIP_SIGNATURE=true for a public bucket,"
        " or GCE_METADATA_HOST=metadata.google.internal for a GKE workload's identity",
    ),
    "az": _Cloud(
        logins=[
            "AZURE_STORAGE_(ACCOUNT|ACCESS|MASTER|SAS)_KEY=.+",
            "AZURE_STORAGE_(SAS_)?TOKEN=.+",
            "AZURE_(STORAGE_)?CLIENT_ID=.+ AZURE_(STORAGE_)?(TENANT|AUTHORITY)_ID=.+"
            " AZURE_((STORAGE_)?CLIENT_SECRET|FEDERATED_TOKEN_FILE)=.+",
            "(AZURE_MSI|AZURE_IDENTITY|IDENTITY)_ENDPOINT=.+",
            f"AZURE_(SKIP_SIGNATURE|USE_AZURE_CLI|STORAGE_USE_EMULATOR)={YES}",
        ],
        advice="AZURE_STORAGE_ACCOUNT_NAME, with AZURE_STORAGE_ACCOUNT_KEY, or with"
        " AZURE_MSI_ENDPOINT=http://169.254.169.254/metadata/identity/oauth2/token for an AKS"
        " node's managed identity",
    ),
}
_GCLOUD_LOGIN = "~/.config/gcloud/application_default_credentials.json"
_GOOGLE_LOGIN_TYPES = "service_account", "authorized_user"


def expect_credentials(bucket: str) -> None:
    scheme = bucket.partition("://")[0]
    if scheme == "gs" and (login := _google_login()):
        _expect_usable(login)
    elif not has_credentials(scheme, os.environ):
        message = f"there are no credentials for {bucket}; set {_CLOUDS[scheme].advice}"
        raise JobError(Reason.INVALID_JOB, message)


def has_credentials(scheme: str, env: Mapping[str, str]) -> bool:
    def is_set(pattern: str) -> bool:
        return any(re.fullmatch(pattern, "=".join(variable), re.DOTALL) for variable in env.items())

    return any(all(map(is_set, login.split())) for login in _CLOUDS[scheme].logins)


def _google_login() -> Path | None:
    given = os.environ.get("GOOGLE_APPLICATION_CREDENTIALS")
    path = Path(given or os.path.expanduser(_GCLOUD_LOGIN))
    return path if os.path.exists(path) else None


def _expect_usable(login: Path) -> None:
    """Refuses a type of login that obstore cannot use. Other faults are left for obstore."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        if (kind := json.loads(login.read_bytes())["type"]) not in _GOOGLE_LOGIN_TYPES:
            raise JobError(
                Reason.INVALID_JOB,
                f"{login} has credentials of the type {kind}, which mrkube cannot use; set"
                " GOOGLE_APPLICATION_CREDENTIALS to a service account's key, or do without that"
                " file and set GCE_METADATA_HOST=metadata.google.internal on GKE",
            )
