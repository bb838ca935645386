from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Phase(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PENDING: _ClassVar[Phase]
    RUNNING: _ClassVar[Phase]
    SUCCEEDED: _ClassVar[Phase]
    FAILED: _ClassVar[Phase]
    SUSPENDED: _ClassVar[Phase]

class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MAP: _ClassVar[Kind]
    REDUCE: _ClassVar[Kind]
    SAMPLE: _ClassVar[Kind]
    PREFLIGHT: _ClassVar[Kind]
PENDING: Phase
RUNNING: Phase
SUCCEEDED: Phase
FAILED: Phase
SUSPENDED: Phase
MAP: Kind
REDUCE: Kind
SAMPLE: Kind
PREFLIGHT: Kind

class Submission(_message.Message):
    __slots__ = ("manifest", "root")
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    ROOT_FIELD_NUMBER: _ClassVar[int]
    manifest: str
    root: str
    def __init__(self, manifest: _Optional[str] = ..., root: _Optional[str] = ...) -> None: ...

class JobId(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class Poll(_message.Message):
    __slots__ = ("job", "wait_seconds", "with_report", "with_snapshot")
    JOB_FIELD_NUMBER: _ClassVar[int]
    WAIT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    WITH_REPORT_FIELD_NUMBER: _ClassVar[int]
    WITH_SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    job: str
    wait_seconds: float
    with_report: bool
    with_snapshot: bool
    def __init__(self, job: _Optional[str] = ..., wait_seconds: _Optional[float] = ..., with_report: _Optional[bool] = ..., with_snapshot: _Optional[bool] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("done", "running", "total", "failed_attempts")
    DONE_FIELD_NUMBER: _ClassVar[int]
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    FAILED_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    done: int
    running: int
    total: int
    failed_attempts: int
    def __init__(self, done: _Optional[int] = ..., running: _Optional[int] = ..., total: _Optional[int] = ..., failed_attempts: _Optional[int] = ...) -> None: ...

class Notice(_message.Message):
    __slots__ = ("number", "text")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    number: int
    text: str
    def __init__(self, number: _Optional[int] = ..., text: _Optional[str] = ...) -> None: ...

class JobStatus(_message.Message):
    __slots__ = ("id", "name", "phase", "step", "steps", "maps", "reduces", "workers", "notices", "counters", "warnings", "failure", "output", "report", "version", "last_failure", "snapshot", "page", "step_name", "round", "trouble")
    class CountersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    MAPS_FIELD_NUMBER: _ClassVar[int]
    REDUCES_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    NOTICES_FIELD_NUMBER: _ClassVar[int]
    COUNTERS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    LAST_FAILURE_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    PAGE_FIELD_NUMBER: _ClassVar[int]
    STEP_NAME_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    TROUBLE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    phase: Phase
    step: int
    steps: int
    maps: Progress
    reduces: Progress
    workers: int
    notices: _containers.RepeatedCompositeFieldContainer[Notice]
    counters: _containers.ScalarMap[str, float]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    failure: Failure
    output: str
    report: bytes
    version: str
    last_failure: Failure
    snapshot: bytes
    page: str
    step_name: str
    round: int
    trouble: Trouble
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., phase: _Optional[_Union[Phase, str]] = ..., step: _Optional[int] = ..., steps: _Optional[int] = ..., maps: _Optional[_Union[Progress, _Mapping]] = ..., reduces: _Optional[_Union[Progress, _Mapping]] = ..., workers: _Optional[int] = ..., notices: _Optional[_Iterable[_Union[Notice, _Mapping]]] = ..., counters: _Optional[_Mapping[str, float]] = ..., warnings: _Optional[_Iterable[str]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., output: _Optional[str] = ..., report: _Optional[bytes] = ..., version: _Optional[str] = ..., last_failure: _Optional[_Union[Failure, _Mapping]] = ..., snapshot: _Optional[bytes] = ..., page: _Optional[str] = ..., step_name: _Optional[str] = ..., round: _Optional[int] = ..., trouble: _Optional[_Union[Trouble, _Mapping]] = ...) -> None: ...

class Input(_message.Message):
    __slots__ = ("format", "encoding", "encoding_errors", "compression", "delimiter", "skip_lines", "columns", "batch_size", "quote", "escape", "name", "batch_format", "select")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    ENCODING_ERRORS_FIELD_NUMBER: _ClassVar[int]
    COMPRESSION_FIELD_NUMBER: _ClassVar[int]
    DELIMITER_FIELD_NUMBER: _ClassVar[int]
    SKIP_LINES_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    QUOTE_FIELD_NUMBER: _ClassVar[int]
    ESCAPE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    BATCH_FORMAT_FIELD_NUMBER: _ClassVar[int]
    SELECT_FIELD_NUMBER: _ClassVar[int]
    format: str
    encoding: str
    encoding_errors: str
    compression: str
    delimiter: str
    skip_lines: int
    columns: _containers.RepeatedScalarFieldContainer[str]
    batch_size: int
    quote: str
    escape: str
    name: str
    batch_format: str
    select: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, format: _Optional[str] = ..., encoding: _Optional[str] = ..., encoding_errors: _Optional[str] = ..., compression: _Optional[str] = ..., delimiter: _Optional[str] = ..., skip_lines: _Optional[int] = ..., columns: _Optional[_Iterable[str]] = ..., batch_size: _Optional[int] = ..., quote: _Optional[str] = ..., escape: _Optional[str] = ..., name: _Optional[str] = ..., batch_format: _Optional[str] = ..., select: _Optional[_Iterable[str]] = ...) -> None: ...

class Streaming(_message.Message):
    __slots__ = ("mapper", "combiner", "reducer", "separator", "key_fields", "field_separator", "partition_by", "sort_by")
    MAPPER_FIELD_NUMBER: _ClassVar[int]
    COMBINER_FIELD_NUMBER: _ClassVar[int]
    REDUCER_FIELD_NUMBER: _ClassVar[int]
    SEPARATOR_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELDS_FIELD_NUMBER: _ClassVar[int]
    FIELD_SEPARATOR_FIELD_NUMBER: _ClassVar[int]
    PARTITION_BY_FIELD_NUMBER: _ClassVar[int]
    SORT_BY_FIELD_NUMBER: _ClassVar[int]
    mapper: str
    combiner: str
    reducer: str
    separator: str
    key_fields: int
    field_separator: str
    partition_by: str
    sort_by: str
    def __init__(self, mapper: _Optional[str] = ..., combiner: _Optional[str] = ..., reducer: _Optional[str] = ..., separator: _Optional[str] = ..., key_fields: _Optional[int] = ..., field_separator: _Optional[str] = ..., partition_by: _Optional[str] = ..., sort_by: _Optional[str] = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ("name", "mapper", "combiner", "reducer", "partitioner", "sort_values", "descending", "partitions", "streaming", "join", "side_outputs", "batch_size", "batch_format")
    NAME_FIELD_NUMBER: _ClassVar[int]
    MAPPER_FIELD_NUMBER: _ClassVar[int]
    COMBINER_FIELD_NUMBER: _ClassVar[int]
    REDUCER_FIELD_NUMBER: _ClassVar[int]
    PARTITIONER_FIELD_NUMBER: _ClassVar[int]
    SORT_VALUES_FIELD_NUMBER: _ClassVar[int]
    DESCENDING_FIELD_NUMBER: _ClassVar[int]
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    STREAMING_FIELD_NUMBER: _ClassVar[int]
    JOIN_FIELD_NUMBER: _ClassVar[int]
    SIDE_OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    BATCH_FORMAT_FIELD_NUMBER: _ClassVar[int]
    name: str
    mapper: str
    combiner: str
    reducer: str
    partitioner: str
    sort_values: bool
    descending: bool
    partitions: int
    streaming: Streaming
    join: bool
    side_outputs: _containers.RepeatedScalarFieldContainer[str]
    batch_size: int
    batch_format: str
    def __init__(self, name: _Optional[str] = ..., mapper: _Optional[str] = ..., combiner: _Optional[str] = ..., reducer: _Optional[str] = ..., partitioner: _Optional[str] = ..., sort_values: _Optional[bool] = ..., descending: _Optional[bool] = ..., partitions: _Optional[int] = ..., streaming: _Optional[_Union[Streaming, _Mapping]] = ..., join: _Optional[bool] = ..., side_outputs: _Optional[_Iterable[str]] = ..., batch_size: _Optional[int] = ..., batch_format: _Optional[str] = ...) -> None: ...

class Edge(_message.Message):
    __slots__ = ("name", "nodes", "mapper")
    NAME_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    MAPPER_FIELD_NUMBER: _ClassVar[int]
    name: str
    nodes: _containers.RepeatedScalarFieldContainer[str]
    mapper: str
    def __init__(self, name: _Optional[str] = ..., nodes: _Optional[_Iterable[str]] = ..., mapper: _Optional[str] = ...) -> None: ...

class Survey(_message.Message):
    __slots__ = ("result", "names", "types", "partition_by")
    RESULT_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    TYPES_FIELD_NUMBER: _ClassVar[int]
    PARTITION_BY_FIELD_NUMBER: _ClassVar[int]
    result: str
    names: bool
    types: bool
    partition_by: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, result: _Optional[str] = ..., names: _Optional[bool] = ..., types: _Optional[bool] = ..., partition_by: _Optional[_Iterable[str]] = ...) -> None: ...

class Node(_message.Message):
    __slots__ = ("name", "step", "sources", "broadcasts", "samples", "boundaries_from", "output", "surveys", "blames", "round", "schema", "partition_bytes")
    NAME_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    BROADCASTS_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    BOUNDARIES_FROM_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    SURVEYS_FIELD_NUMBER: _ClassVar[int]
    BLAMES_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    PARTITION_BYTES_FIELD_NUMBER: _ClassVar[int]
    name: str
    step: Step
    sources: _containers.RepeatedCompositeFieldContainer[Edge]
    broadcasts: _containers.RepeatedCompositeFieldContainer[Edge]
    samples: bool
    boundaries_from: str
    output: int
    surveys: _containers.RepeatedCompositeFieldContainer[Survey]
    blames: str
    round: int
    schema: str
    partition_bytes: int
    def __init__(self, name: _Optional[str] = ..., step: _Optional[_Union[Step, _Mapping]] = ..., sources: _Optional[_Iterable[_Union[Edge, _Mapping]]] = ..., broadcasts: _Optional[_Iterable[_Union[Edge, _Mapping]]] = ..., samples: _Optional[bool] = ..., boundaries_from: _Optional[str] = ..., output: _Optional[int] = ..., surveys: _Optional[_Iterable[_Union[Survey, _Mapping]]] = ..., blames: _Optional[str] = ..., round: _Optional[int] = ..., schema: _Optional[str] = ..., partition_bytes: _Optional[int] = ...) -> None: ...

class Loop(_message.Message):
    __slots__ = ("nodes", "at_most", "counter", "mapper")
    NODES_FIELD_NUMBER: _ClassVar[int]
    AT_MOST_FIELD_NUMBER: _ClassVar[int]
    COUNTER_FIELD_NUMBER: _ClassVar[int]
    MAPPER_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedScalarFieldContainer[str]
    at_most: int
    counter: str
    mapper: str
    def __init__(self, nodes: _Optional[_Iterable[str]] = ..., at_most: _Optional[int] = ..., counter: _Optional[str] = ..., mapper: _Optional[str] = ...) -> None: ...

class Output(_message.Message):
    __slots__ = ("path", "location", "format", "separator", "overwrite", "compression", "part_names", "in_order", "partition_by")
    PATH_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    SEPARATOR_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    COMPRESSION_FIELD_NUMBER: _ClassVar[int]
    PART_NAMES_FIELD_NUMBER: _ClassVar[int]
    IN_ORDER_FIELD_NUMBER: _ClassVar[int]
    PARTITION_BY_FIELD_NUMBER: _ClassVar[int]
    path: str
    location: str
    format: str
    separator: str
    overwrite: bool
    compression: str
    part_names: str
    in_order: bool
    partition_by: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, path: _Optional[str] = ..., location: _Optional[str] = ..., format: _Optional[str] = ..., separator: _Optional[str] = ..., overwrite: _Optional[bool] = ..., compression: _Optional[str] = ..., part_names: _Optional[str] = ..., in_order: _Optional[bool] = ..., partition_by: _Optional[_Iterable[str]] = ...) -> None: ...

class Limits(_message.Message):
    __slots__ = ("max_attempts", "timeout_seconds", "deadline_seconds", "backups", "max_bad_records")
    MAX_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    DEADLINE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    BACKUPS_FIELD_NUMBER: _ClassVar[int]
    MAX_BAD_RECORDS_FIELD_NUMBER: _ClassVar[int]
    max_attempts: int
    timeout_seconds: int
    deadline_seconds: int
    backups: bool
    max_bad_records: int
    def __init__(self, max_attempts: _Optional[int] = ..., timeout_seconds: _Optional[int] = ..., deadline_seconds: _Optional[int] = ..., backups: _Optional[bool] = ..., max_bad_records: _Optional[int] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("id", "name", "environment", "inputs", "nodes", "output", "limits", "files", "env", "root", "requirements", "args", "path_args", "binary_files", "resume", "allowances", "loops", "more_outputs", "deadline_seconds", "expected_workers")
    class FilesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class EnvEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class ArgsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class BinaryFilesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    ROOT_FIELD_NUMBER: _ClassVar[int]
    REQUIREMENTS_FIELD_NUMBER: _ClassVar[int]
    ARGS_FIELD_NUMBER: _ClassVar[int]
    PATH_ARGS_FIELD_NUMBER: _ClassVar[int]
    BINARY_FILES_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    ALLOWANCES_FIELD_NUMBER: _ClassVar[int]
    LOOPS_FIELD_NUMBER: _ClassVar[int]
    MORE_OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    DEADLINE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_WORKERS_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    environment: str
    inputs: _containers.RepeatedCompositeFieldContainer[Input]
    nodes: _containers.RepeatedCompositeFieldContainer[Node]
    output: Output
    limits: Limits
    files: _containers.ScalarMap[str, str]
    env: _containers.ScalarMap[str, str]
    root: str
    requirements: _containers.RepeatedScalarFieldContainer[str]
    args: _containers.ScalarMap[str, str]
    path_args: _containers.RepeatedScalarFieldContainer[str]
    binary_files: _containers.ScalarMap[str, bytes]
    resume: str
    allowances: str
    loops: _containers.RepeatedCompositeFieldContainer[Loop]
    more_outputs: _containers.RepeatedCompositeFieldContainer[Output]
    deadline_seconds: int
    expected_workers: int
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., environment: _Optional[str] = ..., inputs: _Optional[_Iterable[_Union[Input, _Mapping]]] = ..., nodes: _Optional[_Iterable[_Union[Node, _Mapping]]] = ..., output: _Optional[_Union[Output, _Mapping]] = ..., limits: _Optional[_Union[Limits, _Mapping]] = ..., files: _Optional[_Mapping[str, str]] = ..., env: _Optional[_Mapping[str, str]] = ..., root: _Optional[str] = ..., requirements: _Optional[_Iterable[str]] = ..., args: _Optional[_Mapping[str, str]] = ..., path_args: _Optional[_Iterable[str]] = ..., binary_files: _Optional[_Mapping[str, bytes]] = ..., resume: _Optional[str] = ..., allowances: _Optional[str] = ..., loops: _Optional[_Iterable[_Union[Loop, _Mapping]]] = ..., more_outputs: _Optional[_Iterable[_Union[Output, _Mapping]]] = ..., deadline_seconds: _Optional[int] = ..., expected_workers: _Optional[int] = ...) -> None: ...

class Turn(_message.Message):
    __slots__ = ("worker", "slot", "number")
    WORKER_FIELD_NUMBER: _ClassVar[int]
    SLOT_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    worker: str
    slot: int
    number: int
    def __init__(self, worker: _Optional[str] = ..., slot: _Optional[int] = ..., number: _Optional[int] = ...) -> None: ...

class TaskRequest(_message.Message):
    __slots__ = ("turn", "job")
    TURN_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    turn: Turn
    job: str
    def __init__(self, turn: _Optional[_Union[Turn, _Mapping]] = ..., job: _Optional[str] = ...) -> None: ...

class TaskReply(_message.Message):
    __slots__ = ("assignment",)
    ASSIGNMENT_FIELD_NUMBER: _ClassVar[int]
    assignment: Assignment
    def __init__(self, assignment: _Optional[_Union[Assignment, _Mapping]] = ...) -> None: ...

class Attempt(_message.Message):
    __slots__ = ("id", "job", "stage", "node", "step", "kind", "index", "shuffle_digest", "round")
    ID_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    SHUFFLE_DIGEST_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    id: str
    job: str
    stage: str
    node: str
    step: str
    kind: Kind
    index: int
    shuffle_digest: str
    round: int
    def __init__(self, id: _Optional[str] = ..., job: _Optional[str] = ..., stage: _Optional[str] = ..., node: _Optional[str] = ..., step: _Optional[str] = ..., kind: _Optional[_Union[Kind, str]] = ..., index: _Optional[int] = ..., shuffle_digest: _Optional[str] = ..., round: _Optional[int] = ...) -> None: ...

class Piece(_message.Message):
    __slots__ = ("input", "path", "location", "size", "stamp", "start", "end", "folder_columns", "can_be_cut", "expansion")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    STAMP_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    FOLDER_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    CAN_BE_CUT_FIELD_NUMBER: _ClassVar[int]
    EXPANSION_FIELD_NUMBER: _ClassVar[int]
    input: int
    path: str
    location: str
    size: int
    stamp: str
    start: int
    end: int
    folder_columns: str
    can_be_cut: bool
    expansion: int
    def __init__(self, input: _Optional[int] = ..., path: _Optional[str] = ..., location: _Optional[str] = ..., size: _Optional[int] = ..., stamp: _Optional[str] = ..., start: _Optional[int] = ..., end: _Optional[int] = ..., folder_columns: _Optional[str] = ..., can_be_cut: _Optional[bool] = ..., expansion: _Optional[int] = ...) -> None: ...

class Place(_message.Message):
    __slots__ = ("piece", "record", "member")
    PIECE_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    MEMBER_FIELD_NUMBER: _ClassVar[int]
    piece: int
    record: int
    member: int
    def __init__(self, piece: _Optional[int] = ..., record: _Optional[int] = ..., member: _Optional[int] = ...) -> None: ...

class Source(_message.Message):
    __slots__ = ("worker", "address", "name", "first_map", "only")
    WORKER_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    FIRST_MAP_FIELD_NUMBER: _ClassVar[int]
    ONLY_FIELD_NUMBER: _ClassVar[int]
    worker: str
    address: str
    name: str
    first_map: int
    only: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, worker: _Optional[str] = ..., address: _Optional[str] = ..., name: _Optional[str] = ..., first_map: _Optional[int] = ..., only: _Optional[_Iterable[int]] = ...) -> None: ...

class Broadcast(_message.Message):
    __slots__ = ("name", "pieces")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PIECES_FIELD_NUMBER: _ClassVar[int]
    name: str
    pieces: _containers.RepeatedCompositeFieldContainer[Piece]
    def __init__(self, name: _Optional[str] = ..., pieces: _Optional[_Iterable[_Union[Piece, _Mapping]]] = ...) -> None: ...

class StepCounters(_message.Message):
    __slots__ = ("step", "counters")
    class CountersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    STEP_FIELD_NUMBER: _ClassVar[int]
    COUNTERS_FIELD_NUMBER: _ClassVar[int]
    step: str
    counters: _containers.ScalarMap[str, float]
    def __init__(self, step: _Optional[str] = ..., counters: _Optional[_Mapping[str, float]] = ...) -> None: ...

class SideInput(_message.Message):
    __slots__ = ("name", "path", "location", "stamp", "is_code")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    STAMP_FIELD_NUMBER: _ClassVar[int]
    IS_CODE_FIELD_NUMBER: _ClassVar[int]
    name: str
    path: str
    location: str
    stamp: str
    is_code: bool
    def __init__(self, name: _Optional[str] = ..., path: _Optional[str] = ..., location: _Optional[str] = ..., stamp: _Optional[str] = ..., is_code: _Optional[bool] = ...) -> None: ...

class Assignment(_message.Message):
    __slots__ = ("attempt", "partitions", "counters", "pieces", "skip", "sources", "job", "sample_size", "boundaries", "schemas", "dependencies", "edge", "mapper", "broadcasts", "step_counters", "side_inputs", "part", "split", "needs_room", "confirms_skips", "suspects")
    class CountersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class DependenciesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    COUNTERS_FIELD_NUMBER: _ClassVar[int]
    PIECES_FIELD_NUMBER: _ClassVar[int]
    SKIP_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_SIZE_FIELD_NUMBER: _ClassVar[int]
    BOUNDARIES_FIELD_NUMBER: _ClassVar[int]
    SCHEMAS_FIELD_NUMBER: _ClassVar[int]
    DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    EDGE_FIELD_NUMBER: _ClassVar[int]
    MAPPER_FIELD_NUMBER: _ClassVar[int]
    BROADCASTS_FIELD_NUMBER: _ClassVar[int]
    STEP_COUNTERS_FIELD_NUMBER: _ClassVar[int]
    SIDE_INPUTS_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    NEEDS_ROOM_FIELD_NUMBER: _ClassVar[int]
    CONFIRMS_SKIPS_FIELD_NUMBER: _ClassVar[int]
    SUSPECTS_FIELD_NUMBER: _ClassVar[int]
    attempt: Attempt
    partitions: int
    counters: _containers.ScalarMap[str, float]
    pieces: _containers.RepeatedCompositeFieldContainer[Piece]
    skip: _containers.RepeatedCompositeFieldContainer[Place]
    sources: _containers.RepeatedCompositeFieldContainer[Source]
    job: Job
    sample_size: int
    boundaries: _containers.RepeatedScalarFieldContainer[bytes]
    schemas: _containers.RepeatedScalarFieldContainer[bytes]
    dependencies: _containers.ScalarMap[str, str]
    edge: int
    mapper: str
    broadcasts: _containers.RepeatedCompositeFieldContainer[Broadcast]
    step_counters: _containers.RepeatedCompositeFieldContainer[StepCounters]
    side_inputs: _containers.RepeatedCompositeFieldContainer[SideInput]
    part: int
    split: int
    needs_room: bool
    confirms_skips: bool
    suspects: _containers.RepeatedCompositeFieldContainer[Place]
    def __init__(self, attempt: _Optional[_Union[Attempt, _Mapping]] = ..., partitions: _Optional[int] = ..., counters: _Optional[_Mapping[str, float]] = ..., pieces: _Optional[_Iterable[_Union[Piece, _Mapping]]] = ..., skip: _Optional[_Iterable[_Union[Place, _Mapping]]] = ..., sources: _Optional[_Iterable[_Union[Source, _Mapping]]] = ..., job: _Optional[_Union[Job, _Mapping]] = ..., sample_size: _Optional[int] = ..., boundaries: _Optional[_Iterable[bytes]] = ..., schemas: _Optional[_Iterable[bytes]] = ..., dependencies: _Optional[_Mapping[str, str]] = ..., edge: _Optional[int] = ..., mapper: _Optional[str] = ..., broadcasts: _Optional[_Iterable[_Union[Broadcast, _Mapping]]] = ..., step_counters: _Optional[_Iterable[_Union[StepCounters, _Mapping]]] = ..., side_inputs: _Optional[_Iterable[_Union[SideInput, _Mapping]]] = ..., part: _Optional[int] = ..., split: _Optional[int] = ..., needs_room: _Optional[bool] = ..., confirms_skips: _Optional[bool] = ..., suspects: _Optional[_Iterable[_Union[Place, _Mapping]]] = ...) -> None: ...

class Running(_message.Message):
    __slots__ = ("turn", "attempt")
    TURN_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    turn: Turn
    attempt: Attempt
    def __init__(self, turn: _Optional[_Union[Turn, _Mapping]] = ..., attempt: _Optional[_Union[Attempt, _Mapping]] = ...) -> None: ...

class Skipped(_message.Message):
    __slots__ = ("path", "position", "error")
    PATH_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    path: str
    position: str
    error: str
    def __init__(self, path: _Optional[str] = ..., position: _Optional[str] = ..., error: _Optional[str] = ...) -> None: ...

class SidePart(_message.Message):
    __slots__ = ("name", "file", "size", "schemas", "part")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    SCHEMAS_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    name: str
    file: str
    size: int
    schemas: _containers.RepeatedScalarFieldContainer[bytes]
    part: int
    def __init__(self, name: _Optional[str] = ..., file: _Optional[str] = ..., size: _Optional[int] = ..., schemas: _Optional[_Iterable[bytes]] = ..., part: _Optional[int] = ...) -> None: ...

class Tally(_message.Message):
    __slots__ = ("counters", "skipped", "number_keys", "string_keys", "schemas", "side_parts", "warnings")
    class CountersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class WarningsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    COUNTERS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    NUMBER_KEYS_FIELD_NUMBER: _ClassVar[int]
    STRING_KEYS_FIELD_NUMBER: _ClassVar[int]
    SCHEMAS_FIELD_NUMBER: _ClassVar[int]
    SIDE_PARTS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    counters: _containers.ScalarMap[str, float]
    skipped: _containers.RepeatedCompositeFieldContainer[Skipped]
    number_keys: bool
    string_keys: bool
    schemas: _containers.RepeatedScalarFieldContainer[bytes]
    side_parts: _containers.RepeatedCompositeFieldContainer[SidePart]
    warnings: _containers.ScalarMap[str, str]
    def __init__(self, counters: _Optional[_Mapping[str, float]] = ..., skipped: _Optional[_Iterable[_Union[Skipped, _Mapping]]] = ..., number_keys: _Optional[bool] = ..., string_keys: _Optional[bool] = ..., schemas: _Optional[_Iterable[bytes]] = ..., side_parts: _Optional[_Iterable[_Union[SidePart, _Mapping]]] = ..., warnings: _Optional[_Mapping[str, str]] = ...) -> None: ...

class MapOutput(_message.Message):
    __slots__ = ("job", "stage", "index", "digest", "tally", "bundle")
    JOB_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    TALLY_FIELD_NUMBER: _ClassVar[int]
    BUNDLE_FIELD_NUMBER: _ClassVar[int]
    job: str
    stage: str
    index: int
    digest: int
    tally: Tally
    bundle: str
    def __init__(self, job: _Optional[str] = ..., stage: _Optional[str] = ..., index: _Optional[int] = ..., digest: _Optional[int] = ..., tally: _Optional[_Union[Tally, _Mapping]] = ..., bundle: _Optional[str] = ...) -> None: ...

class HeavyKey(_message.Message):
    __slots__ = ("text", "values")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    text: str
    values: int
    def __init__(self, text: _Optional[str] = ..., values: _Optional[int] = ...) -> None: ...

class Part(_message.Message):
    __slots__ = ("file", "size", "sha256", "pairs", "none_keys", "none_values", "tally", "worker", "bytes_from_peers", "heavy_keys", "in_folders", "folder")
    FILE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    PAIRS_FIELD_NUMBER: _ClassVar[int]
    NONE_KEYS_FIELD_NUMBER: _ClassVar[int]
    NONE_VALUES_FIELD_NUMBER: _ClassVar[int]
    TALLY_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    BYTES_FROM_PEERS_FIELD_NUMBER: _ClassVar[int]
    HEAVY_KEYS_FIELD_NUMBER: _ClassVar[int]
    IN_FOLDERS_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    file: str
    size: int
    sha256: str
    pairs: int
    none_keys: int
    none_values: int
    tally: Tally
    worker: str
    bytes_from_peers: int
    heavy_keys: _containers.RepeatedCompositeFieldContainer[HeavyKey]
    in_folders: _containers.RepeatedCompositeFieldContainer[Part]
    folder: str
    def __init__(self, file: _Optional[str] = ..., size: _Optional[int] = ..., sha256: _Optional[str] = ..., pairs: _Optional[int] = ..., none_keys: _Optional[int] = ..., none_values: _Optional[int] = ..., tally: _Optional[_Union[Tally, _Mapping]] = ..., worker: _Optional[str] = ..., bytes_from_peers: _Optional[int] = ..., heavy_keys: _Optional[_Iterable[_Union[HeavyKey, _Mapping]]] = ..., in_folders: _Optional[_Iterable[_Union[Part, _Mapping]]] = ..., folder: _Optional[str] = ...) -> None: ...

class Sample(_message.Message):
    __slots__ = ("keys", "weight")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedScalarFieldContainer[bytes]
    weight: int
    def __init__(self, keys: _Optional[_Iterable[bytes]] = ..., weight: _Optional[int] = ...) -> None: ...

class Preflight(_message.Message):
    __slots__ = ("changes",)
    class ChangesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    changes: _containers.ScalarMap[str, str]
    def __init__(self, changes: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Finished(_message.Message):
    __slots__ = ("running", "output", "part", "sample", "preflight")
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    PREFLIGHT_FIELD_NUMBER: _ClassVar[int]
    running: Running
    output: MapOutput
    part: Part
    sample: Sample
    preflight: Preflight
    def __init__(self, running: _Optional[_Union[Running, _Mapping]] = ..., output: _Optional[_Union[MapOutput, _Mapping]] = ..., part: _Optional[_Union[Part, _Mapping]] = ..., sample: _Optional[_Union[Sample, _Mapping]] = ..., preflight: _Optional[_Union[Preflight, _Mapping]] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("reason", "message", "place", "unreachable", "damaged", "output", "may_pass", "suspects")
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    MAY_PASS_FIELD_NUMBER: _ClassVar[int]
    SUSPECTS_FIELD_NUMBER: _ClassVar[int]
    reason: str
    message: str
    place: Place
    unreachable: str
    damaged: int
    output: str
    may_pass: bool
    suspects: _containers.RepeatedCompositeFieldContainer[Place]
    def __init__(self, reason: _Optional[str] = ..., message: _Optional[str] = ..., place: _Optional[_Union[Place, _Mapping]] = ..., unreachable: _Optional[str] = ..., damaged: _Optional[int] = ..., output: _Optional[str] = ..., may_pass: _Optional[bool] = ..., suspects: _Optional[_Iterable[_Union[Place, _Mapping]]] = ...) -> None: ...

class Trouble(_message.Message):
    __slots__ = ("reason", "message", "attempt")
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    reason: str
    message: str
    attempt: str
    def __init__(self, reason: _Optional[str] = ..., message: _Optional[str] = ..., attempt: _Optional[str] = ...) -> None: ...

class Failed(_message.Message):
    __slots__ = ("running", "failure")
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    running: Running
    failure: Failure
    def __init__(self, running: _Optional[_Union[Running, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ...) -> None: ...

class Receipt(_message.Message):
    __slots__ = ("heard", "assignment")
    HEARD_FIELD_NUMBER: _ClassVar[int]
    ASSIGNMENT_FIELD_NUMBER: _ClassVar[int]
    heard: bool
    assignment: Assignment
    def __init__(self, heard: _Optional[bool] = ..., assignment: _Optional[_Union[Assignment, _Mapping]] = ...) -> None: ...

class Inventory(_message.Message):
    __slots__ = ("outputs",)
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    outputs: _containers.RepeatedCompositeFieldContainer[MapOutput]
    def __init__(self, outputs: _Optional[_Iterable[_Union[MapOutput, _Mapping]]] = ...) -> None: ...

class Heartbeat(_message.Message):
    __slots__ = ("worker", "address", "version", "running", "stages", "inventory", "leaving", "handed_over", "jobs", "host", "troubles", "indexed")
    class StagesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class IndexedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bool
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bool] = ...) -> None: ...
    WORKER_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    STAGES_FIELD_NUMBER: _ClassVar[int]
    INVENTORY_FIELD_NUMBER: _ClassVar[int]
    LEAVING_FIELD_NUMBER: _ClassVar[int]
    HANDED_OVER_FIELD_NUMBER: _ClassVar[int]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    TROUBLES_FIELD_NUMBER: _ClassVar[int]
    INDEXED_FIELD_NUMBER: _ClassVar[int]
    worker: str
    address: str
    version: str
    running: _containers.RepeatedCompositeFieldContainer[Running]
    stages: _containers.ScalarMap[str, str]
    inventory: Inventory
    leaving: bool
    handed_over: _containers.RepeatedScalarFieldContainer[str]
    jobs: _containers.RepeatedScalarFieldContainer[str]
    host: str
    troubles: _containers.RepeatedCompositeFieldContainer[Trouble]
    indexed: _containers.ScalarMap[str, bool]
    def __init__(self, worker: _Optional[str] = ..., address: _Optional[str] = ..., version: _Optional[str] = ..., running: _Optional[_Iterable[_Union[Running, _Mapping]]] = ..., stages: _Optional[_Mapping[str, str]] = ..., inventory: _Optional[_Union[Inventory, _Mapping]] = ..., leaving: _Optional[bool] = ..., handed_over: _Optional[_Iterable[str]] = ..., jobs: _Optional[_Iterable[str]] = ..., host: _Optional[str] = ..., troubles: _Optional[_Iterable[_Union[Trouble, _Mapping]]] = ..., indexed: _Optional[_Mapping[str, bool]] = ...) -> None: ...

class Holding(_message.Message):
    __slots__ = ("stage", "name", "maps", "digests")
    STAGE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    MAPS_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    stage: str
    name: str
    maps: _containers.RepeatedScalarFieldContainer[int]
    digests: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, stage: _Optional[str] = ..., name: _Optional[str] = ..., maps: _Optional[_Iterable[int]] = ..., digests: _Optional[_Iterable[int]] = ...) -> None: ...

class Orders(_message.Message):
    __slots__ = ("kill", "drop", "send_inventory", "hand_over", "unload", "index")
    KILL_FIELD_NUMBER: _ClassVar[int]
    DROP_FIELD_NUMBER: _ClassVar[int]
    SEND_INVENTORY_FIELD_NUMBER: _ClassVar[int]
    HAND_OVER_FIELD_NUMBER: _ClassVar[int]
    UNLOAD_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    kill: _containers.RepeatedScalarFieldContainer[str]
    drop: _containers.RepeatedScalarFieldContainer[str]
    send_inventory: bool
    hand_over: _containers.RepeatedScalarFieldContainer[str]
    unload: _containers.RepeatedScalarFieldContainer[str]
    index: _containers.RepeatedCompositeFieldContainer[Holding]
    def __init__(self, kill: _Optional[_Iterable[str]] = ..., drop: _Optional[_Iterable[str]] = ..., send_inventory: _Optional[bool] = ..., hand_over: _Optional[_Iterable[str]] = ..., unload: _Optional[_Iterable[str]] = ..., index: _Optional[_Iterable[_Union[Holding, _Mapping]]] = ...) -> None: ...

class BucketRequest(_message.Message):
    __slots__ = ("stage", "partition", "index")
    STAGE_FIELD_NUMBER: _ClassVar[int]
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    stage: str
    partition: int
    index: str
    def __init__(self, stage: _Optional[str] = ..., partition: _Optional[int] = ..., index: _Optional[str] = ...) -> None: ...

class Chunk(_message.Message):
    __slots__ = ("data",)
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...
