"""What a sweep or a search says of an exception, and how its results outlive one."""

import contextlib
import secrets
import tempfile
import traceback
from pathlib import Path

from .._data.files import writing
from .._errors import Error
from .._report.results import Results
from .digest import is_installed


def explain(error: BaseException) -> str:
    """Its type, its message, and the user's own line that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if not is_installed(each.filename)]
    own = [each for each in own if (each.filename, each.name) != ("<string>", "__init__")]
    summary = traceback.TracebackException(type(error), error, None)  # str(error) itself may raise.
    text = f"{type(error).__name__}: {summary}".removesuffix(": ")
    if not own and isinstance(error, Error):
        return text  # Its message names the cause, and gpuexp's own line would add nothing.
    last = (own or frames)[-1]
    return f"{text} (in {last.name}, {Path(last.filename).name}, line {last.lineno})"


def attach(error: BaseException, results: Results, saved_in: Path | None, what: str) -> list[str]:
    """Hang the results on an exception that must go on. Returns what to tell the user.

    It may end the process, so results that are in no file are written to a temporary one.
    """
    error.__dict__["results"] = results
    lines = [f"The {what} are this exception's .results."]
    with contextlib.suppress(Exception):  # Nothing may take the place of `error`.
        lines.append(f"They are also in {saved_in or rescue(results)}.")
    error.__dict__.setdefault("__notes__", []).extend(lines)
    return lines


def rescue(results: Results) -> Path:
    """Save results that have nowhere else to go."""
    path = Path(tempfile.gettempdir(), f"gpuexp-{secrets.token_hex(8)}", "results.gpuexp")
    with writing(path):
        path.parent.mkdir(0o700)  # On Windows, mkdtemp never gives up on a read-only folder.
    results.save(path)
    return path
