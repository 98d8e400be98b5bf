from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Task(_message.Message):
    __slots__ = ("id", "settings", "fragments", "stored", "compress")
    class SettingsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    STORED_FIELD_NUMBER: _ClassVar[int]
    COMPRESS_FIELD_NUMBER: _ClassVar[int]
    id: str
    settings: _containers.ScalarMap[str, str]
    fragments: _containers.RepeatedCompositeFieldContainer[Fragment]
    stored: Stored
    compress: bool
    def __init__(self, id: _Optional[str] = ..., settings: _Optional[_Mapping[str, str]] = ..., fragments: _Optional[_Iterable[_Union[Fragment, _Mapping]]] = ..., stored: _Optional[_Union[Stored, _Mapping]] = ..., compress: _Optional[bool] = ...) -> None: ...

class Stored(_message.Message):
    __slots__ = ("segments", "inline_tables", "page_bytes")
    class InlineTablesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    INLINE_TABLES_FIELD_NUMBER: _ClassVar[int]
    PAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    segments: _containers.RepeatedScalarFieldContainer[str]
    inline_tables: _containers.ScalarMap[str, bytes]
    page_bytes: int
    def __init__(self, segments: _Optional[_Iterable[str]] = ..., inline_tables: _Optional[_Mapping[str, bytes]] = ..., page_bytes: _Optional[int] = ...) -> None: ...

class Fragment(_message.Message):
    __slots__ = ("sql", "inputs", "inline_tables", "outlets", "routed", "batch_rows", "number", "plain", "form", "narrow")
    SQL_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    INLINE_TABLES_FIELD_NUMBER: _ClassVar[int]
    OUTLETS_FIELD_NUMBER: _ClassVar[int]
    ROUTED_FIELD_NUMBER: _ClassVar[int]
    BATCH_ROWS_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    PLAIN_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    NARROW_FIELD_NUMBER: _ClassVar[int]
    sql: str
    inputs: _containers.RepeatedCompositeFieldContainer[Input]
    inline_tables: _containers.RepeatedScalarFieldContainer[str]
    outlets: _containers.RepeatedCompositeFieldContainer[Outlet]
    routed: bool
    batch_rows: int
    number: int
    plain: bool
    form: str
    narrow: bool
    def __init__(self, sql: _Optional[str] = ..., inputs: _Optional[_Iterable[_Union[Input, _Mapping]]] = ..., inline_tables: _Optional[_Iterable[str]] = ..., outlets: _Optional[_Iterable[_Union[Outlet, _Mapping]]] = ..., routed: _Optional[bool] = ..., batch_rows: _Optional[int] = ..., number: _Optional[int] = ..., plain: _Optional[bool] = ..., form: _Optional[str] = ..., narrow: _Optional[bool] = ...) -> None: ...

class Outlet(_message.Message):
    __slots__ = ("pipe", "partition")
    PIPE_FIELD_NUMBER: _ClassVar[int]
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    pipe: str
    partition: int
    def __init__(self, pipe: _Optional[str] = ..., partition: _Optional[int] = ...) -> None: ...

class Input(_message.Message):
    __slots__ = ("name", "sources", "estimated_rows", "reread", "merge")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_ROWS_FIELD_NUMBER: _ClassVar[int]
    REREAD_FIELD_NUMBER: _ClassVar[int]
    MERGE_FIELD_NUMBER: _ClassVar[int]
    name: str
    sources: _containers.RepeatedCompositeFieldContainer[Source]
    estimated_rows: int
    reread: bool
    merge: bool
    def __init__(self, name: _Optional[str] = ..., sources: _Optional[_Iterable[_Union[Source, _Mapping]]] = ..., estimated_rows: _Optional[int] = ..., reread: _Optional[bool] = ..., merge: _Optional[bool] = ...) -> None: ...

class Source(_message.Message):
    __slots__ = ("pipe", "node", "address")
    PIPE_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    pipe: str
    node: str
    address: str
    def __init__(self, pipe: _Optional[str] = ..., node: _Optional[str] = ..., address: _Optional[str] = ...) -> None: ...

class PipeName(_message.Message):
    __slots__ = ("task", "pipe")
    TASK_FIELD_NUMBER: _ClassVar[int]
    PIPE_FIELD_NUMBER: _ClassVar[int]
    task: str
    pipe: str
    def __init__(self, task: _Optional[str] = ..., pipe: _Optional[str] = ...) -> None: ...

class Output(_message.Message):
    __slots__ = ("arrow", "usage")
    ARROW_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    arrow: bytes
    usage: Usage
    def __init__(self, arrow: _Optional[bytes] = ..., usage: _Optional[_Union[Usage, _Mapping]] = ...) -> None: ...

class Usage(_message.Message):
    __slots__ = ("cpu_s", "stages", "disk_read_bytes")
    CPU_S_FIELD_NUMBER: _ClassVar[int]
    STAGES_FIELD_NUMBER: _ClassVar[int]
    DISK_READ_BYTES_FIELD_NUMBER: _ClassVar[int]
    cpu_s: float
    stages: _containers.RepeatedCompositeFieldContainer[Stage]
    disk_read_bytes: int
    def __init__(self, cpu_s: _Optional[float] = ..., stages: _Optional[_Iterable[_Union[Stage, _Mapping]]] = ..., disk_read_bytes: _Optional[int] = ...) -> None: ...

class Stage(_message.Message):
    __slots__ = ("number", "elapsed_s", "waited_s", "rows", "network_bytes", "spilled_bytes", "row_groups_scanned", "row_groups")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    ELAPSED_S_FIELD_NUMBER: _ClassVar[int]
    WAITED_S_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    NETWORK_BYTES_FIELD_NUMBER: _ClassVar[int]
    SPILLED_BYTES_FIELD_NUMBER: _ClassVar[int]
    ROW_GROUPS_SCANNED_FIELD_NUMBER: _ClassVar[int]
    ROW_GROUPS_FIELD_NUMBER: _ClassVar[int]
    number: int
    elapsed_s: float
    waited_s: float
    rows: int
    network_bytes: int
    spilled_bytes: int
    row_groups_scanned: int
    row_groups: int
    def __init__(self, number: _Optional[int] = ..., elapsed_s: _Optional[float] = ..., waited_s: _Optional[float] = ..., rows: _Optional[int] = ..., network_bytes: _Optional[int] = ..., spilled_bytes: _Optional[int] = ..., row_groups_scanned: _Optional[int] = ..., row_groups: _Optional[int] = ...) -> None: ...
