"""Results wait here, one file each, until a destination has taken them."""

from __future__ import annotations

import json
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ge_actions.errors import DeliveryError, Refused
from ge_actions.identity import result_id

Send = Callable[[dict[str, Any]], None]

BACKLOG_SECONDS = 60
"""The longest that one checkpoint spends on what earlier ones left behind."""


def default_folder() -> Path:
    if os.environ.get("QSS_SPOOL_DIR"):
        return Path(os.environ["QSS_SPOOL_DIR"])
    # expanduser, unlike Path.home, does not raise for a container's user who has no home.
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(state) / "qss" / "spool"


class Spool:
    """Several processes can share one: files appear whole, and a result that is sent twice counts once."""

    def __init__(self, folder: Path, send: Send) -> None:
        self._folder = folder
        self._send = send

    def deliver(self, results: list[dict[str, Any]], notice: Callable[[str], None]) -> list[str]:
        """Send these results, then the backlog. Returns why any of these did not arrive."""
        # Written before they are sent, so that a process killed while sending loses nothing.
        files = [self._keep(result) for result in results]
        problems = []
        for index, (result, file) in enumerate(zip(results, files)):
            try:
                self._send_one(result, file)
            except Refused as error:
                problems.append(f"{result['dataset']}: {error}; {self._fate(file, error.permanent)}")
            except DeliveryError as error:
                unsent = zip(results[index:], files[index:])
                return problems + [f"{one['dataset']}: {error}; {self._fate(file)}" for one, file in unsent]
        self._send_backlog(set(files), notice)
        return problems

    def _keep(self, result: dict[str, Any]) -> Path | None:
        file = self._folder / f"{result_id(result)}.json"
        draft = self._folder / f".{uuid.uuid4().hex}"
        try:
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            draft.write_text(json.dumps(result), encoding="utf-8")
            draft.replace(file)
        except OSError:
            return None  # a read-only disk must not stop the result from being sent
        return file

    def _send_one(self, result: dict[str, Any], file: Path | None) -> None:
        try:
            self._send(result)
        except Refused as error:
            if error.permanent and file:
                self._set_aside(file)
            raise
        if file:
            with suppress(OSError):
                file.unlink()

    def _send_backlog(self, just_tried: set[Path | None], notice: Callable[[str], None]) -> None:
        deadline = time.monotonic() + BACKLOG_SECONDS
        for file, result in self._waiting(notice):
            if time.monotonic() > deadline:
                return
            if file in just_tried:
                continue
            try:
                self._send_one(result, file)
            except Refused as error:
                notice(f"an earlier result was refused: {error}; {self._fate(file, error.permanent)}")
            except DeliveryError:
                return

    def _waiting(self, notice: Callable[[str], None]) -> Iterator[tuple[Path, dict[str, Any]]]:
        for file in sorted(self._folder.glob("*.json")):
            try:
                yield file, json.loads(file.read_bytes())
            except OSError:
                continue  # another process has just sent it
            except ValueError:
                self._set_aside(file)
                notice(f"an earlier result is damaged; {self._fate(file, permanent=True)}")

    def _set_aside(self, file: Path) -> None:
        with suppress(OSError):
            (self._folder / "refused").mkdir(exist_ok=True)
            file.replace(self._folder / "refused" / file.name)

    def _fate(self, file: Path | None, permanent: bool = False) -> str:
        if file is None:
            return f"it is lost, because {self._folder} cannot be written: set QSS_SPOOL_DIR"
        if permanent:
            return f"it is kept as {self._folder / 'refused' / file.name}"
        return f"it waits in {self._folder} and goes with the next result"
