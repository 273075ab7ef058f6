"""Runs a notebook through papermill into one HTML file that opens offline."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jinja2 import Environment
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbconvert import HTMLExporter
from plotly.offline import get_plotlyjs
from traitlets.config import Config

from toolkit.errors import InputError, TunebookError, unknown
from toolkit.files import write_whole
from toolkit.knob import from_text
from toolkit.shipped import notebooks
from toolkit.study.store import Study
from toolkit.views.parameters import declared, require_known
from toolkit.views.still import make_still


class _OwnPython(AsyncKernelManager):
    """Starts this interpreter, whatever else the user has registered as "python3"."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))


def _find(notebook: str | Path) -> Path:
    if Path(notebook).is_file():
        return Path(notebook)
    shipped, name = notebooks(), str(notebook).lstrip("0123456789_")
    if name not in shipped:
        raise unknown("notebook", str(notebook), shipped)
    return shipped[name]


def execute(notebook: str | Path, parameters: Mapping[str, Any], offered: Mapping[str, Any] | None = None) -> Any:
    """Each of `parameters` must be one of the notebook's; those `offered` are passed only if they are."""
    path = _find(notebook)
    try:
        cells = nbformat.read(path, as_version=4).cells
        defaults = declared("\n".join(c.source for c in cells if "parameters" in c.metadata.get("tags", ())))
    except (ValueError, SyntaxError) as error:
        raise InputError(f"{path} is not a notebook whose parameters are plain values: {error}") from None
    # The command line gives only text.
    typed = {
        name: from_text(value) if isinstance(value, str) and not isinstance(defaults.get(name), str) else value
        for name, value in parameters.items()
    }
    require_known(typed, defaults)
    typed = {name: value for name, value in (offered or {}).items() if name in defaults} | typed
    with tempfile.TemporaryDirectory() as sockets:
        try:
            return papermill.execute_notebook(
                path,
                None,
                typed,
                kernel_name="python3",
                progress_bar=False,
                kernel_manager_class=_OwnPython,
                config=Config(KernelManager={"transport": "ipc", "ip": f"{sockets}/kernel"}),
            )
        except papermill.PapermillExecutionError as error:
            raise TunebookError(f"The notebook {path.name} failed: {error.ename}: {error.evalue}") from None


def write_page(output: Path, body: str, *, title: str, plots: bool = True) -> None:
    page = Environment(autoescape=True).from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    output.parent.mkdir(parents=True, exist_ok=True)
    write_whole(output, page.render(title=title, plotly=get_plotlyjs() if plots else "", body=body))


def write_notebook(executed: Any, output: Path, *, title: str) -> None:
    make_still(executed)
    exporter = HTMLExporter(template_name="basic", exclude_input=True, exclude_output_prompt=True)
    write_page(output, exporter.from_notebook_node(executed)[0], title=title)


def render(
    notebook: str | Path,
    output: Path,
    parameters: Mapping[str, Any],
    *,
    title: str,
    offered: Mapping[str, Any] | None = None,
) -> Path:
    write_notebook(execute(notebook, parameters, offered), output, title=title)
    return output


def write_report(
    study: Study | str | Path,
    *,
    output: str | Path | None = None,
    notebook: str | Path = "report",
    parameters: Mapping[str, Any] | None = None,
) -> Path:
    """Writes the study's report, by default to report.html in its folder."""
    study = study if isinstance(study, Study) else Study(study)
    if not study.plan:
        raise TunebookError(f"The study {study.folder} has no search to report yet.")
    target = Path(output or study.folder / f"{Path(notebook).stem}.html")
    title = f"tunebook: {study.header.name}"
    return render(notebook, target, parameters or {}, title=title, offered={"study": str(study.folder)})
