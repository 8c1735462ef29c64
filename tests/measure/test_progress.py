import io
import sys

import pytest

from gpuexp._measure import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Cell(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("out", "err", "variables", "shown", "drawn_on"),
    [
        (io.StringIO, Terminal, {}, True, "stderr"),
        (io.StringIO, Terminal, {"TQDM_DISABLE": "0"}, True, "stderr"),
        (Cell, Cell, {"CI": "true"}, True, "stdout"),
        (Terminal, Terminal, {}, False, None),
        (io.StringIO, io.StringIO, {}, True, None),
        (Terminal, Terminal, {"CI": "true"}, True, None),
        (Terminal, Terminal, {"TERM": "dumb"}, True, None),
        (Terminal, Terminal, {"TQDM_DISABLE": "1"}, True, None),
        (Cell, Cell, {"TQDM_DISABLE": "1"}, True, None),
    ],
)
def test_a_bar_is_drawn_only_on_a_screen(monkeypatch, out, err, variables, shown, drawn_on):
    streams = {"stdout": out(), "stderr": err()}
    with monkeypatch.context() as patch:
        for name, value in ({"CI": "", "TERM": "xterm", "TQDM_DISABLE": ""} | variables).items():
            patch.setenv(name, value)
        for name, stream in streams.items():
            patch.setattr(sys, name, stream)
        patch.setitem(sys.modules, "ipykernel", sys)  # A script may import it too.
        patch.setattr(progress, "_DELAY_SECONDS", 0)
        with progress.progress_bar(shown) as report:
            report(0.5, "Trial 3")
    assert [name for name, stream in streams.items() if stream.getvalue()] == [drawn_on] * bool(
        drawn_on
    )
