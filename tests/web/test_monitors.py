"""A monitor's chart and its form, over HTTP."""

import re

import pytest

from qss.documents import operations as op
from qss.web.app import create_app
from tests.batches import anomalies, profile, teach

OURS = {"Sec-Fetch-Site": "same-origin"}
CHART = "/ui/monitor?id=a.t"


@pytest.fixture
def page(world):
    teach(world, "a.t")
    profile(world, "a.t", rows=4_000, y=0.5)
    return create_app(world.service).test_client()


def filled_in(page):
    seen = re.search(r'name="seen" value="(.*?)"', page.get(CHART).text)[1]
    return {"seen": seen, "metric": "rows", "reason": "a holiday"}


def test_this_is_normal_accepts_one_measure_once(page, world):
    form = filled_in(page)
    assert page.post(CHART, data=form | {"reason": " "}, headers=OURS).status_code == 400
    assert page.post(CHART, data=form, headers=OURS).status_code == 303
    page.post(CHART, data=form, headers=OURS)
    assert (anomalies(world), world.call(op.DECISIONS).total) == ([("a.t", "null_share", "y")], 1)


@pytest.mark.parametrize("change", [{}, {"seen": ""}])
def test_a_stale_page_is_refused_and_keeps_the_reason(page, world, change):
    form = filled_in(page)
    profile(world, "a.t", rows=40, y=0.5)
    reply = page.post(CHART, data=form | change, headers=OURS)
    assert ("Nothing was decided" in reply.text, 'value="a holiday"' in reply.text) == (True, True)
    assert world.call(op.DECISIONS).total == 0


def test_only_a_steward_of_its_domain_may_accept(page, world):
    form = filled_in(page)
    token = world.call(op.CREATE_TOKEN, name="other", role="steward", domains=["b"]).token
    headers = OURS | {"Authorization": f"Bearer {token}"}
    assert "This is normal" not in page.get(CHART, headers=headers).text
    assert page.post(CHART, data=form, headers=headers).status_code == 403
