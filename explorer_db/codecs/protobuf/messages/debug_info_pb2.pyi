from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Level(_message.Message):
    __slots__ = ("records", "kernel_files", "frame_table", "kernel_functions")
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FILES_FIELD_NUMBER: _ClassVar[int]
    FRAME_TABLE_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FUNCTIONS_FIELD_NUMBER: _ClassVar[int]
    records: _containers.RepeatedCompositeFieldContainer[Record]
    kernel_files: _containers.RepeatedScalarFieldContainer[bytes]
    frame_table: FrameTable
    kernel_functions: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, records: _Optional[_Iterable[_Union[Record, _Mapping]]] = ..., kernel_files: _Optional[_Iterable[bytes]] = ..., frame_table: _Optional[_Union[FrameTable, _Mapping]] = ..., kernel_functions: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Record(_message.Message):
    __slots__ = ("id", "name", "parents", "data_predecessors", "order_predecessors", "type", "attributes", "stack_frame", "data_kinds", "order_kinds")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PARENTS_FIELD_NUMBER: _ClassVar[int]
    DATA_PREDECESSORS_FIELD_NUMBER: _ClassVar[int]
    ORDER_PREDECESSORS_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    STACK_FRAME_FIELD_NUMBER: _ClassVar[int]
    DATA_KINDS_FIELD_NUMBER: _ClassVar[int]
    ORDER_KINDS_FIELD_NUMBER: _ClassVar[int]
    id: int
    name: bytes
    parents: _containers.RepeatedScalarFieldContainer[int]
    data_predecessors: _containers.RepeatedScalarFieldContainer[int]
    order_predecessors: _containers.RepeatedScalarFieldContainer[int]
    type: int
    attributes: _containers.RepeatedCompositeFieldContainer[Attribute]
    stack_frame: int
    data_kinds: _containers.RepeatedScalarFieldContainer[int]
    order_kinds: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, id: _Optional[int] = ..., name: _Optional[bytes] = ..., parents: _Optional[_Iterable[int]] = ..., data_predecessors: _Optional[_Iterable[int]] = ..., order_predecessors: _Optional[_Iterable[int]] = ..., type: _Optional[int] = ..., attributes: _Optional[_Iterable[_Union[Attribute, _Mapping]]] = ..., stack_frame: _Optional[int] = ..., data_kinds: _Optional[_Iterable[int]] = ..., order_kinds: _Optional[_Iterable[int]] = ...) -> None: ...

class Attribute(_message.Message):
    __slots__ = ("key", "value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: bytes
    value: bytes
    def __init__(self, key: _Optional[bytes] = ..., value: _Optional[bytes] = ...) -> None: ...

class FrameTable(_message.Message):
    __slots__ = ("files", "functions", "locations", "frames")
    FILES_FIELD_NUMBER: _ClassVar[int]
    FUNCTIONS_FIELD_NUMBER: _ClassVar[int]
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedScalarFieldContainer[bytes]
    functions: _containers.RepeatedScalarFieldContainer[bytes]
    locations: _containers.RepeatedCompositeFieldContainer[Location]
    frames: _containers.RepeatedCompositeFieldContainer[Frame]
    def __init__(self, files: _Optional[_Iterable[bytes]] = ..., functions: _Optional[_Iterable[bytes]] = ..., locations: _Optional[_Iterable[_Union[Location, _Mapping]]] = ..., frames: _Optional[_Iterable[_Union[Frame, _Mapping]]] = ...) -> None: ...

class Location(_message.Message):
    __slots__ = ("file", "function", "line")
    FILE_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    file: int
    function: int
    line: int
    def __init__(self, file: _Optional[int] = ..., function: _Optional[int] = ..., line: _Optional[int] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ("location", "caller")
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    location: int
    caller: int
    def __init__(self, location: _Optional[int] = ..., caller: _Optional[int] = ...) -> None: ...
