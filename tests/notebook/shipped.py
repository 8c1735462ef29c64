"""The notebooks that gpuexp ships, and running them as a user gets them."""

import contextlib
import os

import nbformat
from jupyter_client import KernelManager
from nbclient import NotebookClient

from gpuexp._cli import main
from tests.support import ROOT

NOTEBOOKS = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))


def read(name):
    return nbformat.read(ROOT / "notebooks" / name, as_version=4)


def parameters_of(notebook):
    (cell,) = (each for each in notebook.cells if each.metadata.get("tags") == ["parameters"])
    return cell


@contextlib.contextmanager
def parameters_set(notebook, values):
    """They are assigned after the cell tagged "parameters", as papermill would."""
    at = notebook.cells.index(parameters_of(notebook)) + 1
    notebook.cells.insert(at, nbformat.v4.new_code_cell(f"globals().update({values})"))
    yield
    del notebook.cells[at]


@contextlib.contextmanager
def kernel_in_copy(folder, **variables):
    """Yields a function that runs a notebook, with no names left from the one before."""
    main(["lab", str(folder), "--copy-only"])
    manager = KernelManager()
    homes = {"PYTHONPATH": str(ROOT), "IPYTHONDIR": str(folder / "ipython")}
    manager.start_kernel(cwd=folder / "notebooks", env=os.environ | homes | variables)

    def run(notebook):
        notebook.cells.insert(0, nbformat.v4.new_code_cell("%reset -f"))
        client = NotebookClient(notebook, manager, startup_timeout=180, store_widget_state=False)
        try:
            client.execute()
        finally:
            client.kc.stop_channels()
        del notebook.cells[0]

    try:
        yield run
    finally:
        manager.shutdown_kernel(now=True)
