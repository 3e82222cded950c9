"""What a caller who is not an admin may write."""

from qss.formats.policy_file import PolicyUpdate
from qss.model.access import Caller
from qss.model.errors import Forbidden
from qss.model.policy import Domain, Policy
from qss.model.records import Dataset, Records
from qss.scoring.catalog import NO_DOMAIN, Catalog
from qss.service.core import Service
from qss.service.lineage import PLAIN
from qss.store import lineage, results

_ADMINS_KEYS = ("datasets", "aliases")  # both decide whose a dataset is


def check_records(service: Service, records: Records) -> None:
    """A producer writes its own domains' results, and lineage into its own datasets."""
    caller = service.caller
    if caller.role == "admin":
        return
    if records.entities or records.datasets or records.jobs:
        raise Forbidden("only an admin can load a catalog's entities")
    reported = {result.dataset for result in records.results}
    linked = {name for edge in records.edges for name in edge}
    with service.reading() as (db, snapshot):
        before = after = snapshot.mesh.catalog
        if linked or not reported <= before.node_of.keys():
            # Whose a new name is shows only once it has been matched, so match it as if it were stored.
            datasets = [*lineage.all_datasets(db), *(Dataset(PLAIN, name) for name in linked)]
            after = Catalog(datasets, {*results.names_changed_since(db), *reported}, snapshot.mesh.policy)
    for name in sorted(reported | {edge.downstream for edge in records.edges}):
        after.require_owner(caller, after.node_of[name])
    if linked:
        _check_nothing_is_taken(caller, before, after)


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


def _check_nothing_is_taken(caller: Caller, before: Catalog, after: Catalog) -> None:
    """A new name in lineage can draw another domain's results away from their dataset, failures and all."""
    for entry in before.entries:
        if not caller.acts_for(entry.domain) and (entry.in_lineage or entry.domain != NO_DOMAIN):
            nodes = {after.node_of[name] for name in entry.names}
            if len(nodes) > 1 or after[min(nodes)].domain != entry.domain:
                raise Forbidden(f"a name in this lineage would be taken for {entry.id}, of {entry.domain}; use that id")
