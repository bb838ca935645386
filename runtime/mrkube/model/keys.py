"""A node's key, which is equal in two runs only if both ask the same of the node.

The job's files and `args` are not in it. Only the tasks can tell which of those a step uses, so
they record that beside their results.
"""

from hashlib import blake2b

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from mrkube.model.job import UNNAMED, Job, Node, Plan, Split, step_label


class Key(Struct, frozen=True):
    environment: str
    definition: str
    sources: str  # a digest of the source nodes' keys, and of input splits with their stamps

    def change_since(self, old: "Key", step: str) -> str | None:
        if self.environment != old.environment:
            return "env, the image, a version or the use of a cache has changed"
        if self.definition != old.definition:
            return f"the settings of {step_label(step)} have changed"
        return "the input has changed" if self.sources != old.sources else None


def keys_of(job: Job, plan: Plan) -> dict[str, Key]:
    """Each node's key by its name, in the order in which the nodes run."""
    inputs = {name: digest(splits) for name, splits in splits_by_input(job, plan).items()}
    keys: dict[str, Key] = {}
    for node in job.nodes:
        # Each round reads the one before, so a loop's nodes all depend on each other.
        loop, group = job.loop_of(node), job.with_loop(node)
        edges = [edge for each in group for edge in (*each.sources, *each.broadcasts)]
        sources: list[object] = [inputs[edge.name] for edge in edges if not edge.nodes]
        sources += (keys.get(maker) for edge in edges for maker in edge.nodes)
        sources += (plan.partitions[each.step.name] for each in group)
        # With a counter, atMost is only a limit, and a higher one resumes the job.
        loop = replace(loop, at_most=0) if loop and loop.counter else loop
        definitions = [definition_of(job, each) for each in group]
        keys[node.name] = Key(job.environment, digest([loop, definitions]), digest(sources))
    return keys


def splits_by_input(job: Job, plan: Plan) -> dict[str, list[Split]]:
    splits: dict[str, list[Split]] = {}
    for split in plan.splits:
        splits.setdefault(job.inputs[split[0].input or 0].name or UNNAMED, []).append(split)
    return splits


def definition_of(job: Job, node: Node) -> object:
    names = {edge.name for edge in node.sources}
    inputs = [input for input in job.inputs if (input.name or UNNAMED) in names]
    if node.output is None:
        return node, inputs
    return node, inputs, replace(job.outputs[node.output], path="", location="", overwrite=False)


def digest(value: object) -> str:
    return blake2b(msgspec.json.encode(value, order="deterministic"), digest_size=16).hexdigest()
