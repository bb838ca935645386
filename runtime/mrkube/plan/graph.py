"""Compiles a manifest's steps to a graph of nodes, which later code knows only by their names."""

from itertools import chain, count
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from mrkube import spec
from mrkube.model.job import IDENTITY, PARTITION_BYTES, RANGE, Edge, Loop, Node, Step, Survey
from mrkube.model.keys import digest
from mrkube.spec.pods import PodTemplate


class Compiled(NamedTuple):
    nodes: tuple[Node, ...]
    loops: tuple[Loop, ...]
    in_order: list[bool]  # for each output, whether the order of its parts means something


def compile_graph(given: spec.JobSpec) -> Compiled:
    compiler = _Compiler(given)
    for at in range(len(given.steps)):
        compiler.add_step(at)
    in_order = [compiler.add_output(at) for at in range(len(given.outputs))]
    return Compiled(tuple(compiler.nodes.values()), tuple(compiler.loops), in_order)


class _Compiler:
    def __init__(self, given: spec.JobSpec) -> None:
        self.nodes: dict[str, Node] = {}
        self.loops: list[Loop] = []
        self._given = given
        self._graph = given.graph
        # the name of the node that makes each step or side output
        self._makers: dict[str, str] = {}

    def add_step(self, at: int) -> None:
        given, name = self._given.steps[at], self._graph.names[at]
        step = msgspec.convert({**dict(given), "name": name}, Step, from_attributes=True)
        sources = self._graph.sources[at]
        node = Node(
            name,
            step,
            tuple(self._edge(s, given.mappers.get(s, given.mapper)) for s in sources),
            tuple(map(self._edge, dict.fromkeys(given.broadcast))),
            partition_bytes=PARTITION_BYTES if step.shuffles and not step.partitions else 0,
            pod=_pod_of(given.pod_template),
        )
        self._add(node)
        self._makers |= dict.fromkeys([name, *step.side_outputs], name)
        if repeat := given.repeat:
            steps = self._graph.names[self._graph.loop_start(at) : at + 1]
            body = tuple(node.name for node in self.nodes.values() if node.step.name in steps)
            first = self.nodes[steps[0]]
            # An input's own mapper takes records, and a round gives pairs.
            mapper = first.sources[0].mapper if first.sources[0].nodes else first.step.mapper
            self.loops.append(Loop(body, repeat.at_most, repeat.while_, mapper))

    def add_output(self, at: int) -> bool:
        """Returns whether the order of the output's parts means something."""
        output = self._given.outputs[at]
        source = self._graph.source_of(output)
        maker = self.nodes[self._makers[source]]
        survey = Survey(
            source,
            names=output.format == "csv",
            types=output.format == "parquet" and not output.schema_,
            partition_by=tuple(output.partition_by),
        )
        # All parts must have the same columns, which are known only once all pairs are.
        surveys = (survey,) if survey != Survey(source) else ()
        if not at and not surveys and self._can_write_itself(source):
            self.nodes[maker.name] = replace(maker, output=at, schema=output.schema_)
        else:
            self.nodes[maker.name] = replace(maker, surveys=maker.surveys + surveys)
            name = self._unused_name(f"write-{source if at else 'output'}")
            edges = (self._edge(source),)
            writer = Node(
                name,
                Step(name),
                edges,
                output=at,
                writes_for=maker.step.name,
                schema=output.schema_,
            )
            if output.partition_by:
                step = Step(name, reducer=IDENTITY, partitioner=RANGE)
                writer = replace(writer, step=step, partition_bytes=PARTITION_BYTES)
            self._add(writer)
        return source != maker.name or not maker.step.shuffles or maker.step.partitioner == RANGE

    def _add(self, node: Node) -> None:
        if node.step.partitioner == RANGE:
            sample = f"{node.name}.sample"
            self.nodes[sample] = replace(node, name=sample, samples=True)
            node = replace(node, boundaries_from=sample)
        self.nodes[node.name] = node

    def _can_write_itself(self, source: str) -> bool:
        """Only the last step can write an output itself, if nothing else reads its pairs."""
        takers = [
            output for output in self._given.outputs if self._graph.source_of(output) == source
        ]
        return (
            source == self._graph.names[-1]
            and not self._given.steps[-1].repeat
            and len(takers) == 1
        )

    def _edge(self, name: str, mapper: str = IDENTITY) -> Edge:
        return Edge(name, (self._makers[name],) if name in self._makers else (), mapper)

    def _unused_name(self, wanted: str) -> str:
        names = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
        return next(name for name in names if name not in self.nodes and name not in self._makers)


def _pod_of(template: PodTemplate | None) -> str:
    """A digest of the fields that can change what tasks read. Placement and the rest cannot."""
    pod = template.spec if template else {}
    fields = "env", "envFrom", "volumeMounts"
    added = [container.get(field) for container in pod.get("containers", ()) for field in fields]
    added += pod.get("volumes"), pod.get("initContainers")
    return digest([*filter(None, added)]) if any(added) else ""
