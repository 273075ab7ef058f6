"""A real JupyterLab on loopback, driven through Chromium."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from toolkit.shipped import copy_notebooks, notebooks

_DRAWN = """box => {
    const plot = box.querySelector(".js-plotly-plot");
    return plot?.querySelector(".main-svg .trace, .main-svg .hm")
        && JSON.stringify([plot.data, plot.layout.shapes, plot.layout.title]);
}"""
# Timed in the page, from the user's action to the first frame that has the new figure.
_AWAIT_CHANGE = """box => {
    const drawn = DRAWN, before = drawn(box);
    let began;
    for (const type of ["keydown", "change", "click"])
        box.addEventListener(type, () => { began ??= performance.now(); }, {capture: true, once: true});
    window.took = null;
    const look = () => {
        const now = began && drawn(box);
        now && now !== before ? window.took = performance.now() - began : requestAnimationFrame(look);
    };
    look();
}""".replace("DRAWN", _DRAWN)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[only_loopback])


class Lab:
    def __init__(self, folder, page):
        self.folder, self.page = folder, page

    def open(self, name, **parameters):
        """With other values for those of `parameters` that it has."""
        file = self.folder / notebooks()[name].name
        notebook = json.loads(notebooks()[name].read_text())
        (cell,) = (cell for cell in notebook["cells"] if cell["metadata"].get("tags"))
        own = re.findall(r"^(\w+) =", "".join(cell["source"]), re.M)
        cell["source"] += [f"\n{key} = {value!r}" for key, value in parameters.items() if key in own]
        file.write_text(json.dumps(notebook))
        self.command("docmanager:open", path=file.name)
        self.page.wait_for_function(
            "name => { const panel = jupyterapp.shell.currentWidget;"
            " return panel?.context?.path === name && panel.sessionContext.session?.kernel?.status === 'idle'; }",
            arg=file.name,
        )

    def command(self, name, *, wait=True, **arguments):
        call = f"async call => {{ {'await' * wait} jupyterapp.commands.execute(...call); }}"
        self.page.evaluate(call, [name, arguments])

    def run_all(self):
        self.command("notebook:run-all-cells")

    def errors(self):
        return self.page.locator(
            ".jp-OutputArea-output[data-mime-type='application/vnd.jupyter.error']"
        ).all_inner_texts()

    def close(self):
        self.page.evaluate(
            "async () => { const panel = jupyterapp.shell.currentWidget;"
            " await panel.sessionContext.shutdown(); panel.dispose(); }"
        )

    def controls(self) -> Iterator[tuple]:
        """Each control above a figure, with its widget."""
        for box in self.page.locator(".jp-OutputArea-output > .widget-vbox").all():
            box.scroll_into_view_if_needed()
            box.locator(".js-plotly-plot .main-svg").first.wait_for()
            for control in box.locator(".widget-dropdown, .widget-slider, .widget-toggle-buttons").all():
                yield box, control

    def move(self, box, control) -> float:
        """Gives the seconds until the figure has changed, and raises if it does not."""
        box.evaluate(_AWAIT_CHANGE)
        if (menu := control.locator("select")).count():
            menu.select_option(index=menu.evaluate("menu => (menu.selectedIndex + 1) % menu.length"))
        elif (handle := control.locator(".noUi-handle")).count():
            lowest = float(handle.get_attribute("aria-valuenow")) <= float(handle.get_attribute("aria-valuemin"))
            handle.press("ArrowRight" if lowest else "ArrowLeft")
        else:
            control.locator("button:not(.mod-active)").first.click()
        return self.page.wait_for_function("window.took").json_value() / 1000


@contextmanager
def running_lab(folder: Path, browser) -> Iterator[Lab]:
    copy_notebooks(folder / "notebooks")
    places = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = {name: str(folder / name) for name in places} | {"JUPYTER_TOKEN": (token := secrets.token_hex())}
    # A windowed notebook holds only the cells that are in view.
    settings = folder / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab"
    for plugin, value in {
        "notebook-extension/tracker": {"windowingMode": "none"},
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    }.items():
        (file := settings / f"{plugin}.jupyterlab-settings").parent.mkdir(parents=True)
        file.write_text(json.dumps(value))
    options = ["--ip=127.0.0.1", "--port=0", "--no-browser", "--allow-root", "--expose-app-in-browser"]
    command = [sys.executable, "-m", "jupyterlab", *options, "--LabApp.extension_manager=readonly"]
    with (
        (folder / "lab.log").open("w") as log,
        subprocess.Popen(command, cwd=folder / "notebooks", env=os.environ | environment, stderr=log) as server,
    ):
        try:
            while not (found := re.search(r"http://127\.0\.0\.1:[1-9]\d*", (folder / "lab.log").read_text())):
                assert server.poll() is None, (folder / "lab.log").read_text()
                time.sleep(0.1)
            page = browser.new_page(viewport={"width": 1300, "height": 1000})
            page.set_default_timeout(30_000)
            page.goto(f"{found[0]}/lab?token={token}")
            page.wait_for_selector(".jp-Launcher")
            page.evaluate("async () => { await jupyterapp.restored; }")
            yield Lab(folder / "notebooks", page)
            page.close()
        finally:
            server.terminate()
