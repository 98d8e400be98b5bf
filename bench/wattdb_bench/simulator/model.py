"""What is simulated: a cluster and its queries. The defaults make the plain model."""

from dataclasses import dataclass

from wattdb_common.config import Role
from wattdb_common.errors import InvalidError
from wattdb_common.profiles import Profile
from wattdb_master.energy.messages import GIGABIT_BYTES_PER_S, Needs, NodeSpec

NODES_MAX = 10_000


def default_target_s(*profiles: Profile) -> float:
    """For an experiment that is given no latency target: one that leaves time for a wake."""
    return max(10.0, *(1.5 * profile.wake_s for profile in profiles))


@dataclass(frozen=True, slots=True)
class Kind:
    """What a kind of query costs beyond its CPU time. The governor learns the time by `name`."""

    name: str | None = None
    splittable: bool = False
    offload_share: float = 0.0
    """The part of its work that processing nodes could do."""
    offload_bytes: int = 0
    read_bytes: int = 0
    """What it scans, and so fetches from disk when the buffer is cold."""
    memory_bytes: int = 0


PLAIN = Kind()


@dataclass(slots=True)
class Query:
    second: float
    work_s: float
    """Its CPU seconds, run whole on one node."""
    kind: Kind = PLAIN


@dataclass(frozen=True, slots=True)
class ClusterModel:
    profile: Profile
    storage: int
    processing: int = 0
    cores: float = 1.0
    """The CPU seconds that a node does in a second. Its queries share them evenly."""
    copies: int | None = None
    """How many storage nodes hold each shard; all of them, if None."""
    memory_bytes: int = 2 * 2**30
    link_bytes_per_s: float = GIGABIT_BYTES_PER_S
    disk_bytes_per_s: float = 100e6
    repeated_share: float = 0.05
    """Of a query's work, what each further storage node does again, such as on small tables."""
    task_s: float = 0.0
    """The CPU seconds that each further storage node spends on taking part at all."""
    master_query_s: float = 0.0
    """The master's CPU seconds for a query. It does one thing at a time."""
    master_task_s: float = 0.0
    """And for each further node that the query runs on."""

    def __post_init__(self) -> None:
        if self.storage < 1 or self.processing < 0 or self.storage + self.processing > NODES_MAX:
            raise InvalidError(f"a simulation takes 1 to {NODES_MAX:,} nodes, one for storage")
        if not 0 < self.cores <= 1024:
            raise InvalidError(f"a node has above 0 and up to 1024 cores, not {self.cores:g}")
        if self.copies is not None and self.copies < 1:
            raise InvalidError(f"there must be at least one copy, not {self.copies}")

    def specs(self) -> list[NodeSpec]:
        counts: dict[Role, int] = {"storage": self.storage, "processing": self.processing}
        return [
            NodeSpec(
                f"{role}-{number}",
                role,
                self.profile,
                self.cores,
                self.memory_bytes,
                self.link_bytes_per_s,
            )
            for role, count in counts.items()
            for number in range(1, count + 1)
        ]

    def needs(self) -> Needs:
        """The storage nodes form groups of `copies` or more. Each holds a part of the data."""
        names = [spec.name for spec in self.specs() if spec.role == "storage"]
        groups = max(len(names) // (self.copies or len(names)), 1)
        return frozenset(frozenset(names[group::groups]) for group in range(groups))
