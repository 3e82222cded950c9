"""What `auto_block` would change in a store from 0.1.0."""

from typing import Literal

import numpy as np

from qss.doctor.wording import MAX_OF_A_KIND, some
from qss.documents.reports import Finding
from qss.model.arrays import Flags
from qss.model.words import count
from qss.scoring.mesh import Mesh


def auto_block_is_off(mesh: Mesh, with_it: Mesh) -> Finding:
    """The finding that says what `auto_block` would block, for a store from 0.1.0 whose policy does not set it."""
    causes = sorted(_ids(with_it, with_it.failures.blocking) - _ids(mesh, mesh.failures.blocking))
    blocked = sorted(
        _ids(with_it, with_it.propagation.received.blocked) - _ids(mesh, mesh.propagation.received.blocked)
    )
    change = f"{count(len(blocked), 'more dataset')} would be blocked now" if blocked else "nothing would change now"
    message = (
        "this store is from 0.1.0, so a failed dbt test or build blocks only if it is gating, and so does a GX "
        f"expectation. With `auto_block: true` under `defaults`, {change}"
        + (f", by failures on {some(causes)}" if causes else "")
    )
    level: Literal["warning", "note"] = "warning" if blocked or causes else "note"
    return Finding(code="auto_block_off", level=level, message=message, datasets=blocked[:MAX_OF_A_KIND])


def _ids(mesh: Mesh, chosen: Flags) -> set[str]:
    return set(mesh.catalog.ids(np.flatnonzero(chosen & mesh.listed)))
