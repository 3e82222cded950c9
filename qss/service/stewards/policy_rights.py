"""What a steward may change in the policy."""

from qss.model.access import Caller
from qss.model.errors import Forbidden
from qss.policy.rules import Domain, Policy
from qss.sources.policy_file import PolicyUpdate

_ADMINS_KEYS = ("datasets", "dbt_folders", "aliases")  # these decide whose a dataset is


def check_policy_update(caller: Caller, update: PolicyUpdate, stored: Policy) -> None:
    if caller.role == "admin":
        return
    if update.defaults is not None:
        raise Forbidden("only an admin changes `defaults`")
    for name, section in update.domains.items():
        caller.require(name, f"the section domains.{name}")
        current = stored.domains.get(stored.spelling(name), Domain())
        for key in _ADMINS_KEYS:
            if getattr(section, key) != getattr(current, key):
                raise Forbidden(f"only an admin changes domains.{name}.{key}; keep it as `qss policy show` has it")
