import nbformat
import pytest
from nbclient import NotebookClient

from tests.test_docs import ROOT

pytestmark = pytest.mark.services

SHOWS = {
    "1_first_suite": ["trust 80.00", "HOLD"],
    "2_currency_incident": ["risk.exposure (exposure_eur)", "recovering; 3 to rebuild", "cleared; 0 to rebuild"],
    "3_evaluation": ["image/png", "damaged tables flagged"],
}


@pytest.mark.parametrize("file", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda file: file.stem)
def test_it_runs_and_shows_what_it_says(file):
    notebook = NotebookClient(nbformat.read(file, 4), resources={"metadata": {"path": file.parent}}).execute()
    shown = str([cell.get("outputs") for cell in notebook.cells])
    assert [text for text in SHOWS[file.stem] if text not in shown] == [], shown[-6000:]
