"""What a job goes through before it is sent to a cluster."""

from collections.abc import Sequence
from pathlib import Path

from mrkube import manifest, spec
from mrkube.cli.cluster import Cluster
from mrkube.manifest.envelope import Note
from mrkube.manifest.unsent import find_unsent, may_install
from mrkube.model import JobError, Reason
from mrkube.model.files import included_name
from mrkube.plan.graph import compile_graph


def check(given: manifest.Manifest, cluster: Cluster, source: Path | None, note: Note) -> Cluster:
    """Returns the cluster with the job's namespace. `source` is the file that the job came from."""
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
    for unsent in find_unsent(modules, job.files, folders):
        stem = unsent.module.replace(".", "/")
        if {stem, stem.partition("/")[0]} & fetched or may_install(job.requirements, unsent.module):
            continue
        has_own_path = any(variable.name == "PYTHONPATH" for variable in job.env)
        if not (job.image or has_own_path or cluster.coordinator):
            raise JobError(Reason.FUNCTION_NOT_FOUND, str(unsent))
        note(f"{unsent}, unless the workers have it already")
        return
