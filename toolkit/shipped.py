"""Where the notebooks and recordings are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent

NOTEBOOKS = _ROOT / "notebooks"
DATA = _ROOT / "data"


def notebooks() -> dict[str, Path]:
    """In reading order, by their names less the number."""
    return {file.stem.partition("_")[2]: file for file in sorted(NOTEBOOKS.glob("*.ipynb"))}


def copy_notebooks(folder: str | Path) -> list[Path]:
    """Gives the new files. One that is there already stays as it is: it may hold someone's work."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    new = [file for file in notebooks().values() if not Path(folder, file.name).exists()]
    return [file.copy_into(folder) for file in new]
