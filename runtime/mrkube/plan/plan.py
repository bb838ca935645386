"""A job's splits and partition counts."""

from mrkube.formats import reading
from mrkube.model import quantity
from mrkube.model.job import Job, Plan
from mrkube.plan.listing import list_files
from mrkube.plan.splits import make_splits
from mrkube.spec import JobSpec

PARTITION_BYTES = 32 << 20
MAX_DEFAULT_PARTITIONS = 2000


def make_plan(given: JobSpec, job: Job, root: str) -> Plan:
    files = list_files(given.input.paths, root, job.output)
    split_size = quantity.whole(given.input.split_size) if given.input.split_size else None
    cuttable = reading.can_be_cut(job.inputs[0])
    splits = make_splits([(file, cuttable) for file in files], 0, split_size)
    size = sum(file.size for file in files)
    default = min(max(1, round(size / PARTITION_BYTES)), MAX_DEFAULT_PARTITIONS)
    partitions = [(step.partitions or default) if step.reducer else 0 for step in given.steps]
    return Plan(tuple(splits), tuple(partitions))
