"""How the suggested GX suite does on the days that follow those it was made from. Run by `make bench-suggestions`."""

import json
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from benchmarks.monitors.faults import MAIN, SUBTLE
from benchmarks.monitors.feeds import DAY, FEEDS
from ge_actions.profiling.measuring import measure
from qss.documents import operations as op
from qss.service.core import Service
from qss.service.dispatch import perform
from qss.store.database import Store

LEARNED_DAYS, LATER_DAYS = 90, 30
STARTS = (0, 120, 240)
"""The days of a feed on which a history begins."""
_DAYS_IN_A_REQUEST = 15


def suggested_suite(rows: pd.DataFrame) -> gx.ExpectationSuite:
    batches = measure(rows, "feed", by=DAY).body["batches"]
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Store(f"sqlite:///{Path(folder) / 'qss.db'}"), clock=lambda: datetime.now(UTC))
        service.store.migrate()
        for start in range(0, len(batches), _DAYS_IN_A_REQUEST):
            some = batches[start : start + _DAYS_IN_A_REQUEST]
            perform(service, op.PROFILE, op.PROFILE.request(dataset="feed", by=DAY, batches=some))
        answer = perform(service, op.SUGGEST, op.SUGGEST.request(id="feed", batch="day"))
        service.store.close()
    return gx.ExpectationSuite(**json.loads(answer.file))


class Validator:
    def __init__(self) -> None:
        context = gx.get_context(mode="ephemeral")
        context.variables.progress_bars = ProgressBarsConfig(globally=False)
        asset = context.data_sources.add_pandas("feeds").add_dataframe_asset("day")
        self._definition = asset.add_batch_definition_whole_dataframe("rows")

    def failures(self, suite: gx.ExpectationSuite, rows: pd.DataFrame) -> dict[tuple[str, str], bool]:
        """By type and columns, each with whether it is only a warning."""
        results = self._definition.get_batch({"dataframe": rows.reset_index(drop=True)}).validate(suite).results
        failed = (one.expectation_config for one in results if not one.success)
        return {(one.type, str(one.kwargs.get("column"))): "qss" in one.meta for one in failed}


def tally(rows: pd.DataFrame, validator: Validator, random: np.random.Generator) -> Counter[str]:
    """Each later day is validated as it is, and with one fault. A fault is caught by a check that the day passed."""
    counts, faults = Counter[str](), MAIN | SUBTLE
    days = dict(list(rows.groupby(DAY)))
    dates = list(days)
    for start in (one for one in STARTS if one + LEARNED_DAYS + LATER_DAYS <= len(dates)):
        suite = suggested_suite(pd.concat(days[date] for date in dates[start : start + LEARNED_DAYS]))
        counts.update(suites=1, checks=len(suite.expectations))
        for number, date in enumerate(dates[start + LEARNED_DAYS :][:LATER_DAYS], start // 8):
            failed = validator.failures(suite, days[date])
            counts.update(days=1, failed=bool(failed), blocked=not all(failed.values()))
            name = list(faults)[number % len(faults)]
            if (faulty := faults[name](days[date], random)) and len(faulty.rows):
                is_caught = bool(validator.failures(suite, faulty.rows).keys() - failed.keys())
                for group in (name, "main" if name in MAIN else "subtle"):
                    counts.update({f"{group} put in": 1, f"{group} caught": is_caught})
    return counts


def report(name: str, counts: Counter[str]) -> None:
    shares = [f"{counts[key] / counts['days']:.1%}" for key in ("failed", "blocked")]
    shares += [f"{counts[f'{key} caught']} of {counts[f'{key} put in']}" for key in ("main", "subtle")]
    print(
        f"| {name} | {counts['checks'] / counts['suites']:.0f} | {counts['days']} | {' | '.join(shares)} |", flush=True
    )


def main() -> None:
    validator, total = Validator(), Counter[str]()
    print("| feed | checks | later days | that fail | on more than a warning | main faults caught | subtle ones |")
    for feed in (one for one in FEEDS if one.name in sys.argv[1:] or not sys.argv[1:]):
        counts = tally(feed.read(), validator, np.random.default_rng(0))
        report(feed.name, counts)
        total += counts
    report("all", total)
    for name in MAIN | SUBTLE:
        print(f"{name}: {total[f'{name} caught']} of {total[f'{name} put in']}")


if __name__ == "__main__":
    main()
