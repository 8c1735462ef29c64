"""Roles: what a pass does for the frame, so that a technique need not know the pass's name.

A pass produces most roles by what it writes or calls, so a user's pass has them too. The rest are
given with `Frame.with_role`.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..._errors import ArgumentError, check_choice
from ..ir.names import listed
from ..ir.tasks import is_subpass_of, writes_of

if TYPE_CHECKING:
    from .frame import Frame

# By role: the resource that its producers write.
WRITTEN = {"surface": "gbuffer", "depth": "depth", "motion": "motion", "shadow_maps": "shadow_maps"}
WRITTEN["visibility"] = "gbuffer/ids"
# Their producers call the WGSL function of the same name.
CALLED = ("background",)
GIVEN = ("opaque", "lit", "blended", "transmissive")
ROLES = (*WRITTEN, *CALLED, *GIVEN)


def producers(frame: "Frame", role: str) -> tuple[str, ...]:
    """List the passes that produce a role, without those that are named under another of them."""
    check_choice("role", role, ROLES)
    if role in WRITTEN:
        writes = ((task.name, use) for task in frame.tasks for use in writes_of(task))
        found = [name for name, use in writes if use.resource.name == WRITTEN[role]]
    elif role in CALLED:
        found = [name for name in frame.callers(role) if not is_subpass_of(name, "probe")]
    else:
        given = [name for each, name in frame.roles if each == role]
        found = [x for name in frame.pass_names for x in given if is_subpass_of(name, x)]
    names = dict.fromkeys(found)
    return tuple(x for x in names if not any(x != y and is_subpass_of(x, y) for y in names))


def with_role(frame: "Frame", role: str, name: str) -> "Frame":
    check_choice("role", role, GIVEN)
    frame._find(name)
    return replace(frame, roles=frame.roles | {(role, name)})


def handed_over(frame: "Frame", old: str, new: str) -> "Frame":
    """Give the roles of a pass that has been replaced to its replacement."""
    if is_subpass_of(new, old):
        return frame
    return replace(frame, roles=frozenset((x, new if y == old else y) for x, y in frame.roles))


def passes_named(frame: "Frame", name: str) -> tuple[str, ...]:
    """Find what a name stands for: the pass of that name or, with none, the role's producers."""
    is_role = isinstance(name, str) and name in ROLES
    if not is_role or any(is_subpass_of(each, name) for each in frame.pass_names):
        return (name,)
    if found := producers(frame, name):
        return found
    raise ArgumentError(
        f"no pass produces the role {name!r}{why_missing(frame, name)}; the passes are: "
        + listed(frame.pass_names)
    )


def only_pass_named(frame: "Frame", name: str) -> str:
    found = passes_named(frame, name)
    if len(found) > 1:
        raise ArgumentError(f"several passes produce {name!r}, so name one: {listed(found)}")
    return found[0]


def why_missing(frame: "Frame", role: str) -> str:
    """Give a clause that names the technique which took the G-buffer away, if one did."""
    author = frame.claims.get("the pass 'gbuffer'") if role == "surface" else None
    return f", as {author} leaves the frame without a G-buffer" if author else ""
