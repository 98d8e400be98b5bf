from wattdb_common.proto import worker_pb2 as _worker_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Done(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class BuildStep(_message.Message):
    __slots__ = ("plan", "arrow", "end")
    PLAN_FIELD_NUMBER: _ClassVar[int]
    ARROW_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    plan: BuildPlan
    arrow: bytes
    end: Done
    def __init__(self, plan: _Optional[_Union[BuildPlan, _Mapping]] = ..., arrow: _Optional[bytes] = ..., end: _Optional[_Union[Done, _Mapping]] = ...) -> None: ...

class Query(_message.Message):
    __slots__ = ("sql", "stored")
    SQL_FIELD_NUMBER: _ClassVar[int]
    STORED_FIELD_NUMBER: _ClassVar[int]
    sql: str
    stored: _worker_pb2.Stored
    def __init__(self, sql: _Optional[str] = ..., stored: _Optional[_Union[_worker_pb2.Stored, _Mapping]] = ...) -> None: ...

class BuildPlan(_message.Message):
    __slots__ = ("segment", "query", "streamed", "indexes", "bounded", "small", "copy_of")
    SEGMENT_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    STREAMED_FIELD_NUMBER: _ClassVar[int]
    INDEXES_FIELD_NUMBER: _ClassVar[int]
    BOUNDED_FIELD_NUMBER: _ClassVar[int]
    SMALL_FIELD_NUMBER: _ClassVar[int]
    COPY_OF_FIELD_NUMBER: _ClassVar[int]
    segment: str
    query: Query
    streamed: bool
    indexes: _containers.RepeatedScalarFieldContainer[str]
    bounded: _containers.RepeatedScalarFieldContainer[str]
    small: bool
    copy_of: SegmentFile
    def __init__(self, segment: _Optional[str] = ..., query: _Optional[_Union[Query, _Mapping]] = ..., streamed: _Optional[bool] = ..., indexes: _Optional[_Iterable[str]] = ..., bounded: _Optional[_Iterable[str]] = ..., small: _Optional[bool] = ..., copy_of: _Optional[_Union[SegmentFile, _Mapping]] = ...) -> None: ...

class Built(_message.Message):
    __slots__ = ("file", "rows", "bytes", "columns", "cpu_s")
    class ColumnsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: ColumnSummary
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[ColumnSummary, _Mapping]] = ...) -> None: ...
    FILE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    CPU_S_FIELD_NUMBER: _ClassVar[int]
    file: SegmentFile
    rows: int
    bytes: int
    columns: _containers.MessageMap[str, ColumnSummary]
    cpu_s: float
    def __init__(self, file: _Optional[_Union[SegmentFile, _Mapping]] = ..., rows: _Optional[int] = ..., bytes: _Optional[int] = ..., columns: _Optional[_Mapping[str, ColumnSummary]] = ..., cpu_s: _Optional[float] = ...) -> None: ...

class ColumnSummary(_message.Message):
    __slots__ = ("page_bytes", "least", "greatest", "distinct")
    PAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    LEAST_FIELD_NUMBER: _ClassVar[int]
    GREATEST_FIELD_NUMBER: _ClassVar[int]
    DISTINCT_FIELD_NUMBER: _ClassVar[int]
    page_bytes: int
    least: str
    greatest: str
    distinct: int
    def __init__(self, page_bytes: _Optional[int] = ..., least: _Optional[str] = ..., greatest: _Optional[str] = ..., distinct: _Optional[int] = ...) -> None: ...

class SegmentFile(_message.Message):
    __slots__ = ("id", "checksum")
    ID_FIELD_NUMBER: _ClassVar[int]
    CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    id: str
    checksum: int
    def __init__(self, id: _Optional[str] = ..., checksum: _Optional[int] = ...) -> None: ...

class SegmentFiles(_message.Message):
    __slots__ = ("files",)
    FILES_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[SegmentFile]
    def __init__(self, files: _Optional[_Iterable[_Union[SegmentFile, _Mapping]]] = ...) -> None: ...

class SegmentIds(_message.Message):
    __slots__ = ("ids",)
    IDS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Removal(_message.Message):
    __slots__ = ("writer", "segments")
    WRITER_FIELD_NUMBER: _ClassVar[int]
    SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    writer: Writer
    segments: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, writer: _Optional[_Union[Writer, _Mapping]] = ..., segments: _Optional[_Iterable[str]] = ...) -> None: ...

class Chunk(_message.Message):
    __slots__ = ("file", "data")
    FILE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    file: SegmentFile
    data: bytes
    def __init__(self, file: _Optional[_Union[SegmentFile, _Mapping]] = ..., data: _Optional[bytes] = ...) -> None: ...

class FetchRequest(_message.Message):
    __slots__ = ("file", "node", "address")
    FILE_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    file: SegmentFile
    node: str
    address: str
    def __init__(self, file: _Optional[_Union[SegmentFile, _Mapping]] = ..., node: _Optional[str] = ..., address: _Optional[str] = ...) -> None: ...

class Writer(_message.Message):
    __slots__ = ("lineage", "term")
    LINEAGE_FIELD_NUMBER: _ClassVar[int]
    TERM_FIELD_NUMBER: _ClassVar[int]
    lineage: str
    term: int
    def __init__(self, lineage: _Optional[str] = ..., term: _Optional[int] = ...) -> None: ...

class ClaimRequest(_message.Message):
    __slots__ = ("writer", "insist")
    WRITER_FIELD_NUMBER: _ClassVar[int]
    INSIST_FIELD_NUMBER: _ClassVar[int]
    writer: Writer
    insist: bool
    def __init__(self, writer: _Optional[_Union[Writer, _Mapping]] = ..., insist: _Optional[bool] = ...) -> None: ...

class Inventory(_message.Message):
    __slots__ = ("writer", "version", "segments")
    WRITER_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    writer: Writer
    version: int
    segments: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, writer: _Optional[_Union[Writer, _Mapping]] = ..., version: _Optional[int] = ..., segments: _Optional[_Iterable[str]] = ...) -> None: ...

class CatalogChange(_message.Message):
    __slots__ = ("writer", "records", "removed", "kept", "version", "after_version")
    WRITER_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    KEPT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    AFTER_VERSION_FIELD_NUMBER: _ClassVar[int]
    writer: Writer
    records: _containers.RepeatedCompositeFieldContainer[Record]
    removed: _containers.RepeatedScalarFieldContainer[str]
    kept: _containers.RepeatedScalarFieldContainer[str]
    version: int
    after_version: int
    def __init__(self, writer: _Optional[_Union[Writer, _Mapping]] = ..., records: _Optional[_Iterable[_Union[Record, _Mapping]]] = ..., removed: _Optional[_Iterable[str]] = ..., kept: _Optional[_Iterable[str]] = ..., version: _Optional[int] = ..., after_version: _Optional[int] = ...) -> None: ...

class Record(_message.Message):
    __slots__ = ("key", "value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: str
    value: bytes
    def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
