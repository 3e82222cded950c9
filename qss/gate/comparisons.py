"""The jobs that a failed check may wait for, when it compares its dataset with one that is built from it.

The gate holds those between the two, since it cannot tell when the data has been fixed. So the answers name them.
"""

from typing import NamedTuple

import numpy as np

from qss.model.arrays import Nodes, numbers
from qss.scoring.mesh import Mesh


class Awaited(NamedTuple):
    jobs: Nodes
    """By id: the compared datasets below a cause, and all on the way to them."""
    held: list[int]
    """Those of them that one of the comparing checks holds."""


def awaited_by(mesh: Mesh, cause: int) -> Awaited:
    compared = [{*one.also_reads} for one in mesh.failures.on(cause) if one.check.blocks and one.also_reads]
    if not compared:
        return Awaited(numbers(), [])
    is_above = np.zeros(mesh.graph.size, dtype=bool)
    is_above[mesh.graph.search_upstream([*set.union(*compared) - {cause}]).reached()] = True
    jobs = mesh.catalog.by_id(mesh.graph.search_downstream([cause], among=is_above).reached()[1:])
    excused = set.intersection(*compared)
    return Awaited(jobs, [job for job in jobs.tolist() if job not in excused])
