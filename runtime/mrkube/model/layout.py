"""Where work in progress lies in the output folder, and where its copies lie in a cache."""

PRIVATE = "_mrkube"
WORK = f"{PRIVATE}/work"
WORK_MARK = f"{WORK}/.keep"  # This file is there for as long as the work is wanted.


def parts_folder(stage: str, side_output: str | None = None) -> str:
    return f"{WORK}/{stage}-side-{side_output}" if side_output else f"{WORK}/{stage}"


def buckets_folder(stage: str) -> str:
    return f"{WORK}/{stage}-buckets"


def dependencies_folder(step: str, lineage: str) -> str:
    return f"{WORK}/{step}-{lineage}-dependencies"


def cache_home(output: str, work: str) -> str:
    """A job's folder in a cache, from digests of its output's location and of its work.

    A job recognises its earlier runs by either digest.
    """
    return f"job-{output[:12]}-{work[:12]}"
