from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CertifyRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Certificate(_message.Message):
    __slots__ = ("pem",)
    PEM_FIELD_NUMBER: _ClassVar[int]
    pem: bytes
    def __init__(self, pem: _Optional[bytes] = ...) -> None: ...

class ExamineRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Examination(_message.Message):
    __slots__ = ("wattdb_version", "duckdb_version", "unix_time_s", "link_mbit", "data", "swap", "swap_quota_bytes")
    WATTDB_VERSION_FIELD_NUMBER: _ClassVar[int]
    DUCKDB_VERSION_FIELD_NUMBER: _ClassVar[int]
    UNIX_TIME_S_FIELD_NUMBER: _ClassVar[int]
    LINK_MBIT_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    SWAP_FIELD_NUMBER: _ClassVar[int]
    SWAP_QUOTA_BYTES_FIELD_NUMBER: _ClassVar[int]
    wattdb_version: str
    duckdb_version: str
    unix_time_s: float
    link_mbit: float
    data: Disk
    swap: Disk
    swap_quota_bytes: int
    def __init__(self, wattdb_version: _Optional[str] = ..., duckdb_version: _Optional[str] = ..., unix_time_s: _Optional[float] = ..., link_mbit: _Optional[float] = ..., data: _Optional[_Union[Disk, _Mapping]] = ..., swap: _Optional[_Union[Disk, _Mapping]] = ..., swap_quota_bytes: _Optional[int] = ...) -> None: ...

class Disk(_message.Message):
    __slots__ = ("path", "total_bytes", "free_bytes", "medium")
    PATH_FIELD_NUMBER: _ClassVar[int]
    TOTAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MEDIUM_FIELD_NUMBER: _ClassVar[int]
    path: str
    total_bytes: int
    free_bytes: int
    medium: str
    def __init__(self, path: _Optional[str] = ..., total_bytes: _Optional[int] = ..., free_bytes: _Optional[int] = ..., medium: _Optional[str] = ...) -> None: ...

class BurnRequest(_message.Message):
    __slots__ = ("seconds",)
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    seconds: float
    def __init__(self, seconds: _Optional[float] = ...) -> None: ...

class NodeMessage(_message.Message):
    __slots__ = ("registration", "load")
    REGISTRATION_FIELD_NUMBER: _ClassVar[int]
    LOAD_FIELD_NUMBER: _ClassVar[int]
    registration: Registration
    load: Load
    def __init__(self, registration: _Optional[_Union[Registration, _Mapping]] = ..., load: _Optional[_Union[Load, _Mapping]] = ...) -> None: ...

class Registration(_message.Message):
    __slots__ = ("name", "role", "cluster_id", "disk_id", "duckdb_version", "address", "wake_address", "mac", "profile", "threads", "cores", "memory_limit_bytes", "disk_bytes", "spinning_disk", "link_mbit", "load", "sleep")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_ID_FIELD_NUMBER: _ClassVar[int]
    DISK_ID_FIELD_NUMBER: _ClassVar[int]
    DUCKDB_VERSION_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    WAKE_ADDRESS_FIELD_NUMBER: _ClassVar[int]
    MAC_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    THREADS_FIELD_NUMBER: _ClassVar[int]
    CORES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_LIMIT_BYTES_FIELD_NUMBER: _ClassVar[int]
    DISK_BYTES_FIELD_NUMBER: _ClassVar[int]
    SPINNING_DISK_FIELD_NUMBER: _ClassVar[int]
    LINK_MBIT_FIELD_NUMBER: _ClassVar[int]
    LOAD_FIELD_NUMBER: _ClassVar[int]
    SLEEP_FIELD_NUMBER: _ClassVar[int]
    name: str
    role: str
    cluster_id: str
    disk_id: str
    duckdb_version: str
    address: str
    wake_address: str
    mac: bytes
    profile: Profile
    threads: int
    cores: float
    memory_limit_bytes: int
    disk_bytes: int
    spinning_disk: bool
    link_mbit: float
    load: Load
    sleep: str
    def __init__(self, name: _Optional[str] = ..., role: _Optional[str] = ..., cluster_id: _Optional[str] = ..., disk_id: _Optional[str] = ..., duckdb_version: _Optional[str] = ..., address: _Optional[str] = ..., wake_address: _Optional[str] = ..., mac: _Optional[bytes] = ..., profile: _Optional[_Union[Profile, _Mapping]] = ..., threads: _Optional[int] = ..., cores: _Optional[float] = ..., memory_limit_bytes: _Optional[int] = ..., disk_bytes: _Optional[int] = ..., spinning_disk: _Optional[bool] = ..., link_mbit: _Optional[float] = ..., load: _Optional[_Union[Load, _Mapping]] = ..., sleep: _Optional[str] = ...) -> None: ...

class Profile(_message.Message):
    __slots__ = ("name", "idle_w", "peak_w", "asleep_w", "wake_s", "suspend_s", "switch_w", "powers_off")
    NAME_FIELD_NUMBER: _ClassVar[int]
    IDLE_W_FIELD_NUMBER: _ClassVar[int]
    PEAK_W_FIELD_NUMBER: _ClassVar[int]
    ASLEEP_W_FIELD_NUMBER: _ClassVar[int]
    WAKE_S_FIELD_NUMBER: _ClassVar[int]
    SUSPEND_S_FIELD_NUMBER: _ClassVar[int]
    SWITCH_W_FIELD_NUMBER: _ClassVar[int]
    POWERS_OFF_FIELD_NUMBER: _ClassVar[int]
    name: str
    idle_w: float
    peak_w: float
    asleep_w: float
    wake_s: float
    suspend_s: float
    switch_w: float
    powers_off: bool
    def __init__(self, name: _Optional[str] = ..., idle_w: _Optional[float] = ..., peak_w: _Optional[float] = ..., asleep_w: _Optional[float] = ..., wake_s: _Optional[float] = ..., suspend_s: _Optional[float] = ..., switch_w: _Optional[float] = ..., powers_off: _Optional[bool] = ...) -> None: ...

class Welcome(_message.Message):
    __slots__ = ("cluster_id", "wake_s", "powers_off")
    CLUSTER_ID_FIELD_NUMBER: _ClassVar[int]
    WAKE_S_FIELD_NUMBER: _ClassVar[int]
    POWERS_OFF_FIELD_NUMBER: _ClassVar[int]
    cluster_id: str
    wake_s: float
    powers_off: bool
    def __init__(self, cluster_id: _Optional[str] = ..., wake_s: _Optional[float] = ..., powers_off: _Optional[bool] = ...) -> None: ...

class Load(_message.Message):
    __slots__ = ("pid", "boot_id", "cpu_s", "memory_bytes", "disk_free_bytes", "buffer_hit_ratio", "cpu", "sample")
    PID_FIELD_NUMBER: _ClassVar[int]
    BOOT_ID_FIELD_NUMBER: _ClassVar[int]
    CPU_S_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    DISK_FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    BUFFER_HIT_RATIO_FIELD_NUMBER: _ClassVar[int]
    CPU_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    pid: int
    boot_id: str
    cpu_s: float
    memory_bytes: int
    disk_free_bytes: int
    buffer_hit_ratio: float
    cpu: float
    sample: MeterSample
    def __init__(self, pid: _Optional[int] = ..., boot_id: _Optional[str] = ..., cpu_s: _Optional[float] = ..., memory_bytes: _Optional[int] = ..., disk_free_bytes: _Optional[int] = ..., buffer_hit_ratio: _Optional[float] = ..., cpu: _Optional[float] = ..., sample: _Optional[_Union[MeterSample, _Mapping]] = ...) -> None: ...

class MeterSample(_message.Message):
    __slots__ = ("meter", "run", "watts", "joules", "error")
    METER_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    WATTS_FIELD_NUMBER: _ClassVar[int]
    JOULES_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    meter: str
    run: str
    watts: float
    joules: float
    error: str
    def __init__(self, meter: _Optional[str] = ..., run: _Optional[str] = ..., watts: _Optional[float] = ..., joules: _Optional[float] = ..., error: _Optional[str] = ...) -> None: ...

class ProbeRequest(_message.Message):
    __slots__ = ("name", "epoch")
    NAME_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    name: str
    epoch: int
    def __init__(self, name: _Optional[str] = ..., epoch: _Optional[int] = ...) -> None: ...

class SuspendRequest(_message.Message):
    __slots__ = ("name", "epoch")
    NAME_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    name: str
    epoch: int
    def __init__(self, name: _Optional[str] = ..., epoch: _Optional[int] = ...) -> None: ...
