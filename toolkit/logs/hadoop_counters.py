"""Hadoop's counter names, from the labels that its console prints."""

import re

_LABELS = {
    "map input records": "MAP_INPUT_RECORDS",
    "map output records": "MAP_OUTPUT_RECORDS",
    "map skipped records": "MAP_SKIPPED_RECORDS",
    "map input bytes": "MAP_INPUT_BYTES",
    "map output bytes": "MAP_OUTPUT_BYTES",
    "map output materialized bytes": "MAP_OUTPUT_MATERIALIZED_BYTES",
    "input split bytes": "SPLIT_RAW_BYTES",
    "combine input records": "COMBINE_INPUT_RECORDS",
    "combine output records": "COMBINE_OUTPUT_RECORDS",
    "reduce input groups": "REDUCE_INPUT_GROUPS",
    "reduce shuffle bytes": "REDUCE_SHUFFLE_BYTES",
    "reduce input records": "REDUCE_INPUT_RECORDS",
    "reduce output records": "REDUCE_OUTPUT_RECORDS",
    "spilled records": "SPILLED_RECORDS",
    "shuffled maps": "SHUFFLED_MAPS",
    "failed shuffles": "FAILED_SHUFFLE",
    "merged map outputs": "MERGED_MAP_OUTPUTS",
    "gc time elapsed (ms)": "GC_TIME_MILLIS",
    "cpu time spent (ms)": "CPU_MILLISECONDS",
    "physical memory (bytes) snapshot": "PHYSICAL_MEMORY_BYTES",
    "virtual memory (bytes) snapshot": "VIRTUAL_MEMORY_BYTES",
    "total committed heap usage (bytes)": "COMMITTED_HEAP_BYTES",
    "data-local map tasks": "DATA_LOCAL_MAPS",
    "rack-local map tasks": "RACK_LOCAL_MAPS",
    "other local map tasks": "OTHER_LOCAL_MAPS",
}
for _kind in ("map", "reduce"):
    _KIND = _kind.upper()
    _LABELS |= {
        f"launched {_kind} tasks": f"TOTAL_LAUNCHED_{_KIND}S",
        f"failed {_kind} tasks": f"NUM_FAILED_{_KIND}S",
        f"killed {_kind} tasks": f"NUM_KILLED_{_KIND}S",
        f"total time spent by all {_kind} tasks (ms)": f"MILLIS_{_KIND}S",
        f"total time spent by all {_kind}s in occupied slots (ms)": f"SLOTS_MILLIS_{_KIND}S",
        f"total time spent by all {_kind}s waiting after reserving slots (ms)": f"FALLOW_SLOTS_MILLIS_{_KIND}S",
        f"peak {_kind} physical memory (bytes)": f"{_KIND}_PHYSICAL_MEMORY_BYTES_MAX",
        f"peak {_kind} virtual memory (bytes)": f"{_KIND}_VIRTUAL_MEMORY_BYTES_MAX",
    }
    # Hadoop 2 labels these as seconds, but they hold milliseconds.
    for _unit in ("seconds", "milliseconds"):
        _LABELS[f"total vcore-{_unit} taken by all {_kind} tasks"] = f"VCORES_MILLIS_{_KIND}S"
        _LABELS[f"total megabyte-{_unit} taken by all {_kind} tasks"] = f"MB_MILLIS_{_KIND}S"

_FILE_SYSTEM = {
    "bytes read": "BYTES_READ",
    "bytes written": "BYTES_WRITTEN",
    "read operations": "READ_OPS",
    "large read operations": "LARGE_READ_OPS",
    "write operations": "WRITE_OPS",
    "bytes read erasure-coded": "BYTES_READ_EC",
}
_FORMATS = {"bytes read": "BYTES_READ", "bytes written": "BYTES_WRITTEN"}
_OWN_GROUPS = re.compile(
    r"map-?reduce framework|job counters|file ?system ?counters|file (in|out)put format|shuffle errors"
)


def counter_name(group: str, label: str) -> str:
    """A job's own counter is named "group: label", so that it cannot be mistaken for one of Hadoop's."""
    lower = " ".join(label.lower().split())
    if group and not _OWN_GROUPS.match(group.lower()):
        return f"{group}: {label}"
    if (match := re.fullmatch(r"([\w+-]+): number of (.*)", lower)) and match[2] in _FILE_SYSTEM:
        return f"{match[1].upper()}_{_FILE_SYSTEM[match[2]]}"
    return _LABELS.get(lower) or _FORMATS.get(lower) or (label.upper() if re.fullmatch(r"\w+", label) else label)


def stored_counter_name(group: str, name: str) -> str:
    """The same, for a counter in a job history, whose group is a class name."""
    own = re.fullmatch(r"org\.apache\.hadoop\.mapred(uce)?\..*|FileSystemCounters|Shuffle Errors", group)
    return name if own else f"{group}: {name}"
