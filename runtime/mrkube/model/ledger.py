"""What a job has safely done. The scheduler adds entries, and the journal keeps them."""

from msgspec import Struct, field

from mrkube.model.attempt import MapOutput, Part, Tally, add_up
from mrkube.model.job import Plan
from mrkube.model.keys import Key
from mrkube.model.measures import Clock, Measures
from mrkube.model.report import Resumption, Reuse


class Sampled(Struct, frozen=True, tag=True):
    node: str
    boundaries: tuple[bytes, ...]
    measures: Measures = Measures()


class Shuffled(Struct, frozen=True, tag=True):
    """All of a node's maps are done. Parts that were reduced from other outputs no longer count."""

    node: str
    shuffle_digest: str
    tally: Tally
    copied: tuple[MapOutput, ...] = ()  # the map outputs that are in the cache


class PartWritten(Struct, frozen=True, tag=True):
    node: str
    index: int
    part: Part


class Retained(Struct, frozen=True, tag=True):
    """The work folders that are still needed. All others may already be partly deleted."""

    folders: tuple[str, ...]


class CodeFailed(Struct, frozen=True, tag=True):
    """The user's code has failed the job, so a new run may have to start this step again."""

    step: str
    allowances: str


class Enlisted(Struct, frozen=True, tag=True):
    """The worker may hold attempts or map outputs of the job, so a restart waits for it."""

    worker: str


class Discharged(Struct, frozen=True, tag=True):
    worker: str


class Progressed(Struct, frozen=True, tag=True):
    """A task has finished since the coordinator started."""


class NodeDone(Struct, frozen=True, tag=True):
    """The node is done. Its parts show that too, but only to a reader that has the job's spec."""

    node: str


class Timed(Struct, frozen=True, tag=True):
    """Time to add to a step's clocks, by phase. A phase is named after its kind of task."""

    step: str
    clocks: dict[str, Clock]


class LookedUp(Struct, frozen=True, tag=True):
    step: str
    reuse: Reuse


class Reused(Struct, frozen=True, tag=True):
    """These nodes are done as the cache has them, and what is needed of them has been restored."""

    nodes: dict[str, "NodeLedger"]


Entry = (
    Sampled
    | Shuffled
    | PartWritten
    | Retained
    | CodeFailed
    | Enlisted
    | Discharged
    | Progressed
    | LookedUp
    | Reused
    | NodeDone
    | Timed
)


class NodeLedger(Struct):
    lineage: str  # This is random, and changes whenever the node starts afresh.
    shuffle_digest: str = ""
    map_tally: Tally = Tally()
    parts: dict[int, Part] = {}
    boundaries: tuple[bytes, ...] | None = None
    copied: tuple[MapOutput, ...] = ()
    is_done: bool = False

    def ordered_parts(self) -> list[Part]:
        return [part for _, part in sorted(self.parts.items())]

    def tally(self) -> Tally:
        return add_up([self.map_tally, *(part.tally for part in self.ordered_parts())])


class Ledger(Struct):
    job: str
    keys: dict[str, Key]
    plan: Plan
    started: float
    lineage: str  # for the nodes that have yet to begin
    nodes: dict[str, NodeLedger] = {}  # by id
    retained: tuple[str, ...] = ()
    # By step, the `Job.allowances` of the run in which the step's code failed.
    failures: dict[str, str] = {}
    runs: set[str] = field(default_factory=set)  # the earlier jobs that were left unfinished here
    roster: set[str] = field(default_factory=set)
    idle_restarts: int = 0
    resumed: Resumption | None = None
    # The digests of the earlier runs' map outputs in storage that this run has taken over.
    inherited_maps: set[int] = field(default_factory=set)
    verdicts: dict[str, str] = {}  # from `Preflight.verdicts` in this run
    reuses: dict[str, Reuse] = {}  # by step
    clocks: dict[str, dict[str, Clock]] = {}  # by step, and by phase

    def of(self, node: str) -> NodeLedger:
        if node not in self.nodes:
            self.nodes[node] = NodeLedger(self.lineage)
        return self.nodes[node]

    def apply(self, entry: Entry) -> None:
        match entry:
            case Sampled():
                node = self.of(entry.node)
                node.boundaries, node.map_tally = entry.boundaries, Tally(measures=entry.measures)
            case NodeDone():
                self.of(entry.node).is_done = True
            case Timed():
                clocks = self.clocks.setdefault(entry.step, {})
                for phase, clock in entry.clocks.items():
                    clocks[phase] = clocks.get(phase, Clock()) + clock
            case Shuffled():
                node = self.of(entry.node)
                node.shuffle_digest, node.map_tally = entry.shuffle_digest, entry.tally
                node.copied, node.parts = entry.copied, {}
            case LookedUp():
                self.reuses[entry.step] = entry.reuse
            case Reused():
                self.nodes |= entry.nodes
            case PartWritten():
                self.of(entry.node).parts[entry.index] = entry.part
            case Retained():
                self.retained = entry.folders
            case CodeFailed():
                self.failures[entry.step] = entry.allowances
            case Enlisted():
                self.roster.add(entry.worker)
            case Discharged():
                self.roster.discard(entry.worker)
            case Progressed():
                self.idle_restarts = 0
