"""Names, listed in a sentence."""

from collections.abc import Iterable, Sequence

from qss.model.limits import MAX_CAUSES
from qss.model.words import listed
from qss.scoring.mesh import Mesh


def quoted(columns: Iterable[str]) -> str:
    return listed([f"`{column}`" for column in sorted(columns)])


def named(mesh: Mesh, nodes: Sequence[int]) -> str:
    return listed(mesh.catalog.ids(nodes[: MAX_CAUSES + 1]), len(nodes))
