"""What this machine has."""

import os
import platform
from pathlib import Path

import psutil


def cores() -> int:
    return os.process_cpu_count() or 1


def memory_bytes() -> int:
    """Physical memory, or the container's limit if that is lower."""
    total = psutil.virtual_memory().total
    limit = Path("/sys/fs/cgroup/memory.max")
    text = limit.read_text().strip() if limit.exists() else ""
    return min(total, int(text)) if text.isdecimal() else total


def first_core(cpuinfo: str) -> dict[str, str]:
    lines = cpuinfo.partition("\n\n")[0].splitlines()
    return {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}


def processor() -> dict[str, str]:
    """What Linux says of the first core."""
    info = Path("/proc/cpuinfo")
    return first_core(info.read_text() if info.exists() else "")


def describe() -> dict[str, str | int]:
    return {
        "processor": processor().get("model name", platform.machine()),
        "cores": cores(),
        "memory_bytes": memory_bytes(),
        "system": f"{platform.system()} {platform.machine()}",
    }
