"""From moving a control in JupyterLab to seeing the new figure, on the bundled recordings. Exits 1 on a miss.

python benchmarks/widgets.py [NOTEBOOK ...]. It needs Chromium.
"""

import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from statistics import median

from toolkit.shipped import notebooks

MOVES, GOAL_SECONDS = 3, 0.2

sys.path.append(str(Path(__file__).parents[1] / "tests/browser"))
harness, medians = import_module("lab"), []
with (
    tempfile.TemporaryDirectory() as folder,
    harness.chromium() as browser,
    harness.running_lab(Path(folder), browser) as lab,
):
    for name in sys.argv[1:] or notebooks():
        lab.open(name)
        lab.run_all()
        for box, control in lab.controls():
            times = []
            for _ in range(MOVES):
                time.sleep(1)  # JupyterLab also keeps a picture of each figure, which it makes afterwards.
                times.append(lab.move(box, control))
            medians.append(median(times))
            label, met = control.locator("label").inner_text(), medians[-1] < GOAL_SECONDS
            print(f"{'ok  ' if met else 'MISS'} {1000 * medians[-1]:5.0f} ms  {name}: {label}", flush=True)
        lab.close()
sys.exit(max(medians) >= GOAL_SECONDS)
