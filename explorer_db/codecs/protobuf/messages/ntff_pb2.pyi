from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Root(_message.Message):
    __slots__ = ("name", "uuid", "model_number", "nodes", "arch", "start_time_s", "runtime_version", "instance_type", "driver_version", "collectives_version", "buffer_sizes", "ultraserver", "executions", "streams", "instance_id", "pid", "session_id")
    NAME_FIELD_NUMBER: _ClassVar[int]
    UUID_FIELD_NUMBER: _ClassVar[int]
    MODEL_NUMBER_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    ARCH_FIELD_NUMBER: _ClassVar[int]
    START_TIME_S_FIELD_NUMBER: _ClassVar[int]
    RUNTIME_VERSION_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_TYPE_FIELD_NUMBER: _ClassVar[int]
    DRIVER_VERSION_FIELD_NUMBER: _ClassVar[int]
    COLLECTIVES_VERSION_FIELD_NUMBER: _ClassVar[int]
    BUFFER_SIZES_FIELD_NUMBER: _ClassVar[int]
    ULTRASERVER_FIELD_NUMBER: _ClassVar[int]
    EXECUTIONS_FIELD_NUMBER: _ClassVar[int]
    STREAMS_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_ID_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    name: bytes
    uuid: bytes
    model_number: int
    nodes: _containers.RepeatedCompositeFieldContainer[Node]
    arch: int
    start_time_s: int
    runtime_version: Version
    instance_type: str
    driver_version: Version
    collectives_version: Version
    buffer_sizes: _containers.RepeatedCompositeFieldContainer[BufferSize]
    ultraserver: UltraServer
    executions: _containers.RepeatedCompositeFieldContainer[Execution]
    streams: _containers.RepeatedCompositeFieldContainer[Stream]
    instance_id: str
    pid: int
    session_id: int
    def __init__(self, name: _Optional[bytes] = ..., uuid: _Optional[bytes] = ..., model_number: _Optional[int] = ..., nodes: _Optional[_Iterable[_Union[Node, _Mapping]]] = ..., arch: _Optional[int] = ..., start_time_s: _Optional[int] = ..., runtime_version: _Optional[_Union[Version, _Mapping]] = ..., instance_type: _Optional[str] = ..., driver_version: _Optional[_Union[Version, _Mapping]] = ..., collectives_version: _Optional[_Union[Version, _Mapping]] = ..., buffer_sizes: _Optional[_Iterable[_Union[BufferSize, _Mapping]]] = ..., ultraserver: _Optional[_Union[UltraServer, _Mapping]] = ..., executions: _Optional[_Iterable[_Union[Execution, _Mapping]]] = ..., streams: _Optional[_Iterable[_Union[Stream, _Mapping]]] = ..., instance_id: _Optional[str] = ..., pid: _Optional[int] = ..., session_id: _Optional[int] = ...) -> None: ...

class Node(_message.Message):
    __slots__ = ("id", "device", "uuid", "collective")
    ID_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    UUID_FIELD_NUMBER: _ClassVar[int]
    COLLECTIVE_FIELD_NUMBER: _ClassVar[int]
    id: int
    device: Device
    uuid: bytes
    collective: bytes
    def __init__(self, id: _Optional[int] = ..., device: _Optional[_Union[Device, _Mapping]] = ..., uuid: _Optional[bytes] = ..., collective: _Optional[bytes] = ...) -> None: ...

class Device(_message.Message):
    __slots__ = ("cores",)
    CORES_FIELD_NUMBER: _ClassVar[int]
    cores: _containers.RepeatedCompositeFieldContainer[Core]
    def __init__(self, cores: _Optional[_Iterable[_Union[Core, _Mapping]]] = ...) -> None: ...

class Core(_message.Message):
    __slots__ = ("name", "device_idx", "nc_idx", "programs", "patch_lists", "streams", "queues", "collectives", "clocks", "memory", "collective_channels", "collective_programs", "duration_ps", "collective_operations", "communicators", "collective_streams")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DEVICE_IDX_FIELD_NUMBER: _ClassVar[int]
    NC_IDX_FIELD_NUMBER: _ClassVar[int]
    PROGRAMS_FIELD_NUMBER: _ClassVar[int]
    PATCH_LISTS_FIELD_NUMBER: _ClassVar[int]
    STREAMS_FIELD_NUMBER: _ClassVar[int]
    QUEUES_FIELD_NUMBER: _ClassVar[int]
    COLLECTIVES_FIELD_NUMBER: _ClassVar[int]
    CLOCKS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    COLLECTIVE_CHANNELS_FIELD_NUMBER: _ClassVar[int]
    COLLECTIVE_PROGRAMS_FIELD_NUMBER: _ClassVar[int]
    DURATION_PS_FIELD_NUMBER: _ClassVar[int]
    COLLECTIVE_OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    COMMUNICATORS_FIELD_NUMBER: _ClassVar[int]
    COLLECTIVE_STREAMS_FIELD_NUMBER: _ClassVar[int]
    name: str
    device_idx: int
    nc_idx: int
    programs: _containers.RepeatedCompositeFieldContainer[Program]
    patch_lists: _containers.RepeatedCompositeFieldContainer[PatchList]
    streams: _containers.RepeatedCompositeFieldContainer[Stream]
    queues: _containers.RepeatedCompositeFieldContainer[Queue]
    collectives: bytes
    clocks: Clocks
    memory: _containers.RepeatedCompositeFieldContainer[Memory]
    collective_channels: _containers.RepeatedScalarFieldContainer[bytes]
    collective_programs: _containers.RepeatedScalarFieldContainer[bytes]
    duration_ps: int
    collective_operations: bytes
    communicators: _containers.RepeatedScalarFieldContainer[bytes]
    collective_streams: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, name: _Optional[str] = ..., device_idx: _Optional[int] = ..., nc_idx: _Optional[int] = ..., programs: _Optional[_Iterable[_Union[Program, _Mapping]]] = ..., patch_lists: _Optional[_Iterable[_Union[PatchList, _Mapping]]] = ..., streams: _Optional[_Iterable[_Union[Stream, _Mapping]]] = ..., queues: _Optional[_Iterable[_Union[Queue, _Mapping]]] = ..., collectives: _Optional[bytes] = ..., clocks: _Optional[_Union[Clocks, _Mapping]] = ..., memory: _Optional[_Iterable[_Union[Memory, _Mapping]]] = ..., collective_channels: _Optional[_Iterable[bytes]] = ..., collective_programs: _Optional[_Iterable[bytes]] = ..., duration_ps: _Optional[int] = ..., collective_operations: _Optional[bytes] = ..., communicators: _Optional[_Iterable[bytes]] = ..., collective_streams: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Program(_message.Message):
    __slots__ = ("engine", "start_address", "code", "block", "is_function_section", "offset", "size")
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    START_ADDRESS_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    IS_FUNCTION_SECTION_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    engine: int
    start_address: int
    code: bytes
    block: int
    is_function_section: bool
    offset: int
    size: int
    def __init__(self, engine: _Optional[int] = ..., start_address: _Optional[int] = ..., code: _Optional[bytes] = ..., block: _Optional[int] = ..., is_function_section: _Optional[bool] = ..., offset: _Optional[int] = ..., size: _Optional[int] = ...) -> None: ...

class PatchList(_message.Message):
    __slots__ = ("engine", "patches")
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    PATCHES_FIELD_NUMBER: _ClassVar[int]
    engine: int
    patches: _containers.RepeatedCompositeFieldContainer[Patch]
    def __init__(self, engine: _Optional[int] = ..., patches: _Optional[_Iterable[_Union[Patch, _Mapping]]] = ...) -> None: ...

class Patch(_message.Message):
    __slots__ = ("offset", "count", "kind", "in_function")
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    IN_FUNCTION_FIELD_NUMBER: _ClassVar[int]
    offset: int
    count: int
    kind: int
    in_function: bool
    def __init__(self, offset: _Optional[int] = ..., count: _Optional[int] = ..., kind: _Optional[int] = ..., in_function: _Optional[bool] = ...) -> None: ...

class Stream(_message.Message):
    __slots__ = ("kind", "records", "block", "engine_idx", "offset", "size", "nc_idx")
    KIND_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    ENGINE_IDX_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    NC_IDX_FIELD_NUMBER: _ClassVar[int]
    kind: int
    records: bytes
    block: int
    engine_idx: int
    offset: int
    size: int
    nc_idx: int
    def __init__(self, kind: _Optional[int] = ..., records: _Optional[bytes] = ..., block: _Optional[int] = ..., engine_idx: _Optional[int] = ..., offset: _Optional[int] = ..., size: _Optional[int] = ..., nc_idx: _Optional[int] = ...) -> None: ...

class Queue(_message.Message):
    __slots__ = ("engine_idx", "idx", "kind", "name", "event_id", "axi_port", "dram_channel", "blocks")
    ENGINE_IDX_FIELD_NUMBER: _ClassVar[int]
    IDX_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    EVENT_ID_FIELD_NUMBER: _ClassVar[int]
    AXI_PORT_FIELD_NUMBER: _ClassVar[int]
    DRAM_CHANNEL_FIELD_NUMBER: _ClassVar[int]
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    engine_idx: int
    idx: int
    kind: int
    name: str
    event_id: int
    axi_port: int
    dram_channel: int
    blocks: _containers.RepeatedCompositeFieldContainer[Block]
    def __init__(self, engine_idx: _Optional[int] = ..., idx: _Optional[int] = ..., kind: _Optional[int] = ..., name: _Optional[str] = ..., event_id: _Optional[int] = ..., axi_port: _Optional[int] = ..., dram_channel: _Optional[int] = ..., blocks: _Optional[_Iterable[_Union[Block, _Mapping]]] = ...) -> None: ...

class Block(_message.Message):
    __slots__ = ("id", "packets", "read_descriptors", "write_descriptors", "function")
    ID_FIELD_NUMBER: _ClassVar[int]
    PACKETS_FIELD_NUMBER: _ClassVar[int]
    READ_DESCRIPTORS_FIELD_NUMBER: _ClassVar[int]
    WRITE_DESCRIPTORS_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    id: int
    packets: int
    read_descriptors: int
    write_descriptors: int
    function: str
    def __init__(self, id: _Optional[int] = ..., packets: _Optional[int] = ..., read_descriptors: _Optional[int] = ..., write_descriptors: _Optional[int] = ..., function: _Optional[str] = ...) -> None: ...

class Clocks(_message.Message):
    __slots__ = ("tensor", "scalar", "vector", "gpsimd", "sync", "semaphores", "throttle", "dma")
    TENSOR_FIELD_NUMBER: _ClassVar[int]
    SCALAR_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    GPSIMD_FIELD_NUMBER: _ClassVar[int]
    SYNC_FIELD_NUMBER: _ClassVar[int]
    SEMAPHORES_FIELD_NUMBER: _ClassVar[int]
    THROTTLE_FIELD_NUMBER: _ClassVar[int]
    DMA_FIELD_NUMBER: _ClassVar[int]
    tensor: Clock
    scalar: Clock
    vector: Clock
    gpsimd: Clock
    sync: Clock
    semaphores: Clock
    throttle: Clock
    dma: _containers.RepeatedCompositeFieldContainer[Clock]
    def __init__(self, tensor: _Optional[_Union[Clock, _Mapping]] = ..., scalar: _Optional[_Union[Clock, _Mapping]] = ..., vector: _Optional[_Union[Clock, _Mapping]] = ..., gpsimd: _Optional[_Union[Clock, _Mapping]] = ..., sync: _Optional[_Union[Clock, _Mapping]] = ..., semaphores: _Optional[_Union[Clock, _Mapping]] = ..., throttle: _Optional[_Union[Clock, _Mapping]] = ..., dma: _Optional[_Iterable[_Union[Clock, _Mapping]]] = ...) -> None: ...

class Clock(_message.Message):
    __slots__ = ("origin", "actual", "expected")
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    ACTUAL_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_FIELD_NUMBER: _ClassVar[int]
    origin: int
    actual: int
    expected: int
    def __init__(self, origin: _Optional[int] = ..., actual: _Optional[int] = ..., expected: _Optional[int] = ...) -> None: ...

class Execution(_message.Message):
    __slots__ = ("uuid", "start_ps", "end_ps")
    UUID_FIELD_NUMBER: _ClassVar[int]
    START_PS_FIELD_NUMBER: _ClassVar[int]
    END_PS_FIELD_NUMBER: _ClassVar[int]
    uuid: bytes
    start_ps: int
    end_ps: int
    def __init__(self, uuid: _Optional[bytes] = ..., start_ps: _Optional[int] = ..., end_ps: _Optional[int] = ...) -> None: ...

class Memory(_message.Message):
    __slots__ = ("category_number", "bytes", "category")
    CATEGORY_NUMBER_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    CATEGORY_FIELD_NUMBER: _ClassVar[int]
    category_number: int
    bytes: int
    category: str
    def __init__(self, category_number: _Optional[int] = ..., bytes: _Optional[int] = ..., category: _Optional[str] = ...) -> None: ...

class Version(_message.Message):
    __slots__ = ("major", "minor", "patch", "commit")
    MAJOR_FIELD_NUMBER: _ClassVar[int]
    MINOR_FIELD_NUMBER: _ClassVar[int]
    PATCH_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    major: int
    minor: int
    patch: int
    commit: str
    def __init__(self, major: _Optional[int] = ..., minor: _Optional[int] = ..., patch: _Optional[int] = ..., commit: _Optional[str] = ...) -> None: ...

class BufferSize(_message.Message):
    __slots__ = ("block", "kind", "bytes")
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    block: int
    kind: int
    bytes: int
    def __init__(self, block: _Optional[int] = ..., kind: _Optional[int] = ..., bytes: _Optional[int] = ...) -> None: ...

class UltraServer(_message.Message):
    __slots__ = ("id", "type", "size", "instance_index")
    ID_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_INDEX_FIELD_NUMBER: _ClassVar[int]
    id: int
    type: int
    size: int
    instance_index: int
    def __init__(self, id: _Optional[int] = ..., type: _Optional[int] = ..., size: _Optional[int] = ..., instance_index: _Optional[int] = ...) -> None: ...
