"""What a job goes through before it is sent to a cluster."""

import re
from collections.abc import Sequence
from pathlib import Path

from mrkube import manifest, spec
from mrkube.cli.cluster import Cluster
from mrkube.manifest.envelope import Note
from mrkube.manifest.unsent import find_unsent
from mrkube.model import JobError, Reason
from mrkube.model.files import included_name
from mrkube.plan.graph import compile_graph

# A path, a URL or a file of further requirements may bring any module.
_UNNAMED_REQUIREMENT = re.compile(r"-[er]|--editable|--requirement|[./]|[^-].*(/|\.whl|\.tar\.gz)")


def prepare(given: manifest.Manifest, cluster: Cluster, source: Path | None, note: Note) -> Cluster:
    """Checks the job, and settles its namespace, which the returned cluster has too.

    `source` is the file that the job came from.
    """
    job = spec.validate_json(manifest.submission(given).manifest).spec
    _expect_all_sent(job, cluster, [Path(), *([source.parent] if source else [])], note)
    if cluster.coordinator:
        return cluster
    own = given["metadata"].get("namespace")
    if own and cluster.namespace and own != cluster.namespace:
        message = f"the job's namespace is {own}, and --namespace gives {cluster.namespace}"
        raise JobError(Reason.INVALID_JOB, message)
    if namespace := cluster.namespace or own:
        given["metadata"]["namespace"] = namespace
    return cluster._replace(namespace=namespace)


def _expect_all_sent(
    job: spec.JobSpec, cluster: Cluster, folders: Sequence[Path], note: Note
) -> None:
    modules = sorted({module for node in compile_graph(job).nodes for module in node.modules})
    others = [*job.binary_files, *job.side_inputs, *map(included_name, job.include)]
    fetched = {name.removesuffix(".py") for name in others}
    lines = [line.strip().lower() for line in job.requirements]
    packages = [re.sub(r"[-.]", "_", re.split(r"[^\w.-]", line)[0]) for line in lines]
    has_any = any(map(_UNNAMED_REQUIREMENT.match, lines))
    has_own_path = any(variable.name == "PYTHONPATH" for variable in job.env)
    for unsent in find_unsent(modules, job.files, folders):
        top = unsent.module.partition(".")[0]
        if {unsent.module.replace(".", "/"), top} & fetched or top.lower() in packages:
            continue
        may_be_installed = has_any or any(top.lower() in package for package in packages)
        if not (job.image or cluster.coordinator or has_own_path or may_be_installed):
            raise JobError(Reason.FUNCTION_NOT_FOUND, str(unsent))
        note(f"{unsent}, unless the workers have it already")
        return
