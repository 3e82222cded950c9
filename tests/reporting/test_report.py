from datetime import timedelta

import pytest
from pydantic import ValidationError

from qss.documents import operations as op
from qss.documents.period import PeriodReport
from qss.model.errors import InvalidInput, NotFound
from qss.reporting.markdown import markdown
from tests.reporting.timelines import ask, decide, report, result, text
from tests.world import hours, new_process, qss, qss_json


def caveats(world, hour, **query):
    return [one.code for one in report(world, hour, **query).caveats]


def test_an_empty_store_has_no_figures_that_could_look_good(world):
    assert text(world, 0).endswith("> There is no dataset to score, so nothing was checked.")


def test_the_report_says_what_the_store_cannot_know(world):
    world.edges("a.t > b.t")
    assert caveats(world, 0) == ["not_checked", "not_scored", "no_holds"]
    result(world, 1, "a.t", "F")
    ask(world, 1, inputs_of="b.t")
    assert caveats(world, 2) == ["young_store"]
    result(world, 3, "b.t", "p")
    assert caveats(world, 3, since="2h") == []
    assert "No result came in this period for 1 of the 2 datasets" in text(world, 3, since="1h")
    world.result("b.t", "f", time=hours(3.01))
    assert "Incidents are missing for 1 dataset" in text(world, 4, since="3h")
    assert caveats(world, 4, since="3h", domain="a") == []
    world.score()
    assert "as of the last scoring run" in text(world, 100)


def test_any_process_knows_how_far_history_was_pruned_and_thinned(world):
    world.service.retention, world.service.thin_after = timedelta(days=20), timedelta(days=10)
    result(world, 0, "a.t", "F")
    ask(world, 0, "a.t")
    result(world, 24 * 30, "a.t", "F")
    other = new_process(world)
    found = [caveats(other, 24 * 30, since=since) for since in ("7d", "15d", "25d")]
    assert found == [[], ["thinned"], ["pruned", "thinned"]]


def test_an_opted_out_domain_shows_no_scores_anywhere(example):
    example.score()
    result(example, 30, "risk.exposure", "fff")
    example.policy("domains: {risk: {scoring: false}}")
    own, whole = report(example, 31, since="1d", domain="risk"), report(example, 31, since="1d")
    assert (own.coverage, own.trust, own.flapping, own.never_passed) == (None,) * 4
    assert "has opted out" in markdown(own)
    assert "risk" not in {one.domain for one in (*whole.trust.falling.items, *whole.never_passed.items)}
    assert whole.coverage.datasets == 3


def test_an_unknown_domain_is_an_error_with_the_nearest_name(example):
    with pytest.raises(NotFound, match=r"no domain is called 'rsik'.*risk"):
        report(example, 1, domain="rsik")


def test_names_and_reasons_stay_text(world):
    name = "a.`x`\n# [y](http://z) <b>"
    result(world, 0, name, [{"name": "*c*\x1b[2J", "status": "failed", "gating": True}])
    ask(world, 1, name)
    world.call(op.OVERRIDE, id=name, reason="<img src=x>\n# fine")
    world.score()
    said = text(world, 2)
    assert "- `*c* [2J` on `` a.`x` # [y](http://z) <b> ``: failed" in said
    assert r"Reason: \<img src=x\> \# fine" in said


@pytest.mark.parametrize(
    ("since", "words"),
    [
        ("7", "is not a duration"),
        ("0d", "at least a minute"),
        ("999w", "at most 10 years"),
        ("2999-01-01", "2999-01-01 00:00 UTC is in the future"),
    ],
)
def test_a_bad_period_is_refused(world, since, words):
    with pytest.raises((InvalidInput, ValidationError), match=words):
        report(world, 0, since=since)


def test_the_command_prints_the_markdown_of_its_document_from_a_server_too(example, request):
    decide(example, 1, op.ACK, "risk.exposure")
    local = PeriodReport(**qss_json("report", "--since", "2026-01-05"))
    request.getfixturevalue("server")
    assert (local.start, local.incidents.to_acknowledge.count) == (hours(-6), 1)
    printed = qss("report", "--since", "2026-01-05").stdout
    assert printed.partition("## Holds")[2] == markdown(local).partition("## Holds")[2] + "\n"
    remote = PeriodReport(**qss_json("report", "--since", "36h", "--domain", "risk"))
    assert (remote.end - remote.start, remote.domain) == (timedelta(hours=36), "risk")
