"""`spark-defaults.conf` and Hadoop's XML configuration files, read and written."""

import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from toolkit.errors import InputError

# Hadoop 1's names for the knobs that people tune. Slots survive only in the local runner.
RENAMED = {
    "mapred.tasktracker.map.tasks.maximum": "mapreduce.local.map.tasks.maximum",
    "mapred.tasktracker.reduce.tasks.maximum": "mapreduce.local.reduce.tasks.maximum",
    "mapred.reduce.tasks": "mapreduce.job.reduces",
    "mapred.map.tasks": "mapreduce.job.maps",
    "io.sort.mb": "mapreduce.task.io.sort.mb",
    "io.sort.factor": "mapreduce.task.io.sort.factor",
    "io.sort.spill.percent": "mapreduce.map.sort.spill.percent",
    "mapred.output.compress": "mapreduce.output.fileoutputformat.compress",
    "mapred.output.compression.codec": "mapreduce.output.fileoutputformat.compress.codec",
    "mapred.output.compression.type": "mapreduce.output.fileoutputformat.compress.type",
    "mapred.compress.map.output": "mapreduce.map.output.compress",
    "mapred.map.output.compression.codec": "mapreduce.map.output.compress.codec",
    "mapred.reduce.parallel.copies": "mapreduce.reduce.shuffle.parallelcopies",
    "mapred.reduce.slowstart.completed.maps": "mapreduce.job.reduce.slowstart.completedmaps",
    "mapred.job.map.memory.mb": "mapreduce.map.memory.mb",
    "mapred.job.reduce.memory.mb": "mapreduce.reduce.memory.mb",
    "mapred.map.child.java.opts": "mapreduce.map.java.opts",
    "mapred.reduce.child.java.opts": "mapreduce.reduce.java.opts",
    "mapred.job.shuffle.input.buffer.percent": "mapreduce.reduce.shuffle.input.buffer.percent",
    "mapred.job.reduce.input.buffer.percent": "mapreduce.reduce.input.buffer.percent",
    "mapred.min.split.size": "mapreduce.input.fileinputformat.split.minsize",
    "mapred.max.split.size": "mapreduce.input.fileinputformat.split.maxsize",
}
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_PROPERTY = re.compile(r"((?:\\.|[^\s=:\\])+)\s*[=:]?\s*(.*)")


def modern_name(name: str) -> str:
    return RENAMED.get(name, name)


def _unescape(text: str) -> str:
    def plain(match: re.Match[str]) -> str:
        return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else _ESCAPES.get(match[1], match[1])

    return re.sub(r"\\(u[0-9a-fA-F]{4}|.)", plain, text)


def read_properties(path: Path) -> dict[str, str]:
    return parse_properties(path.read_text("utf-8-sig", errors="replace"))


def parse_properties(text: str) -> dict[str, str]:
    """A Java properties file: `=`, `:` or blanks after the key, continuation lines, and the last value wins."""
    settings, pending = {}, ""
    for line in [*re.split(r"\r\n?|\n", text), ""]:
        line = line.lstrip()
        if not pending and line.startswith(("#", "!")):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            pending += line[:-1]
            continue
        if match := _PROPERTY.match(pending + line):
            settings[_unescape(match[1])] = _unescape(match[2]).strip()
        pending = ""
    return settings


def format_properties(settings: Mapping[str, str]) -> str:
    escapes = str.maketrans({"\\": "\\\\"} | {char: "\\" + letter for letter, char in _ESCAPES.items()})
    return "".join(f"{name} {value.translate(escapes)}\n" for name, value in settings.items())


def read_xml(path: Path) -> dict[str, str]:
    return parse_xml(path.read_text("utf-8-sig", errors="replace"), path)


def parse_xml(text: str, path: object) -> dict[str, str]:
    """A Hadoop configuration file, under today's names. A final property keeps its value."""
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: damaged XML: {error}.") from None
    settings, final = {}, set()
    for entry in root.iter("property"):
        name = modern_name(entry.findtext("name", "").strip())
        if name and name not in final:
            settings[name] = entry.findtext("value", "").strip()
            if entry.findtext("final", "").strip() == "true":
                final.add(name)
    return settings


def format_xml(settings: Mapping[str, str]) -> str:
    lines = [
        f"  <property><name>{escape(name)}</name><value>{escape(value)}</value></property>\n"
        for name, value in settings.items()
    ]
    return f'<?xml version="1.0"?>\n<configuration>\n{"".join(lines)}</configuration>\n'
