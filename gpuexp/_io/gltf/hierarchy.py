"""The shape of a glTF file's node tree, checked before anything is built from it."""

from ... import _limits as limits
from ..assets import check_limit
from .entry import Entry


class Hierarchy:
    def __init__(self, top: Entry) -> None:
        self.nodes = top.children("nodes")
        self._children = [node.indices("children", "nodes") for node in self.nodes]
        self.parents: dict[int, int] = {}
        for parent, children in enumerate(self._children):
            for child in children:
                if self.parents.setdefault(child, parent) != parent:
                    raise self.nodes[child].error(
                        f"is a child of both node {self.parents[child]} and node {parent}, "
                        "but nodes must form trees, with no cycle or shared branch"
                    )
        self.roots = [index for index in range(len(self.nodes)) if index not in self.parents]
        unreached, level, depth = set(range(len(self.nodes))), set(self.roots), 0
        while level:
            unreached -= level
            level = {child for index in level for child in self._children[index]}
            depth += 1
        if unreached:
            raise self.nodes[min(unreached)].error("is in a cycle of nodes, or below one")
        check_limit(top.path, "levels of nodes", depth, limits.MAX_NODE_DEPTH)

    def below(self, roots: list[int]) -> list[int]:
        """Those nodes and their descendants, each once, in depth-first order."""
        found: dict[int, None] = {}
        pending = roots[::-1]
        while pending:
            if (index := pending.pop()) not in found:
                found[index] = None
                pending += self._children[index][::-1]
        return list(found)

    def above(self, index: int) -> list[int]:
        """A node and its ancestors."""
        line = [index]
        while line[-1] in self.parents:
            line.append(self.parents[line[-1]])
        return line
