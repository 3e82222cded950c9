"""The dbt project that a command is about: runs dbt in it, and ingests what dbt wrote."""

import json
import os
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from qss.cli.backend import Backend, request_for
from qss.cli.commands.writing import rescore
from qss.cli.dbt.arguments import Arguments
from qss.cli.dbt.files import read_yaml, setting
from qss.cli.dbt.target import is_manifest
from qss.cli.ingesting import IngestSummary, ingest_files
from qss.cli.output import fail, note
from qss.documents import operations as op
from qss.model.errors import InvalidInput, QssError

_ARTIFACTS = ("manifest.json", "run_results.json")


def find_project(arguments: Arguments) -> Path | None:
    """The folder that dbt would take."""
    given = _option(arguments, "project-dir")
    folders = [Path(given)] if given else [Path.cwd(), *Path.cwd().parents]
    return next((folder for folder in folders if (folder / "dbt_project.yml").is_file()), None)


def project_name(folder: Path) -> str:
    file = folder / "dbt_project.yml"
    if not (name := setting(read_yaml(file), "name", "write the name out")):
        raise InvalidInput(f"{file} gives the project no name")
    return name


def _option(arguments: Arguments, name: str) -> str | None:
    variable = name.upper().replace("-", "_")
    return arguments.value(f"--{name}") or os.getenv(f"DBT_ENGINE_{variable}") or os.getenv(f"DBT_{variable}")


class DbtProject:
    def __init__(self, program: str, arguments: Arguments, source: str | None) -> None:
        if (folder := find_project(arguments)) is None:
            raise InvalidInput("found no dbt_project.yml; run this in a dbt project, or give --project-dir")
        self.folder, self.package, self.source = folder, project_name(folder), source
        self.name = source or self.package
        """Its name in the store."""
        target = _option(arguments, "target-path")
        target = target or setting(read_yaml(folder / "dbt_project.yml"), "target-path", "give --target-path")
        self.target = folder / (target or "target")
        self._program = program
        self._upload = request_for(op.INGEST, content=b"", source=source, score=False)
        self._seen = self._stamps()

    def run(self, arguments: Sequence[str]) -> int:
        """dbt's exit status. It is left to finish when told to stop, since it still writes its results."""
        process = self._start(arguments)

        def pass_on(number: int, _: object) -> None:
            # A terminal sends its Ctrl-C to dbt too, and a second one would cut dbt's clean-up short.
            if not (number == signal.SIGINT and os.isatty(0)):
                process.send_signal(number)

        before = {one: signal.signal(one, pass_on) for one in (signal.SIGINT, signal.SIGTERM)}
        try:
            status = process.wait()
        finally:
            for one, handler in before.items():
                signal.signal(one, handler)
        return status if status >= 0 else 128 - status

    def listing(self, arguments: Arguments) -> list[str]:
        """The unique_ids that the arguments take; none if dbt fails. It writes a new manifest too."""
        command = ["--log-format", "text", "ls", *arguments.for_listing(), "--output", "json"]
        lines = self._start([*command, "--output-keys", "unique_id"], subprocess.PIPE).communicate()[0].splitlines()
        return [json.loads(line)["unique_id"] for line in lines if line.startswith(b'{"unique_id"')]

    def compile(self, arguments: Arguments, selectors: Sequence[str]) -> list[Path]:
        """The manifest with these models' SQL; nothing if dbt fails."""
        state = _option(arguments, "state")
        if state and self.target.resolve() in (Path(state).resolve(), (self.folder / state).resolve()):
            return []  # it would overwrite the results that `result:error` selects by
        status = self._start(["compile", *arguments.for_compiling(), "--select", *selectors], subprocess.DEVNULL).wait()
        manifests = [*filter(is_manifest, self.new_artifacts())]
        return [] if status else manifests

    def new_artifacts(self) -> list[Path]:
        """Those that dbt has written since the last call. What an earlier command left may be of another target."""
        before, self._seen = self._seen, self._stamps()
        return [file for file, stamp in self._seen.items() if stamp != before.get(file)]

    def ingest(self, backend: Backend, files: list[Path]) -> IngestSummary:
        summary = IngestSummary()
        ingest_files(backend, files, self._upload, summary)
        return summary

    def report(self, connect: Callable[[], Backend]) -> bool:
        """Ingest the run, and score. Returns whether the store has all of it; if not, standard error says why."""
        files = self.new_artifacts()
        if len(files) < len(_ARTIFACTS):
            fail(f"dbt wrote no results to {self.target}, so QSS knows nothing of this run")
            return False
        try:
            summary = self.ingest(backend := connect(), files)
        except QssError as error:
            fail(f"QSS knows nothing of this run: {error}. Run `qss ingest` on {self.target} before dbt runs again")
            return False
        if summary.files:
            note(f"Wrote to {backend.location}")
            try:
                rescore(backend)
            except QssError as error:
                note(f"Not scored yet: {error}")
        return not summary.errors

    def _stamps(self) -> dict[Path, int]:
        files = (self.target / name for name in _ARTIFACTS)
        return {file: file.stat().st_mtime_ns for file in files if file.is_file()}

    def _start(self, arguments: Sequence[str], output: int | None = None) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen([self._program, *arguments], stdout=output, stderr=output)
        except OSError as error:
            raise InvalidInput(f"cannot run {self._program}: {error.strerror}; give its path with --dbt") from None
