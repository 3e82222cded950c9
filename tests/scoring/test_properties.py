"""Seeded random meshes, against a plain NetworkX reading of docs/reference/scoring.md."""

import itertools
import shutil
from dataclasses import dataclass

import networkx as nx
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from sqlalchemy import update

from qss.documents import operations as op
from qss.service.mesh.name_index import NameIndex
from qss.store import tables
from qss.store.database import Store
from qss.store.mesh.changes import next_structure
from tests.events import event, linked
from tests.world import World, checks, hours

# Shrinking a case that needs a store of its own takes minutes.
seeded = settings(
    derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
)

NAMES = [f"{domain}.t{number}" for domain in "abc" for number in range(3)]
names = st.sampled_from(NAMES)


@dataclass
class Case:
    edges: list[tuple[str, str]]
    outcomes: dict[str, str]
    decay: float
    max_hops: int
    blend: bool
    opted_out: bool

    def load(self, world):
        world.policy(
            f"defaults: {{decay: {self.decay}, max_hops: {self.max_hops}}}\n"
            f"domains: {{b: {{model: {'blend' if self.blend else 'product'}}}, c: {{scoring: {not self.opted_out}}}}}"
        )
        world.edges(*(" > ".join(edge) for edge in self.edges))
        world.ingest(
            [{"dataset": name, "checks": checks(text), "time": hours(0)} for name, text in self.outcomes.items()]
        )
        return world

    @property
    def graph(self):
        graph = nx.DiGraph(self.edges)
        graph.add_nodes_from(self.outcomes)
        return graph

    def hidden(self, name):
        return self.opted_out and name.startswith("c.")

    def own(self, name, forgiven=()):
        text = "" if self.hidden(name) else self.outcomes.get(name, "").replace("s", "")
        if text and name in forgiven:
            return 100
        return None if not text else 0 if "F" in text else 100 * text.lower().count("p") / len(text)

    def judge(self, name, consumer=None, forgiven=()):
        """Upstream score, trust, and whether it is blocked."""
        hops = nx.single_source_shortest_path_length(self.graph.reverse(), name, cutoff=self.max_hops)
        owns = {other: self.own(other, forgiven) for other in hops}
        risks = [self.decay ** hops[a] * (1 - own / 100) for a, own in owns.items() if a != name and own is not None]
        upstream, own = 100 * (1 - max(risks)) if risks else None, owns[name]
        blocked = any(
            "F" in self.outcomes.get(a, "") and not self.hidden(a) and a not in forgiven
            for a in {name, *nx.ancestors(self.graph, name)}
        )
        if own is None or upstream is None:
            return upstream, upstream if own is None else own, blocked
        blend = self.blend and (consumer or name).startswith("b.")
        return upstream, 0.7 * own + 0.3 * upstream if blend else own * upstream / 100, blocked

    def holds(self, name, consumer=None, forgiven=()):
        _, trust, blocked = self.judge(name, consumer, forgiven)
        return blocked or (trust is not None and round(trust, 2) < 60)


cases = st.builds(
    Case,
    edges=st.lists(st.tuples(names, names), min_size=1, max_size=18),
    outcomes=st.dictionaries(names, st.text("pppppppPffesF", max_size=6)),
    decay=st.sampled_from([0.8, 0.5, 1]),
    max_hops=st.sampled_from([1, 2, 3, 10]),
    blend=st.booleans(),
    opted_out=st.booleans(),
)


@pytest.fixture
def new_world(tmp_path):
    worlds, numbers = [], itertools.count()
    empty = Store(f"sqlite:///{tmp_path}/empty.db")
    empty.migrate()
    empty.close()

    def make():
        while len(worlds) > 1:
            worlds.pop(0).service.store.close()
        worlds.append(World(f"sqlite:///{shutil.copy(empty.location, tmp_path / f'{next(numbers)}.db')}"))
        return worlds[-1]

    yield make
    for world in worlds:
        world.service.store.close()


def close(score):
    return None if score is None else pytest.approx(score, abs=0.00501)


@seeded
@given(case=cases)
def test_the_whole_mesh_pass_the_explanation_and_the_gate_agree_with_the_reference(new_world, case):
    world = case.load(new_world())
    listed = world.listed()
    assert set(listed) == set(case.graph)
    for name, row in listed.items():
        upstream, trust, blocked = case.judge(name)
        answer, document = world.gate(name), world.show(name, risks=99)
        assert (answer.decision == "hold", answer.datasets[0].trust_score) == (case.holds(name), close(trust))
        if case.hidden(name):
            assert (row.status, row.trust_score) == ("unavailable", None)
            continue
        assert (row.upstream_score, row.trust_score, document.blocked) == (close(upstream), close(trust), blocked)
        assert (document.trust_score, row.status == "critical") == (row.trust_score, answer.decision == "hold")
        if trust is not None:
            assert sum(loss.points for loss in document.losses) == pytest.approx(100 - row.trust_score, abs=1e-6)
        risks = [case.decay**risk.hops * (1 - case.own(risk.dataset) / 100) for risk in document.upstream_risks]
        assert 100 * (1 - (risks or [0])[0]) == pytest.approx(100 if upstream is None else upstream)
        mesh = world.service.snapshot().mesh
        top = mesh.top_risk(mesh.find(name))
        worst = [
            risk.dataset for risk, size in zip(document.upstream_risks, risks, strict=True) if size > risks[0] - 1e-12
        ]
        assert (top is None and not worst) or mesh.catalog[top].id in worst
        for risk in document.upstream_risks:
            assert nx.is_path(case.graph, risk.path)
            assert len(risk.path) - 1 == risk.hops == nx.shortest_path_length(case.graph, risk.dataset, name)


@seeded
@given(case=cases)
def test_inputs_of_holds_for_all_but_the_jobs_own_failures(new_world, case):
    world, graph = case.load(new_world()), case.graph
    for name in graph:
        held = {parent for parent in graph.predecessors(name) if case.holds(parent, name, {name})}
        assert {reason.dataset for reason in world.gate(inputs_of=name).reasons} == held


@seeded
@given(case=cases, victim=names, failure=st.sampled_from("feF"))
def test_a_new_failure_never_raises_a_score_under_product(new_world, case, victim, failure):
    case.blend = False
    world = case.load(new_world())
    before = world.trust()
    world.result(victim, failure, suite="another")
    after = world.trust()
    assert all(after[name] <= score for name, score in before.items() if score is not None)


@seeded
@given(case=cases, own_score=st.sampled_from([None, 0, 50]), chance=st.randoms())
def test_what_if_foretells_what_the_failure_does(new_world, case, own_score, chance):
    victim = chance.choice(sorted(case.graph))
    case.outcomes[victim] = "p"
    world = case.load(new_world())
    foretold = world.call(op.IMPACT, id=victim, own_score=own_score).items
    world.result(victim, {None: "F", 0: "f", 50: "pf"}[own_score])
    near = nx.single_source_shortest_path_length(
        case.graph, victim, None if own_score is None else case.max_hops + 1
    ).keys() - {victim}
    rows = [
        (row.dataset, row.trust_score, row.status, world.holds(inputs_of=row.dataset)) for row in map(world.show, near)
    ]
    hit = {row for row in rows if (row[2] in ("critical", "degraded") or row[3]) and not case.hidden(victim)}
    assert {(one.dataset, one.trust_score, one.status, one.held) for one in foretold} == hit


results = st.fixed_dictionaries(
    {
        "dataset": st.sampled_from(["a.t0", "a.t0", "a.t0", "A.T0", "t0", "b.t1"]),
        "checks": st.text("ppfFes.", max_size=3).map(checks),
        "time": st.sampled_from([-1, -2, -3, -4, -5, -24 * 20, -24 * 45]).map(hours),
        "partition": st.sampled_from([None, None, None, "mon", "tue"]),
        "partial": st.sampled_from([False, False, True]),
    }
)
batches = st.fixed_dictionaries({"run": st.sampled_from([None, "r1", "r2"]), "batch": st.sampled_from([None, "x"])})
documents = st.one_of(
    results,
    st.builds(lambda result, batch: result | batch | {"dataset": "a.t0"}, results, batches),
    st.fixed_dictionaries({"upstream": st.sampled_from(["a.t0", "b.t0"]), "downstream": st.just("b.t1")}),
)


@settings(seeded, max_examples=150)
@given(documents=st.lists(documents, min_size=2, max_size=12), chance=st.randoms())
def test_neither_order_nor_repeats_nor_the_stores_shortcuts_change_anything(new_world, documents, chance):
    at_once, one_by_one = new_world(), new_world()
    at_once.ingest(documents)
    with at_once.service.store.write() as db:  # this one reads its whole past
        db.execute(update(tables.results).values(needed=True))
        next_structure(db)

    arrivals = documents + chance.choices(documents, k=3)
    chance.shuffle(arrivals)
    for document in arrivals:
        one_by_one.ingest(document)
        one_by_one.listed()  # this one updates its mesh step by step

    assert one_by_one.listed() == at_once.listed()
    for name in at_once.listed():
        assert one_by_one.show(name) == at_once.show(name)
    assert one_by_one.call(op.DOCTOR).findings == at_once.call(op.DOCTOR).findings


@seeded
@given(case=cases)
def test_incidents_group_under_a_failing_ancestor_and_pushed_holds_are_the_gates(new_world, case):
    world, graph = case.load(new_world()), case.graph
    world.policy("domains: {a: {notify: {webhook: '${UNSET}', events: hold}}}")
    failing = {name for name in graph if (case.own(name) or 0) < 100 and case.own(name) is not None}
    groups = world.incidents()
    assert sorted(name for root, echoes in groups.items() for name in (root, *echoes)) == sorted(failing)
    for incident in world.call(op.INCIDENTS).items:
        near = nx.single_source_shortest_path_length(graph.reverse(), incident.dataset, cutoff=case.max_hops)
        assert failing & near.keys() <= {incident.dataset, *incident.echoes}
        assert set(incident.echoes) <= nx.descendants(graph, incident.dataset)
        limit = None if incident.blocking else case.max_hops
        assert incident.reach == len(nx.single_source_shortest_path_length(graph, incident.dataset, limit)) - 1

    pushed = {hold.datasets[0] for hold in world.call(op.HOLDS).items}
    assert pushed == {name for name in graph if name.startswith("a.") and world.holds(inputs_of=name)}


spellings = st.sampled_from(["a.t", "A.T", "t", "x.a.t", "a.t@c", "s3://b/p", "b.u", "u", "old.u_v1", "nick"])


@seeded
@given(links=st.lists(st.tuples(spellings, spellings, st.sampled_from("ser")), max_size=6), asked=spellings)
def test_the_catalog_around_a_name_says_of_it_what_the_whole_one_does(new_world, links, asked):
    def said(catalog):
        return sorted(
            (catalog[node].id, sorted(catalog[node].names), catalog[node].domain) for node in catalog.fits(asked)
        )

    world = new_world()
    world.policy("defaults: {aliases: {b.u: [nick]}, rewrite: [{match: 'old.*_v1', to: 'b.*'}]}")
    for one, other, kind in links:
        before = world.service.snapshot()
        if kind == "s":
            world.ingest(event([], [linked(one, other)], job=one))
        elif kind == "e":
            world.edges(f"{one} > {other}")
        else:
            world.result(one, "p")
            world.ingest({"kind": "DataContract", "id": one, "domain": "promised", "name": other})
        with world.service.store.write() as db:
            name_index = NameIndex(before.mesh.catalog, before.revisions.revision)
            name_index.learn(db)
            assert said(name_index.catalog(db, [asked])) == said(world.service.snapshot().mesh.catalog)
