"""What the viewport needs to know of the notebook that it runs in, if there is one."""

from collections.abc import Callable, Mapping

from IPython import get_ipython


def namespace() -> Mapping[str, object]:
    return getattr(get_ipython(), "user_ns", {})


def cells_run() -> int:
    return getattr(get_ipython(), "execution_count", 0)


def after_each_cell(action: Callable[[], object]) -> Callable[[], None]:
    """Returns what ends it."""
    if not (shell := get_ipython()):
        return lambda: None

    def ran(_: object) -> None:
        action()

    shell.events.register("post_run_cell", ran)
    return lambda: shell.events.unregister("post_run_cell", ran)


def label_of(filename: str) -> str:
    """Such as "Cell In[3]", for the file that stands for a cell."""
    # IPython 7, which Colab has, does not know which file is which cell's.
    name_of = getattr(getattr(get_ipython(), "compile", None), "format_code_name", None)
    return " ".join((name_of and name_of(filename)) or ("File", filename))


def current_cell() -> str | None:
    """The running cell's id, where the front end gives one."""
    kernel = getattr(get_ipython(), "kernel", None)
    cell = kernel.get_parent().get("metadata", {}).get("cellId") if kernel else None
    return str(cell) if cell else None
