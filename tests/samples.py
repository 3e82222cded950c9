"""Other projects' files, with counts made independently of our readers. They may be absent."""

import json
from pathlib import Path

SAMPLES = Path(__file__).parents[2] / "shared" / "samples"
INDEX = json.loads((SAMPLES / "index.json").read_text()) if SAMPLES.exists() else {"files": [], "streams": {}}
COUNTS = {entry["file"]: entry["counts"] for entry in INDEX["files"] if entry["counts"]}


def counted(pattern):
    return [name for name in COUNTS if Path(name).match(pattern)]
