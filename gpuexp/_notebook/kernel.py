"""What the viewport needs to know of the notebook that it runs in, if there is one."""

from collections.abc import Mapping

from IPython import get_ipython


def namespace() -> Mapping[str, object]:
    return getattr(get_ipython(), "user_ns", {})


def cells_run() -> int:
    return getattr(get_ipython(), "execution_count", 0)


def current_cell() -> str | None:
    """The running cell's id, where the front end gives one."""
    kernel = getattr(get_ipython(), "kernel", None)
    cell = kernel.get_parent().get("metadata", {}).get("cellId") if kernel else None
    return str(cell) if cell else None
