"""`mrkube cp`."""

import re
from pathlib import Path

import click

from mrkube.cli import options
from mrkube.cli.cluster import kube_jobs
from mrkube.model import JobError, Reason
from mrkube.model.paths import is_url

_ON_CLAIM = re.compile(r"([a-z0-9][-.a-z0-9]*):/*(.*)", re.DOTALL)


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.argument("destination")
@options.kubernetes()
def cp(
    sources: tuple[str, ...],
    destination: str,
    namespace: str | None,
    context: str | None,
    kubeconfig: Path | None,
) -> None:
    """Copy files and folders to or from a PersistentVolumeClaim, as cp -R would.

    A path on the claim is written CLAIM:PATH, and starts at its root. A source may be a glob.
    """
    import tarfile

    from mrkube.cli import helper_pod, transfer

    (target, folder), places = _parse(destination), [_parse(source) for source in sources]
    claims, paths = {claim for claim, _ in places}, [path for _, path in places]
    if len(claims) > 1 or bool(target) == bool(source := claims.pop()):
        raise click.UsageError(
            "either the sources or the destination must be on one claim, as CLAIM:PATH"
        )
    program = "python", "-I", "-c", Path(transfer.__file__).read_text()
    is_glob = re.search(r"[*?[]", paths[0]) and not (target and Path(paths[0]).exists())
    has_many = len(paths) > 1 or bool(is_glob)
    is_folder = has_many or folder.endswith("/")
    if target:
        paths = transfer.expand(paths)
        command = [*program, "receive-into" if is_folder else "receive", folder]
    else:
        command = [*program, "send", *paths]
    jobs = kube_jobs(kubeconfig, context, namespace)
    with helper_pod.on_claim(jobs, target or source, command) as remote:
        try:
            if target:
                transfer.send(paths, remote)
            else:
                transfer.receive(remote, folder, is_folder)
        except tarfile.TarError as error:
            raise JobError(Reason.STORAGE_ERROR, f"the copy broke off: {error}") from None


def _parse(given: str) -> tuple[str, str]:
    """The claim, which is empty for this machine, and the path."""
    if is_url(given):
        raise click.UsageError(f"{given} is a URL; copy it with your store's own tool")
    if not (match := _ON_CLAIM.fullmatch(given)):
        return "", given
    if ".." in match[2].split("/"):
        raise click.UsageError(f"{given} leads out of its claim")
    return match[1], match[2] or "."
