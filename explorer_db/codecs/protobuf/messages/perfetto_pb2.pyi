from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Frame(_message.Message):
    __slots__ = ("packet",)
    PACKET_FIELD_NUMBER: _ClassVar[int]
    packet: Packet
    def __init__(self, packet: _Optional[_Union[Packet, _Mapping]] = ...) -> None: ...

class EventFrame(_message.Message):
    __slots__ = ("packet",)
    PACKET_FIELD_NUMBER: _ClassVar[int]
    packet: EventPacket
    def __init__(self, packet: _Optional[_Union[EventPacket, _Mapping]] = ...) -> None: ...

class EventPacket(_message.Message):
    __slots__ = ("timestamp", "sequence_id", "track_event")
    TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_ID_FIELD_NUMBER: _ClassVar[int]
    TRACK_EVENT_FIELD_NUMBER: _ClassVar[int]
    timestamp: int
    sequence_id: int
    track_event: bytes
    def __init__(self, timestamp: _Optional[int] = ..., sequence_id: _Optional[int] = ..., track_event: _Optional[bytes] = ...) -> None: ...

class Packet(_message.Message):
    __slots__ = ("clock_snapshot", "timestamp", "sequence_id", "track_event", "interned_data", "sequence_flags", "state_cleared", "previous_packet_dropped", "deflated_packets", "clock_id", "defaults", "track_descriptor", "machine_id", "zstd_packets")
    CLOCK_SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_ID_FIELD_NUMBER: _ClassVar[int]
    TRACK_EVENT_FIELD_NUMBER: _ClassVar[int]
    INTERNED_DATA_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FLAGS_FIELD_NUMBER: _ClassVar[int]
    STATE_CLEARED_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_PACKET_DROPPED_FIELD_NUMBER: _ClassVar[int]
    DEFLATED_PACKETS_FIELD_NUMBER: _ClassVar[int]
    CLOCK_ID_FIELD_NUMBER: _ClassVar[int]
    DEFAULTS_FIELD_NUMBER: _ClassVar[int]
    TRACK_DESCRIPTOR_FIELD_NUMBER: _ClassVar[int]
    MACHINE_ID_FIELD_NUMBER: _ClassVar[int]
    ZSTD_PACKETS_FIELD_NUMBER: _ClassVar[int]
    clock_snapshot: ClockSnapshot
    timestamp: int
    sequence_id: int
    track_event: TrackEvent
    interned_data: InternedData
    sequence_flags: int
    state_cleared: bool
    previous_packet_dropped: int
    deflated_packets: bytes
    clock_id: int
    defaults: Defaults
    track_descriptor: TrackDescriptor
    machine_id: int
    zstd_packets: bytes
    def __init__(self, clock_snapshot: _Optional[_Union[ClockSnapshot, _Mapping]] = ..., timestamp: _Optional[int] = ..., sequence_id: _Optional[int] = ..., track_event: _Optional[_Union[TrackEvent, _Mapping]] = ..., interned_data: _Optional[_Union[InternedData, _Mapping]] = ..., sequence_flags: _Optional[int] = ..., state_cleared: _Optional[bool] = ..., previous_packet_dropped: _Optional[int] = ..., deflated_packets: _Optional[bytes] = ..., clock_id: _Optional[int] = ..., defaults: _Optional[_Union[Defaults, _Mapping]] = ..., track_descriptor: _Optional[_Union[TrackDescriptor, _Mapping]] = ..., machine_id: _Optional[int] = ..., zstd_packets: _Optional[bytes] = ...) -> None: ...

class TrackEvent(_message.Message):
    __slots__ = ("category_iids", "annotations", "type", "name_iid", "track_uuid", "extra_values", "categories", "name", "counter_value", "extra_tracks", "flow_ids_old", "terminating_flow_ids_old", "double_counter_value", "extra_double_tracks", "extra_double_values", "flow_ids", "terminating_flow_ids")
    CATEGORY_IIDS_FIELD_NUMBER: _ClassVar[int]
    ANNOTATIONS_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    NAME_IID_FIELD_NUMBER: _ClassVar[int]
    TRACK_UUID_FIELD_NUMBER: _ClassVar[int]
    EXTRA_VALUES_FIELD_NUMBER: _ClassVar[int]
    CATEGORIES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    COUNTER_VALUE_FIELD_NUMBER: _ClassVar[int]
    EXTRA_TRACKS_FIELD_NUMBER: _ClassVar[int]
    FLOW_IDS_OLD_FIELD_NUMBER: _ClassVar[int]
    TERMINATING_FLOW_IDS_OLD_FIELD_NUMBER: _ClassVar[int]
    DOUBLE_COUNTER_VALUE_FIELD_NUMBER: _ClassVar[int]
    EXTRA_DOUBLE_TRACKS_FIELD_NUMBER: _ClassVar[int]
    EXTRA_DOUBLE_VALUES_FIELD_NUMBER: _ClassVar[int]
    FLOW_IDS_FIELD_NUMBER: _ClassVar[int]
    TERMINATING_FLOW_IDS_FIELD_NUMBER: _ClassVar[int]
    category_iids: _containers.RepeatedScalarFieldContainer[int]
    annotations: _containers.RepeatedCompositeFieldContainer[Annotation]
    type: int
    name_iid: int
    track_uuid: int
    extra_values: _containers.RepeatedScalarFieldContainer[int]
    categories: _containers.RepeatedScalarFieldContainer[str]
    name: str
    counter_value: int
    extra_tracks: _containers.RepeatedScalarFieldContainer[int]
    flow_ids_old: _containers.RepeatedScalarFieldContainer[int]
    terminating_flow_ids_old: _containers.RepeatedScalarFieldContainer[int]
    double_counter_value: float
    extra_double_tracks: _containers.RepeatedScalarFieldContainer[int]
    extra_double_values: _containers.RepeatedScalarFieldContainer[float]
    flow_ids: _containers.RepeatedScalarFieldContainer[int]
    terminating_flow_ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, category_iids: _Optional[_Iterable[int]] = ..., annotations: _Optional[_Iterable[_Union[Annotation, _Mapping]]] = ..., type: _Optional[int] = ..., name_iid: _Optional[int] = ..., track_uuid: _Optional[int] = ..., extra_values: _Optional[_Iterable[int]] = ..., categories: _Optional[_Iterable[str]] = ..., name: _Optional[str] = ..., counter_value: _Optional[int] = ..., extra_tracks: _Optional[_Iterable[int]] = ..., flow_ids_old: _Optional[_Iterable[int]] = ..., terminating_flow_ids_old: _Optional[_Iterable[int]] = ..., double_counter_value: _Optional[float] = ..., extra_double_tracks: _Optional[_Iterable[int]] = ..., extra_double_values: _Optional[_Iterable[float]] = ..., flow_ids: _Optional[_Iterable[int]] = ..., terminating_flow_ids: _Optional[_Iterable[int]] = ...) -> None: ...

class Annotation(_message.Message):
    __slots__ = ("name_iid", "bool_value", "uint_value", "int_value", "double_value", "string_value", "pointer_value", "json_value", "name", "dict_entries", "array_values", "string_value_iid")
    NAME_IID_FIELD_NUMBER: _ClassVar[int]
    BOOL_VALUE_FIELD_NUMBER: _ClassVar[int]
    UINT_VALUE_FIELD_NUMBER: _ClassVar[int]
    INT_VALUE_FIELD_NUMBER: _ClassVar[int]
    DOUBLE_VALUE_FIELD_NUMBER: _ClassVar[int]
    STRING_VALUE_FIELD_NUMBER: _ClassVar[int]
    POINTER_VALUE_FIELD_NUMBER: _ClassVar[int]
    JSON_VALUE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DICT_ENTRIES_FIELD_NUMBER: _ClassVar[int]
    ARRAY_VALUES_FIELD_NUMBER: _ClassVar[int]
    STRING_VALUE_IID_FIELD_NUMBER: _ClassVar[int]
    name_iid: int
    bool_value: bool
    uint_value: int
    int_value: int
    double_value: float
    string_value: str
    pointer_value: int
    json_value: str
    name: str
    dict_entries: _containers.RepeatedScalarFieldContainer[bytes]
    array_values: _containers.RepeatedScalarFieldContainer[bytes]
    string_value_iid: int
    def __init__(self, name_iid: _Optional[int] = ..., bool_value: _Optional[bool] = ..., uint_value: _Optional[int] = ..., int_value: _Optional[int] = ..., double_value: _Optional[float] = ..., string_value: _Optional[str] = ..., pointer_value: _Optional[int] = ..., json_value: _Optional[str] = ..., name: _Optional[str] = ..., dict_entries: _Optional[_Iterable[bytes]] = ..., array_values: _Optional[_Iterable[bytes]] = ..., string_value_iid: _Optional[int] = ...) -> None: ...

class InternedData(_message.Message):
    __slots__ = ("categories", "names", "annotation_names", "annotation_values")
    CATEGORIES_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    ANNOTATION_NAMES_FIELD_NUMBER: _ClassVar[int]
    ANNOTATION_VALUES_FIELD_NUMBER: _ClassVar[int]
    categories: _containers.RepeatedCompositeFieldContainer[InternedText]
    names: _containers.RepeatedCompositeFieldContainer[InternedText]
    annotation_names: _containers.RepeatedCompositeFieldContainer[InternedText]
    annotation_values: _containers.RepeatedCompositeFieldContainer[InternedText]
    def __init__(self, categories: _Optional[_Iterable[_Union[InternedText, _Mapping]]] = ..., names: _Optional[_Iterable[_Union[InternedText, _Mapping]]] = ..., annotation_names: _Optional[_Iterable[_Union[InternedText, _Mapping]]] = ..., annotation_values: _Optional[_Iterable[_Union[InternedText, _Mapping]]] = ...) -> None: ...

class InternedText(_message.Message):
    __slots__ = ("iid", "text")
    IID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    iid: int
    text: str
    def __init__(self, iid: _Optional[int] = ..., text: _Optional[str] = ...) -> None: ...

class Defaults(_message.Message):
    __slots__ = ("track_event", "clock_id")
    TRACK_EVENT_FIELD_NUMBER: _ClassVar[int]
    CLOCK_ID_FIELD_NUMBER: _ClassVar[int]
    track_event: EventDefaults
    clock_id: int
    def __init__(self, track_event: _Optional[_Union[EventDefaults, _Mapping]] = ..., clock_id: _Optional[int] = ...) -> None: ...

class EventDefaults(_message.Message):
    __slots__ = ("track_uuid", "extra_tracks", "extra_double_tracks")
    TRACK_UUID_FIELD_NUMBER: _ClassVar[int]
    EXTRA_TRACKS_FIELD_NUMBER: _ClassVar[int]
    EXTRA_DOUBLE_TRACKS_FIELD_NUMBER: _ClassVar[int]
    track_uuid: int
    extra_tracks: _containers.RepeatedScalarFieldContainer[int]
    extra_double_tracks: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, track_uuid: _Optional[int] = ..., extra_tracks: _Optional[_Iterable[int]] = ..., extra_double_tracks: _Optional[_Iterable[int]] = ...) -> None: ...

class ClockSnapshot(_message.Message):
    __slots__ = ("clocks",)
    CLOCKS_FIELD_NUMBER: _ClassVar[int]
    clocks: _containers.RepeatedCompositeFieldContainer[Clock]
    def __init__(self, clocks: _Optional[_Iterable[_Union[Clock, _Mapping]]] = ...) -> None: ...

class Clock(_message.Message):
    __slots__ = ("clock_id", "timestamp", "is_incremental", "unit_multiplier_ns")
    CLOCK_ID_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    IS_INCREMENTAL_FIELD_NUMBER: _ClassVar[int]
    UNIT_MULTIPLIER_NS_FIELD_NUMBER: _ClassVar[int]
    clock_id: int
    timestamp: int
    is_incremental: bool
    unit_multiplier_ns: int
    def __init__(self, clock_id: _Optional[int] = ..., timestamp: _Optional[int] = ..., is_incremental: _Optional[bool] = ..., unit_multiplier_ns: _Optional[int] = ...) -> None: ...

class TrackDescriptor(_message.Message):
    __slots__ = ("uuid", "name", "process", "thread", "parent_uuid", "counter", "static_name", "child_ordering", "description")
    UUID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PROCESS_FIELD_NUMBER: _ClassVar[int]
    THREAD_FIELD_NUMBER: _ClassVar[int]
    PARENT_UUID_FIELD_NUMBER: _ClassVar[int]
    COUNTER_FIELD_NUMBER: _ClassVar[int]
    STATIC_NAME_FIELD_NUMBER: _ClassVar[int]
    CHILD_ORDERING_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    uuid: int
    name: str
    process: Process
    thread: Thread
    parent_uuid: int
    counter: Counter
    static_name: str
    child_ordering: int
    description: str
    def __init__(self, uuid: _Optional[int] = ..., name: _Optional[str] = ..., process: _Optional[_Union[Process, _Mapping]] = ..., thread: _Optional[_Union[Thread, _Mapping]] = ..., parent_uuid: _Optional[int] = ..., counter: _Optional[_Union[Counter, _Mapping]] = ..., static_name: _Optional[str] = ..., child_ordering: _Optional[int] = ..., description: _Optional[str] = ...) -> None: ...

class Process(_message.Message):
    __slots__ = ("pid", "process_name")
    PID_FIELD_NUMBER: _ClassVar[int]
    PROCESS_NAME_FIELD_NUMBER: _ClassVar[int]
    pid: int
    process_name: str
    def __init__(self, pid: _Optional[int] = ..., process_name: _Optional[str] = ...) -> None: ...

class Thread(_message.Message):
    __slots__ = ("pid", "tid", "thread_name")
    PID_FIELD_NUMBER: _ClassVar[int]
    TID_FIELD_NUMBER: _ClassVar[int]
    THREAD_NAME_FIELD_NUMBER: _ClassVar[int]
    pid: int
    tid: int
    thread_name: str
    def __init__(self, pid: _Optional[int] = ..., tid: _Optional[int] = ..., thread_name: _Optional[str] = ...) -> None: ...

class Counter(_message.Message):
    __slots__ = ("type", "unit", "unit_multiplier", "is_incremental", "unit_name")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    UNIT_MULTIPLIER_FIELD_NUMBER: _ClassVar[int]
    IS_INCREMENTAL_FIELD_NUMBER: _ClassVar[int]
    UNIT_NAME_FIELD_NUMBER: _ClassVar[int]
    type: int
    unit: int
    unit_multiplier: int
    is_incremental: bool
    unit_name: str
    def __init__(self, type: _Optional[int] = ..., unit: _Optional[int] = ..., unit_multiplier: _Optional[int] = ..., is_incremental: _Optional[bool] = ..., unit_name: _Optional[str] = ...) -> None: ...
