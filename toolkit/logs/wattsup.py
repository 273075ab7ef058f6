"""The serial output of a Watts Up meter."""

import re

FRAME = re.compile(r"#d,[^,;]*,\d+,(\d+|_),[^#;]*;")


def frame_watts(line: str) -> float | None:
    """None if the frame is cut short, or the meter does not log watts. It counts in tenths."""
    found = FRAME.search(line.replace("\0", ""))
    return int(found[1]) / 10 if found and found[1] != "_" else None
