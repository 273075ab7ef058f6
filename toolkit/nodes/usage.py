"""What a command and its machine used while it ran. All of it is measured."""

from msgspec import Struct


class NodeUsage(Struct, kw_only=True):
    """The whole machine's, other programs included."""

    cpu: list[float]  # The share of all its cores that was busy, in the same steps as the job's.
    peak_memory_bytes: int
    read_bytes: int
    written_bytes: int
    received_bytes: int  # Linux counts traffic for an interface, not for a process. Loopback is left out.
    sent_bytes: int


class Usage(Struct, kw_only=True, omit_defaults=True):
    """Of a command's whole process tree. What could not be measured is None."""

    began: float  # Seconds since 1970.
    seconds: float
    cores: int  # That it could use.
    cpu_seconds: float
    user_seconds: float  # The part of them that was not the kernel's.
    cpu: list[float]  # The share of those cores that it kept busy, in equal steps of the run.
    peak_memory_bytes: int | None  # Resident.
    read_bytes: int  # From a disk. Reads that the page cache answers are not counted.
    written_bytes: int
    node: NodeUsage
    frequency: float = 1  # The share of the usual limit that tunebook held the cores to.
    cycles: float | None = None
    ipc: float | None = None
    llc_mpki: float | None = None
