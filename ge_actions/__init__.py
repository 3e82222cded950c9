"""What runs inside a team's pipeline: the checkpoint action, `profile`, and the client of the gate.

Public is what `__all__` lists here, and in `gates`, `airflow`, `dagster` and `spark`. All else is private.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

import wrapt

from ge_actions.client import ServiceClient
from ge_actions.errors import CannotProfile, DeliveryError, Hold, QualityWarning, Refused, Unreachable
from ge_actions.profiling.sending import profile

if TYPE_CHECKING:
    from ge_actions._gx1 import AtlasValidationAction

__all__ = [
    "AtlasValidationAction",
    "CannotProfile",
    "DeliveryError",
    "Hold",
    "QualityWarning",
    "Refused",
    "ServiceClient",
    "Unreachable",
    "profile",
]


def _action_class() -> Any:
    legacy = importlib.import_module("great_expectations").__version__.startswith("0.")
    return importlib.import_module("ge_actions._gx0" if legacy else "ge_actions._gx1").AtlasValidationAction


def __getattr__(name: str) -> Any:
    if name == "AtlasValidationAction":
        return _action_class()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


# GX 1.x can load a saved checkpoint only once the action's class exists. Importing GX takes seconds,
# which a caller of the gate should not pay, so the class is defined when somebody else imports GX.
wrapt.register_post_import_hook(lambda _: _action_class(), "great_expectations")
