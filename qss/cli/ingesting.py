"""Sends files to the store one by one, and adds up what it says of them."""

from datetime import UTC, datetime
from pathlib import Path

from qss.cli.backend import Backend
from qss.cli.dbt.target import is_manifest, is_results
from qss.cli.files import display_name, read_file, zipped
from qss.cli.output import fail, note, working
from qss.documents import operations as op
from qss.documents.reports import IngestReport, ScoringReport
from qss.documents.requests import Upload
from qss.model.errors import Forbidden, InvalidInput


class IngestSummary(IngestReport):
    files: int = 0
    scoring: ScoringReport | None = None

    def add_error(self, error: str) -> None:
        self.errors.append(error)
        fail(error)


def ingest_files(backend: Backend, files: list[Path], template: Upload, summary: IngestSummary) -> None:
    """What cannot be read is named on standard error, and the rest still loads."""
    template.call_began = datetime.now(UTC) if len(files) > 1 else None
    refused_targets = set()
    with working() as progress:
        for number, file in enumerate(files, start=1):
            progress(f"Reading {display_name(file)} ({number:,} of {len(files):,})")
            if is_results(file) and file.parent in refused_targets:  # they could be taken for another target's
                summary.add_error(f"{display_name(file)}: not read, since its manifest was refused")
            elif not _ingest_file(backend, file, template, summary) and is_manifest(file):
                refused_targets.add(file.parent)


def _ingest_file(backend: Backend, file: Path, template: Upload, summary: IngestSummary) -> bool:
    try:
        content = zipped(file) if file.is_dir() else read_file(file)
        upload = template.model_copy(update={"content": content, "filename": display_name(file)})
        report = backend.perform(op.INGEST, upload)
    except (InvalidInput, Forbidden) as error:
        summary.add_error(str(error))
        return False
    summary.files += 1
    summary.results += report.results
    summary.duplicates += report.duplicates
    summary.outranked += report.outranked
    summary.edges += report.edges
    for notice in report.notices:
        summary.notices.append(f"{upload.filename}: {notice}")
        note(summary.notices[-1])
    for fault in report.errors:
        summary.add_error(fault)
    return True
