"""A new process starts from the saved mesh. Whatever is wrong with that costs a build, and changes no answer."""

import pickle
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
import zstandard
from sqlalchemy import delete, insert, select, update

from qss.documents import operations as op
from qss.service import core
from qss.service.mesh import saving
from qss.service.mesh.snapshots import build_snapshot
from qss.store import tables
from qss.store.mesh import changes, policies, saved_mesh
from qss.store.outcomes import scores
from tests.events import job
from tests.world import new_process

SAVED = tables.saved_mesh


@pytest.fixture
def saved(example, monkeypatch):
    """The example, with its mesh saved in several parts."""
    monkeypatch.setattr(saving, "SMALLEST", 0)
    monkeypatch.setattr(saving, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(saving, "_PART_BYTES", 500)
    example.result("risk.exposure", "ppF")
    example.score()
    assert len(parts(example)) > 2
    return example


@pytest.fixture
def builds(saved, monkeypatch):
    """Gets an item whenever a process builds its mesh from the rows."""
    made = []
    monkeypatch.setattr(core, "build_snapshot", lambda *given: made.append(given) or build_snapshot(*given))
    return made


def freshly_built(world):
    process = new_process(world)
    with process.service.store.read() as db:
        process.service.shared.snapshot = build_snapshot(db, policies.current(db), process.service.clock())
    return process


def answers(world):
    listed = world.listed()
    return listed, world.lineage(), world.gate(*listed).reasons


def parts(world):
    with world.service.store.read() as db:
        return [*saved_mesh.parts(db, saving._format() + policies.current(db).digest)]


def write(world, statement):
    with world.service.store.write() as db:
        db.execute(statement)


def overwrite(world, content):
    with world.service.store.write() as db:
        db.execute(delete(SAVED))
        saving.save(db, policies.current(db), 0, memoryview(content))


def work_goes_on(world):
    """One hold ends and another begins, with a new table below it."""
    world.result("risk.exposure", "ppP")
    world.result("aml.screening", "ppppF")
    world.edges("aml.screening > audit.trail")


def stored(world):
    with world.service.store.read() as db:
        return {name: score.trust_score for name, score in scores.stored(db).items()}


def assert_only_a_slow_start(world, builds):
    process, fresh = new_process(world), freshly_built(world)
    assert answers(process) == answers(fresh)
    assert len(builds) == 1
    process.score()
    assert stored(world) == fresh.trust()
    assert answers(new_process(world)) == answers(fresh)
    assert len(builds) == 1, "the scoring run did not replace the saved mesh"


def test_a_new_process_starts_from_the_saved_mesh_and_the_later_changes(saved, builds):
    before = parts(saved)
    work_goes_on(saved)
    saved.call(op.OVERRIDE, id="aml.screening", duration="1h", reason="known")
    assert parts(saved) == before
    saved.wait("2h")

    process = new_process(saved)
    assert process.held("risk.exposure", "audit.trail") == {"audit.trail"}
    assert answers(process) == answers(freshly_built(saved))
    process.score()
    assert stored(saved) == freshly_built(saved).trust()
    assert not builds


def test_evidence_goes_on_ageing_in_a_saved_mesh(saved, builds):
    assert not any(row.stale for row in saved.listed().values())
    saved.wait("40d")
    assert new_process(saved).listed()["sales.orders"].stale
    assert answers(new_process(saved)) == answers(freshly_built(saved))
    assert not builds


def test_a_new_process_puts_right_a_score_that_was_stored_after_the_mesh_was_saved(saved, builds, monkeypatch):
    """The score falls and rises again, so the new process's mesh shows no change."""
    monkeypatch.setattr(saving, "SECONDS_BETWEEN", 3_600)
    saved.result("sales.orders", "ffff")
    changed = saved.score().changed
    saved.result("sales.orders", "pppp")
    assert new_process(saved).score().changed == changed > 0
    assert stored(saved) == freshly_built(saved).trust()
    assert not builds


def flipped_in_the_middle(content):
    at = len(content) // 2
    return content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :]


def renamed_in_place(content):
    """It still reads as a mesh, so only the checksum can tell."""
    records = zstandard.ZstdDecompressor().stream_reader(content).read()
    assert b"sales.orders" in records
    other = zstandard.ZstdCompressor(write_checksum=True).compress(records.replace(b"sales.orders", b"sales.ordert"))
    return other[:-4] + content[-4:]


DAMAGE = {
    "a flipped byte": flipped_in_the_middle,
    "a changed name": renamed_in_place,
    "truncated": lambda content: content[:-20],
}
LOSSES = {"missing": delete(SAVED), "a part missing": delete(SAVED).where(SAVED.c.part == 1)}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_mesh_is_only_a_slow_start(saved, builds, damage):
    overwrite(saved, DAMAGE[damage](b"".join(parts(saved))))
    work_goes_on(saved)
    assert_only_a_slow_start(saved, builds)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_mesh_is_only_a_slow_start(saved, builds, loss):
    write(saved, LOSSES[loss])
    work_goes_on(saved)
    assert_only_a_slow_start(saved, builds)


def test_a_mesh_from_another_version_is_only_a_slow_start(saved, builds):
    write(saved, update(SAVED).values(format="another"))
    work_goes_on(saved)
    assert_only_a_slow_start(saved, builds)


def test_a_mesh_that_is_too_stale_to_catch_up_is_only_a_slow_start(saved, builds, monkeypatch):
    monkeypatch.setattr("qss.service.mesh.snapshots._FEW_CHANGES", 3)
    saved.edges("risk.exposure > b.t1 > b.t2 > b.t3 > b.t4")
    assert_only_a_slow_start(saved, builds)


def test_a_mesh_from_a_clock_that_is_ahead_is_only_a_slow_start(saved, builds):
    now = saved.now
    saved.wait("40d")
    saved.score()
    saved.now = now
    saved.result("aml.screening", "ppppF")
    assert_only_a_slow_start(saved, builds)


CUT = "ignore_edges: [{upstream: risk.exposure, downstream: aml.screening}]"


def test_a_new_policy_comes_with_its_mesh(saved, builds):
    running = freshly_built(saved)
    saved.policy(f"defaults: {{{CUT}}}")
    saved.edges("risk.exposure > audit.trail")
    running.now = saved.now
    for process in (running, new_process(saved)):
        assert process.held("aml.screening", "audit.trail") == {"audit.trail"}
        assert answers(process) == answers(freshly_built(saved))
    assert not builds


@pytest.mark.parametrize("rule", ["partition_window: 90d", "built_within: {'risk.*': 1h}"])
def test_a_policy_that_makes_more_of_the_past_count_is_a_slow_start(saved, builds, rule):
    saved.policy(f"defaults: {{{CUT}, {rule}}}")
    builds.clear()
    assert_only_a_slow_start(saved, builds)


@pytest.mark.parametrize("revisions_kept", [0, 1], ids=["all but the last", "its start"])
def test_a_mesh_whose_log_of_changes_is_forgotten_is_only_a_slow_start(saved, builds, monkeypatch, revisions_kept):
    before = parts(saved)
    saved.edges("risk.exposure > audit.trail")
    saved.edges("sales.orders > sales.totals")
    monkeypatch.setattr(changes, "REVISIONS_KEPT", revisions_kept)
    with saved.service.store.write() as db:
        changes.forget_old(db, db.scalar(select(tables.state.c.revision)))
    assert parts(saved) == before
    assert_only_a_slow_start(saved, builds)
    assert new_process(saved).holds("audit.trail")


def backup(world):
    """Without the audit log, whose rows cannot be deleted."""
    others = (table for table in tables.metadata.sorted_tables if table is not tables.audit)
    with world.service.store.read() as db:
        return {table: db.execute(select(table)).mappings().all() for table in others}


def restore(world, rows):
    with world.service.store.write() as db:
        for table, some in rows.items():
            db.execute(delete(table))
            if some:
                db.execute(insert(table), [*map(dict, some)])


def restore_and_write_differently(world):
    """Both futures come to the same revision. Returns the mesh that was saved in the lost one."""
    rows = backup(world)
    world.edges("sales.orders > lost.table")
    world.result("risk.exposure", "ppP")
    world.score()
    lost, revision = b"".join(parts(world)), world.service.snapshot().revisions.revision
    restore(world, rows)
    writer = new_process(world)
    writer.edges("risk.exposure > audit.trail")
    writer.result("sales.orders", "pppf")
    assert freshly_built(writer).service.snapshot().revisions.revision == revision
    world.now = writer.now
    return lost


def test_a_restored_store_starts_from_the_mesh_in_its_backup(saved, builds):
    restore_and_write_differently(saved)
    for process in (new_process(saved), saved):  # the second has run throughout
        assert process.holds("audit.trail")
        assert answers(process) == answers(freshly_built(saved))
        process.score()
        assert stored(saved) == freshly_built(saved).trust()
    assert not builds


def test_a_mesh_from_the_future_that_a_restore_undid_is_only_a_slow_start(saved, builds):
    overwrite(saved, restore_and_write_differently(saved))
    assert_only_a_slow_start(saved, builds)


@pytest.mark.parametrize(
    "name",
    [
        "collections.OrderedDict",
        "qss.store.database.Store",
        "qss.model.arrays.numbers",
        "qss.service.mesh.saving.Path",
        "qss.service.mesh.saving._Writer",
        "numpy.ndarray",
    ],
    ids=["another package's", "not a record", "a function", "only imported there", "private", "an array of anything"],
)
def test_a_mesh_that_names_a_class_outside_the_allowed_ones_is_refused(saved, builds, caplog, name):
    """The mesh itself is sound: the name comes before it, and is thrown away."""
    module, _, attribute = name.rpartition(".")
    mention = pickle.GLOBAL + f"{module}\n{attribute}\n".encode() + pickle.POP
    records = zstandard.ZstdDecompressor().stream_reader(b"".join(parts(saved))).read()
    overwrite(saved, zstandard.compress(mention + records))
    assert_only_a_slow_start(saved, builds)
    assert f"it names {name}" in caplog.text


def test_a_mesh_that_cannot_catch_up_is_only_a_slow_start(saved, builds):
    snapshot = saved.service.snapshot()
    overwrite(saved, saving.packed(saving.Saved(replace(snapshot, history=None))))
    work_goes_on(saved)
    assert_only_a_slow_start(saved, builds)


def test_a_run_with_nothing_new_still_replaces_the_mesh_of_another_version(saved, builds):
    saved.score()
    with saved.service.store.write(locking=False) as db:
        db.execute(update(SAVED).values(format="another"))
    assert_only_a_slow_start(saved, builds)


def test_a_clock_that_is_a_little_behind_costs_nothing(saved, builds):
    saved.now -= timedelta(seconds=2)
    assert answers(saved) == answers(new_process(saved))
    assert not builds


def test_a_restore_is_noticed_though_only_results_differ(saved):
    rows = backup(saved)
    saved.result("sales.orders", "pppp")
    assert not saved.holds("sales.orders")
    restore(saved, rows)
    (writer := new_process(saved)).result("fx.rates", "F")
    saved.now = writer.now
    assert saved.holds("fx.rates")


def test_a_mesh_can_be_updated_while_it_is_being_saved(saved, builds, monkeypatch):
    saved.ingest(job("b.x", "a.t:c>d"))
    write, edits = saving._Writer.reducer_override, iter(range(1, 30))

    def meanwhile(writer, value):
        if isinstance(value, np.ndarray) and (number := next(edits, None)):
            saved.ingest(job(f"b.new{number}", *(f"a.t:c{n}>d{n}" for n in range(number))))
            saved.service.snapshot()
        return write(writer, value)

    monkeypatch.setattr(saving._Writer, "reducer_override", meanwhile)
    overwrite(saved, saving.packed(saving.Saved(saved.service.snapshot())))
    assert answers(new_process(saved)) == answers(freshly_built(saved))
    assert not builds


def test_what_edits_leave_behind_is_dropped_by_a_scoring_run(saved, builds, monkeypatch):
    monkeypatch.setattr("qss.service.mesh.snapshots._FEW_BYTES", 1_000)
    only_reads, sizes = new_process(saved), []
    for number in range(30):
        saved.ingest(job("b.t", *(f"a.t:c{n}>d{n}" for n in range(50 + number % 2)), at=-9 + number / 100))
        saved.score()
        only_reads.now = saved.now
        sizes.append(only_reads.service.snapshot().mesh.structure.appended_bytes)
    assert max(sizes) < 30 * 50 * 8
    assert not builds
