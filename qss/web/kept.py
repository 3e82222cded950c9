"""The answers that take seconds on a large mesh. The page works them out in the background, and keeps them a while.

So no proxy times out on them, and reloading cannot take up the threads that the gate needs.
"""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from datetime import datetime, timedelta
from typing import Any

from flask import abort, current_app, g, make_response, redirect, render_template, request

from qss.documents.operations import Answer, Operation
from qss.policy.rules import Policy
from qss.service.advice.column_coverage import LARGE
from qss.web.access.session import prepared
from qss.web.helpers import here

KEPT_FOR = timedelta(minutes=5)
_MOST_KEPT = 32
_PATIENCE = 0.03
"""The seconds that a request waits for new work, which is enough for a refusal."""
_lock = threading.Lock()


class _Kept:
    """An answer that is being worked out, or has been. An executor's thread would keep the server from stopping."""

    def __init__(self, work: Callable[[], Any], policy: Policy, clock: Callable[[], datetime]) -> None:
        self.answer, self.policy, self.as_of = Future[Any](), policy, clock()
        self._done_at, self._clock = self.as_of, clock
        threading.Thread(target=self._run, args=[work], name="kept answer", daemon=True).start()

    def _run(self, work: Callable[[], Any]) -> None:
        try:
            answer = work()
        except Exception as error:
            self.answer.set_exception(error)
        else:
            self._done_at = self._clock()
            self.answer.set_result(answer)

    def is_outdated(self, policy: Policy) -> bool:
        """A new policy outdates it too, since a domain may have opted out."""
        return self.policy != policy or (self.answer.done() and self._clock() - self._done_at >= KEPT_FOR)


def ask_or_recall(operation: Operation[Any, Answer], **fields: str | int | None) -> tuple[Answer, datetime | None]:
    """As `ask`, for an answer that is the same for every visitor. With it comes its time, if it is a kept one.

    Until it is there, the request ends with a page that asks again each second. `fresh` in the address drops it.
    """
    work, mesh = prepared(operation, **fields), g.service.snapshot().mesh
    if len(mesh.catalog) < LARGE:
        return work(), None
    key = operation, *(str(value or "") for value in fields.values())
    if "fresh" in request.args:
        _forget(key)
        abort(redirect(request.script_root + request.path + here(fresh=None), 303))
    ours = _recall_or_begin(key, work, mesh.policy)
    if not (ours and wait([ours.answer], _PATIENCE).done):
        abort(make_response(render_template("working.html"), 202))
    if ours.answer.exception():  # it is shown once, and then tried again
        _forget(key)
    return ours.answer.result(), ours.as_of


def _recall_or_begin(key: Hashable, work: Callable[[], Any], policy: Policy) -> _Kept | None:
    """None while another answer is being worked out: they take turns."""
    with _lock:
        kept = _all_kept()
        if key in kept and not kept[key].is_outdated(policy):
            return kept[key]
        if not all(one.answer.done() for one in kept.values()):
            return None
        kept.pop(key, None)
        kept[key] = _Kept(work, policy, g.service.clock)
        if len(kept) > _MOST_KEPT:
            del kept[next(iter(kept))]
        return kept[key]


def _forget(key: Hashable) -> None:
    with _lock:
        if (one := _all_kept().get(key)) and one.answer.done():
            del _all_kept()[key]


def _all_kept() -> dict[Hashable, _Kept]:
    kept: dict[Hashable, _Kept] = current_app.extensions.setdefault("qss_kept", {})
    return kept
