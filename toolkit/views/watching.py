"""A search in JupyterLab that draws as it goes, and has a stop button."""

import asyncio
import threading
import time
from pathlib import Path
from typing import Any

import ipywidgets
from IPython.display import display

from toolkit.errors import TunebookError
from toolkit.nodes.process import STOP
from toolkit.study.api import tune
from toolkit.study.opening import Job
from toolkit.study.store import Study
from toolkit.views import search_figures
from toolkit.views.widgets import show_in

REDRAW_SECONDS = 1


async def watch(job: Job, *, study: str | Path, **options: Any) -> Study:
    """`toolkit.tune`, shown as it runs. Stop ends the current run, and gives the study so far, which can resume.

    It must be awaited, because a kernel takes a click only while its cell waits.
    """
    button, output = ipywidgets.Button(description="Stop", icon="stop"), ipywidgets.Output()
    stop, drawn = threading.Event(), time.monotonic()

    def draw() -> None:
        if (so_far := Study(study)).plan:
            show_in(output, search_figures.convergence(so_far))

    def say(line: str) -> None:
        nonlocal drawn
        if getattr(job, "live", True):
            print(line, flush=True)
        if time.monotonic() - drawn > REDRAW_SECONDS:
            draw()
            drawn = time.monotonic()

    def search() -> None:
        STOP.set(stop)
        try:
            tune(job, study=study, say=say, **options)
        except KeyboardInterrupt:
            if not Study(study).plan:
                raise TunebookError("Stopped before the baseline had finished, so there is nothing to show.") from None
            print("Stopped. Run this cell again to resume.")

    button.on_click(lambda button: stop.set())
    display(ipywidgets.VBox([ipywidgets.HBox([button]), output]))
    try:
        await asyncio.to_thread(search)
    finally:
        stop.set()  # The kernel's own interrupt ends only the wait.
        button.disabled = True
    draw()
    return Study(study)
