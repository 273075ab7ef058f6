"""Leave-one-out on the programs written to have a class, and the classes of other runs. Exits 1 on a miss.

python benchmarks/classes.py [lumos_profiles.csv]. The bundled jobs are judged against the programs.
"""

import sys

import pandas as pd

import toolkit
from toolkit.units import GIB, KIB

known = toolkit.known_profiles()
programs = known.dropna(subset="built_as")
clusters = toolkit.Clusters(programs)
right = clusters.leave_one_out() == programs.built_as
print(f"{'ok  ' if right.mean() >= 0.9 else 'MISS'} {right.sum()} of {len(right)}; wrong: {[*right.index[~right]]}")
jobs = known.drop(programs.index).apply(clusters.classify, axis=1)
print(jobs.set_axis(jobs.index.str.split(", ", expand=True)).unstack())

for path in sys.argv[1:]:
    runs = pd.read_csv(path)
    # Alibaba Cloud's names give the cores, and the gigabytes for each. sar counts blocks of 512 bytes.
    cores = runs.vm.str.partition(".")[2].map({"large": 2, "xlarge": 4, "2xlarge": 8})
    memory = cores * runs.vm.str.extract(r"(.)6\.")[0].map({"c": 2, "g": 4, "r": 8}) * GIB
    profiles = {
        "cores": cores,
        "cpu": (runs.cpu_user / 100).clip(0, 1),
        "memory_bytes": (memory * runs.mem_used_pct / 100 - runs.kb_cached * KIB).clip(0),
        "read_bytes_per_second": runs.blocks_read_s * 512,
        "written_bytes_per_second": runs.blocks_written_s * 512,
    }
    classes = toolkit.Clusters(pd.DataFrame(profiles)).classes
    print(f"Lumos, {len(runs):,} runs: {classes.value_counts().to_dict()}")
    for keys in (["engine", "workload"], ["engine", "workload", "input", "vm"]):
        usual = classes.groupby([runs[key] for key in keys]).agg(lambda group: group.value_counts().iloc[0])
        print(f"  in the commonest class of their {', '.join(keys)}: {usual.sum() / len(runs):.0%}")
sys.exit(bool(right.mean() < 0.9))
