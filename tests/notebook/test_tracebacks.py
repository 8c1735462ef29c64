"""What a mistake in a cell looks like."""

import traceback

import pytest

import gpuexp as gx
from tests.notebook.front_end import FrontEnd, drive, small_scene, until

MINE = """
class Mine:
    def apply(self, frame):
        {}
"""
BAD_WGSL = 'return frame.add(gx.Pass("mine", "fn shade(pixel: Pixel) -> vec4f { return oops; }"))'
CALLS = [
    "gx.render(small_scene(), [Mine()], size=(8, 8))",
    "gx.compare(small_scene(), {'baseline': [], 'mine': [Mine()]}, size=(8, 8), progress=False)",
    "gx.explore(small_scene(), [Mine()], size=(8, 8))",
]


@pytest.mark.parametrize("call", CALLS)
def test_a_wgsl_mistake_shows_the_cell_and_the_message_alone(shell, call):
    shell.run(MINE.format(BAD_WGSL))
    shown = shell.fail(call)
    assert call in shown and "Cell In[3], line 1" in shown and "return oops;" in shown
    assert "File " not in shown and len(shown.splitlines()) < 20


@pytest.mark.parametrize("call", CALLS)
def test_a_mistake_in_apply_shows_that_line_too(shell, call):
    shell.run(MINE.format('return frame.remove("lightning")'))
    shown = shell.fail(call)
    assert shown.index(call) < shown.index("Cell In[2], line 3") < shown.index("'lighting'")
    assert "File " not in shown


def test_the_debugger_still_has_every_frame(shell):
    shell.fail("1 / 0")
    error = shell.run_cell("gx.Pass('', '')").error_in_exec
    assert "File " not in shell.traceback and "<string>" not in shell.traceback
    assert shell.InteractiveTB.tb is error.__traceback__
    assert "gpuexp" in traceback.extract_tb(error.__traceback__)[-1].filename


def test_a_cause_is_shown_only_if_it_arose_in_the_users_code(shell):
    shown = shell.fail("gx.ShadingRate('no such mask.png')")
    assert "cannot read the mask" in shown and "File " not in shown
    shown = shell.fail(
        "try:\n  gx.Pass('', '')\nexcept gx.Error as e:\n  raise gx.Error('b') from e"
    )
    assert "non-empty" in shown and "direct cause" in shown and "File " not in shown
    shown = shell.fail("try:\n  1 / 0\nexcept Exception:\n  gx.Pass('', '')")
    assert "ZeroDivisionError" in shown and "non-empty" in shown


def test_a_bug_in_gpuexp_keeps_its_whole_traceback(shell, monkeypatch):
    monkeypatch.setattr(gx.Scene, "_read", None)
    shown = shell.fail("gx.render(small_scene(), size=(8, 8))")
    assert "TypeError" in shown and "renderer.py" in shown


@drive
async def test_under_the_viewport_a_mistake_in_apply_shows_its_line(shell):
    shell.run(MINE.format('return frame.remove("lightning")'))
    front = FrontEnd(None, [shell.ev("Mine()")], on=[])
    front.control("Mine").value = True
    await until(lambda: "gx-error" in front.panel.messages.value)
    shown = front.panel.messages.value
    assert "Cell In[2], line 3, in apply\n    return frame.remove(" in shown and ".py" not in shown


def test_an_error_is_shown_by_an_ipython_that_cannot_name_cells(shell, monkeypatch):
    shell.run(MINE.format('return frame.remove("lightning")'))
    view = gx.explore(small_scene(), [shell.ev("Mine()")], on=[], size=(8, 8))
    with pytest.raises(gx.Error) as caught:
        gx.render(small_scene(), [shell.ev("Mine()")], size=(8, 8))
    monkeypatch.delattr(type(shell.compile), "format_code_name", raising=False)  # as in IPython 7
    view._fail(caught.value)
    assert "line 3, in apply\n    return frame.remove(" in view._panel.messages.value
