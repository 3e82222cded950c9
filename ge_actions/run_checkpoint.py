"""Runs a saved GX 1.x checkpoint for `qss validate`, in a process of its own.

Reads what to run from standard input, and writes the plain results to the file that is its argument.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from ge_actions.publish import Options, collecting, publish


def run(order: dict[str, Any]) -> list[dict[str, Any]]:
    import great_expectations as gx

    import ge_actions.gates  # noqa: F401 (registers its expectations)

    folder = Path(order["project"])
    root = next((one for one in (folder / "gx", folder) if (one / "great_expectations.yml").is_file()), None)
    if root is None:  # GX would start a new project there
        raise FileNotFoundError(f"{folder} holds no GX project")
    checkpoint = gx.get_context(mode="file", context_root_dir=root).checkpoints.get(order["checkpoint"])
    # If it has our action, that names its datasets and partitions as on any night, and sends nothing.
    with collecting() as results:
        outcome = checkpoint.run(order["batch_parameters"] or None, order["expectation_parameters"] or None)
        if not results:
            lost = len(checkpoint.validation_definitions) - len(outcome.run_results)
            publish(list(outcome.run_results.values()), Options(dataset=order["dataset"]), lost)
    return results


if __name__ == "__main__":
    try:
        Path(sys.argv[1]).write_text(json.dumps({"results": run(json.load(sys.stdin))}))
    except Exception as error:
        Path(sys.argv[1]).write_text(json.dumps({"error": type(error).__name__}))  # its text may quote rows or secrets
        raise
