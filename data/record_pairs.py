"""The pairs of data/pairs. Run it through record_pairs.sh, which sets the JVMs' options."""

import os
import shutil
import sys
from functools import partial
from itertools import combinations
from pathlib import Path

import toolkit
from toolkit.colocate.recording import record_pair

TRAINING = [
    ("spark/sort", "spark/wordcount"),
    ("spark/join", "mapreduce/terasort"),
    ("spark/join", "spark/pagerank"),
    ("mapreduce/indexer", "mapreduce/sort"),
    ("spark/wordcount", "mapreduce/sort"),
    ("spark/pagerank", "mapreduce/indexer"),
    ("spark/sort", "spark/join"),
    ("spark/pagerank", "spark/wordcount"),
]
TEST = list(combinations(("spark/linearr", "spark/pca", "spark/svm", "spark/kmeans"), 2))

size, scratch = sys.argv[1:]
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
for jobs in TRAINING + TEST:
    name = f"{'+'.join(jobs)}-{size}".replace("/", "-")
    if not (kept := Path(__file__).with_name("pairs") / name).exists():
        first, second = (toolkit.bundled(job, size=size) for job in jobs)
        use, say = "test" if jobs in TEST else "training", partial(print, flush=True)
        record_pair(first, second, size=size, use=use, output=Path(scratch, name), say=say)
        shutil.copytree(Path(scratch, name), kept, ignore=shutil.ignore_patterns(".*"))
        print(f"Table: {kept}", flush=True)
