"""The pairs of data/pairs. Run it through record_pairs.sh, which sets the JVMs' options."""

import os
import shutil
import sys
from functools import partial
from pathlib import Path

from toolkit.papers.recording import record_pairs

size, scratch = sys.argv[1:]
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
kept = Path(__file__).with_name("pairs")
have = [folder.name for folder in kept.iterdir()]
for folder in record_pairs(Path(scratch), size=size, say=partial(print, flush=True), skip=have):
    shutil.copytree(folder, kept / folder.name, ignore=shutil.ignore_patterns(".*"))
    print(f"Table: {kept / folder.name}", flush=True)
