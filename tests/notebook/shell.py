"""A real IPython in the tests' own process, to run cells in."""

import contextlib
import re
import sys

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

_IMPORTS = """
import numpy as np, PIL.Image, gpuexp as gx
from dataclasses import InitVar, dataclass, field
from tests.notebook.front_end import small_scene
"""


class Shell(InteractiveShell):
    def _showtraceback(self, etype, evalue, stb):
        self.traceback = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(stb))

    def run(self, cell):
        self.run_cell(cell, store_history=True).raise_error()

    def fail(self, cell):
        """The traceback that the user sees."""
        assert not self.run_cell(cell, store_history=True).success
        return self.traceback


@contextlib.contextmanager
def new_shell(folder):
    main, hook = sys.modules["__main__"], sys.excepthook
    config = Config(HistoryManager={"enabled": False})
    shell = Shell.instance(config=config, ipython_dir=str(folder))
    try:
        shell.run(_IMPORTS)
        yield shell
    finally:
        Shell.clear_instance()
        sys.modules["__main__"], sys.excepthook = main, hook
