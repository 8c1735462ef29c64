"""Sphinx's configuration. `make docs` builds the site."""

import inspect
import re
import textwrap

project = html_title = "gpuexp"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
html_copy_source = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]
myst_heading_anchors = 3
smartquotes_action = "D"  # Quotes stay straight, as docstrings use them for strings.
default_role = "code"
highlight_language = "python"

autodoc_default_options = {"members": True, "inherited-members": True}
autodoc_typehints = "none"
add_module_names = False
toc_object_entries_show_parents = "hide"
napoleon_use_ivar = True
napoleon_attr_annotations = False

HIDDEN_COLON = "\N{RATIO}"

# Users get these objects from gpuexp, and never call their constructors.
NOT_MADE_BY_USERS = {
    "Frame",
    "FrameContext",
    "Results",
    "SceneTables",
    "Shape",
    "Technique",
    "View",
}


def add_navigation(app, page, source):
    """Make the sidebar from the index's sections and links, so that the index is plain Markdown."""
    if page == "index":
        for caption, text in re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", source[0], re.M):
            pages = "\n".join(re.findall(r"\]\((.+?)\.md\)", text))
            source[0] += f"\n```{{toctree}}\n:caption: {caption}\n:hidden:\n\n{pages}\n```\n"


def link_names(app, page, source):
    """Link each `gx.name` in prose to its entry in the API reference."""
    parts = re.split(r"(^```.*?^```)", source[0], flags=re.S | re.M)
    name = r"(?<!\[)`(gx\.([\w.]+)[^`<]*)`"
    parts[::2] = [re.sub(name, r"{py:obj}`\1 <gpuexp.\2>`", prose) for prose in parts[::2]]
    source[0] = "".join(parts)


def mark_example_as_code(app, what, name, value, options, lines):
    """An example is plain Python, so that it can be pasted. It is the docstring's last section."""
    if "Example:" in lines:
        start = lines.index("Example:") + 1
        code = textwrap.indent("\n".join(lines[start:]), "    ").splitlines()
        lines[start:] = ["    ::", "", *code, ""]


def hide_colons(app, what, name, value, options, lines):
    """Napoleon would take what stands before a colon for a type, which annotations give here."""
    for index, line in enumerate(lines):
        if (what == "property" and index == 0) or (index and lines[index - 1] == "Returns:"):
            lines[index] = line.replace(":", HIDDEN_COLON)


def restore_colons(app, what, name, value, options, lines):
    lines[:] = [line.replace(HIDDEN_COLON, ":") for line in lines]


def hide_constructor(app, what, name, value, options, signature, returns):
    return ("", None) if name.rpartition(".")[2] in NOT_MADE_BY_USERS else None


def skip_foreign_members(app, what, name, value, skip, options):
    """Leave out what a class inherits from pygfx or from Python."""
    function = getattr(value, "fget", None) or getattr(value, "func", value)
    module = inspect.getmodule(function)
    return skip or not (module and module.__name__.startswith("gpuexp"))


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("source-read", link_names)
    app.connect("autodoc-process-docstring", mark_example_as_code, priority=400)  # before napoleon
    app.connect("autodoc-process-docstring", hide_colons, priority=400)
    app.connect("autodoc-process-docstring", restore_colons, priority=600)
    app.connect("autodoc-process-signature", hide_constructor)
    app.connect("autodoc-skip-member", skip_foreign_members)
