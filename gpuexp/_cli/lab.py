"""Copy the notebooks, examples and results to a folder, overwriting nothing; open JupyterLab."""

import argparse
import importlib
import os
from pathlib import Path

from .._data.files import check_path, write_whole
from .._errors import Error
from .terminal import Status, say

_PACKAGE = Path(__file__).parent.parent
# A wheel holds them in the package, and a checkout beside it.
_SOURCE = _PACKAGE / "_lab" if (_PACKAGE / "_lab").is_dir() else _PACKAGE.parent
_PARTS = ("notebooks", "examples", "data")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", default="gpuexp-lab", metavar="FOLDER", help="default: gpuexp-lab")
    add("--copy-only", action="store_true", help="do not open JupyterLab")
    add(
        "--jupyter",
        nargs=argparse.REMAINDER,
        default=[],
        help="pass all that follows to JupyterLab, as in --jupyter --no-browser --port 9000",
    )


def execute(arguments: argparse.Namespace) -> Status:
    folder = check_path(arguments.folder)
    files = [
        path.relative_to(_SOURCE)
        for part in _PARTS
        for path in sorted((_SOURCE / part).rglob("*"))
        if path.is_file()
    ]
    files = [path for path in files if not any(name.startswith((".", "__")) for name in path.parts)]
    missing = [path for path in files if not os.path.lexists(folder / path)]
    for path in missing:
        write_whole(folder / path, (_SOURCE / path).read_bytes())
    kept = len(files) - len(missing)
    say(f"Files copied to {folder}: {len(missing)}. Already there, and left alone: {kept}.")
    if arguments.copy_only:
        return Status.OK

    try:
        application = importlib.import_module("jupyterlab.labapp").LabApp
    except ImportError:
        from .._notebook.entry import INSTALL  # which imports the whole engine

        raise Error(f"JupyterLab is not installed; run: {INSTALL} jupyterlab") from None
    where = [f"--ServerApp.root_dir={folder.resolve()}", "--LabApp.default_url=/lab/tree/notebooks"]
    application.launch_instance([*where, *arguments.jupyter])
    return Status.OK
