"""Names, listed in a sentence."""

from collections.abc import Iterable, Sequence

from qss.model.limits import MAX_CAUSES
from qss.scoring.mesh import Mesh


def listed(names: Sequence[str], total: int = 0) -> str:
    """`a, b and c`, or `a, b and 7 more`. With the `total`, only the first few need be given."""
    if (more := max(total, len(names)) - MAX_CAUSES) > 1:
        return f"{', '.join(names[:MAX_CAUSES])} and {more:,} more"
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def quoted(columns: Iterable[str]) -> str:
    return listed([f"`{column}`" for column in sorted(columns)])


def named(mesh: Mesh, nodes: Sequence[int]) -> str:
    return listed(mesh.catalog.ids(nodes[: MAX_CAUSES + 1]), len(nodes))
