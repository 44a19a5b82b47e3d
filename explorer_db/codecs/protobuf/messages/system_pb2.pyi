from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TraceInfo(_message.Message):
    __slots__ = ("arch", "pid", "events", "instance_id", "session_id", "ntrace_events", "host_stats", "collected_profiles", "data_version", "interned_data", "session_init_timestamp_ns", "session_close_timestamp_ns", "instance_ip", "system_trace_total_event_count", "instance_type", "logical_nc_size", "instance_hostname", "ultraserver")
    ARCH_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    NTRACE_EVENTS_FIELD_NUMBER: _ClassVar[int]
    HOST_STATS_FIELD_NUMBER: _ClassVar[int]
    COLLECTED_PROFILES_FIELD_NUMBER: _ClassVar[int]
    DATA_VERSION_FIELD_NUMBER: _ClassVar[int]
    INTERNED_DATA_FIELD_NUMBER: _ClassVar[int]
    SESSION_INIT_TIMESTAMP_NS_FIELD_NUMBER: _ClassVar[int]
    SESSION_CLOSE_TIMESTAMP_NS_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_IP_FIELD_NUMBER: _ClassVar[int]
    SYSTEM_TRACE_TOTAL_EVENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_TYPE_FIELD_NUMBER: _ClassVar[int]
    LOGICAL_NC_SIZE_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_HOSTNAME_FIELD_NUMBER: _ClassVar[int]
    ULTRASERVER_FIELD_NUMBER: _ClassVar[int]
    arch: int
    pid: int
    events: _containers.RepeatedCompositeFieldContainer[Event]
    instance_id: str
    session_id: int
    ntrace_events: FileEntry
    host_stats: Host
    collected_profiles: _containers.RepeatedCompositeFieldContainer[FileEntry]
    data_version: int
    interned_data: _containers.RepeatedCompositeFieldContainer[StringTable]
    session_init_timestamp_ns: int
    session_close_timestamp_ns: int
    instance_ip: str
    system_trace_total_event_count: int
    instance_type: str
    logical_nc_size: int
    instance_hostname: str
    ultraserver: UltraServer
    def __init__(self, arch: _Optional[int] = ..., pid: _Optional[int] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., instance_id: _Optional[str] = ..., session_id: _Optional[int] = ..., ntrace_events: _Optional[_Union[FileEntry, _Mapping]] = ..., host_stats: _Optional[_Union[Host, _Mapping]] = ..., collected_profiles: _Optional[_Iterable[_Union[FileEntry, _Mapping]]] = ..., data_version: _Optional[int] = ..., interned_data: _Optional[_Iterable[_Union[StringTable, _Mapping]]] = ..., session_init_timestamp_ns: _Optional[int] = ..., session_close_timestamp_ns: _Optional[int] = ..., instance_ip: _Optional[str] = ..., system_trace_total_event_count: _Optional[int] = ..., instance_type: _Optional[str] = ..., logical_nc_size: _Optional[int] = ..., instance_hostname: _Optional[str] = ..., ultraserver: _Optional[_Union[UltraServer, _Mapping]] = ...) -> None: ...

class FileEntry(_message.Message):
    __slots__ = ("path", "kind", "count", "session_id")
    PATH_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    path: bytes
    kind: int
    count: int
    session_id: int
    def __init__(self, path: _Optional[bytes] = ..., kind: _Optional[int] = ..., count: _Optional[int] = ..., session_id: _Optional[int] = ...) -> None: ...

class Host(_message.Message):
    __slots__ = ("cpu_count", "cpu_model", "memory_bytes", "cpu_period_s", "memory_period_s", "cpu_util", "host_mem")
    CPU_COUNT_FIELD_NUMBER: _ClassVar[int]
    CPU_MODEL_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    CPU_PERIOD_S_FIELD_NUMBER: _ClassVar[int]
    MEMORY_PERIOD_S_FIELD_NUMBER: _ClassVar[int]
    CPU_UTIL_FIELD_NUMBER: _ClassVar[int]
    HOST_MEM_FIELD_NUMBER: _ClassVar[int]
    cpu_count: int
    cpu_model: str
    memory_bytes: int
    cpu_period_s: float
    memory_period_s: float
    cpu_util: FileEntry
    host_mem: FileEntry
    def __init__(self, cpu_count: _Optional[int] = ..., cpu_model: _Optional[str] = ..., memory_bytes: _Optional[int] = ..., cpu_period_s: _Optional[float] = ..., memory_period_s: _Optional[float] = ..., cpu_util: _Optional[_Union[FileEntry, _Mapping]] = ..., host_mem: _Optional[_Union[FileEntry, _Mapping]] = ...) -> None: ...

class StringTable(_message.Message):
    __slots__ = ("category", "entries")
    class EntriesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: bytes
        def __init__(self, key: _Optional[int] = ..., value: _Optional[bytes] = ...) -> None: ...
    CATEGORY_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    category: str
    entries: _containers.ScalarMap[int, bytes]
    def __init__(self, category: _Optional[str] = ..., entries: _Optional[_Mapping[int, bytes]] = ...) -> None: ...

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

class Event(_message.Message):
    __slots__ = ("timestamp", "event_type", "thread_id", "id", "attributes", "phase", "tracking_id", "nrta_seq_id", "type", "data", "nd_idx", "nc_idx", "hint", "duration", "parent_id", "status")
    class AttributesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    EVENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    THREAD_ID_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    TRACKING_ID_FIELD_NUMBER: _ClassVar[int]
    NRTA_SEQ_ID_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    ND_IDX_FIELD_NUMBER: _ClassVar[int]
    NC_IDX_FIELD_NUMBER: _ClassVar[int]
    HINT_FIELD_NUMBER: _ClassVar[int]
    DURATION_FIELD_NUMBER: _ClassVar[int]
    PARENT_ID_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    timestamp: int
    event_type: int
    thread_id: int
    id: int
    attributes: _containers.ScalarMap[str, str]
    phase: int
    tracking_id: int
    nrta_seq_id: int
    type: int
    data: int
    nd_idx: int
    nc_idx: int
    hint: str
    duration: int
    parent_id: int
    status: int
    def __init__(self, timestamp: _Optional[int] = ..., event_type: _Optional[int] = ..., thread_id: _Optional[int] = ..., id: _Optional[int] = ..., attributes: _Optional[_Mapping[str, str]] = ..., phase: _Optional[int] = ..., tracking_id: _Optional[int] = ..., nrta_seq_id: _Optional[int] = ..., type: _Optional[int] = ..., data: _Optional[int] = ..., nd_idx: _Optional[int] = ..., nc_idx: _Optional[int] = ..., hint: _Optional[str] = ..., duration: _Optional[int] = ..., parent_id: _Optional[int] = ..., status: _Optional[int] = ...) -> None: ...

class CpuSample(_message.Message):
    __slots__ = ("util", "timestamp", "cpu_id")
    UTIL_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    CPU_ID_FIELD_NUMBER: _ClassVar[int]
    util: float
    timestamp: int
    cpu_id: int
    def __init__(self, util: _Optional[float] = ..., timestamp: _Optional[int] = ..., cpu_id: _Optional[int] = ...) -> None: ...

class MemorySample(_message.Message):
    __slots__ = ("usage", "timestamp")
    USAGE_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    usage: int
    timestamp: int
    def __init__(self, usage: _Optional[int] = ..., timestamp: _Optional[int] = ...) -> None: ...
