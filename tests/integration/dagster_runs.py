"""Runs in Dagster's environment: makes a run of each case, and prints what became of it as JSON."""

import json
import sys
from datetime import timedelta

import dagster as dg

from ge_actions.dagster import QualityGate


def run(case):
    """`orders` is external, and `totals` reads it. A check on `orders` asks the gate, or else `totals` itself does."""
    for key in {"wait", "poll_interval", "validated_since"} & case["gate"].keys():
        case["gate"][key] = timedelta(seconds=case["gate"][key])
    gate, orders, is_inside = QualityGate(**case["gate"]), dg.AssetSpec("orders"), case.get("inside")

    @dg.asset(deps=[orders], retry_policy=dg.RetryPolicy(max_retries=1))
    def totals(context):
        if is_inside:
            gate.require(context)

    selection = dg.AssetSelection.assets(totals)
    if not is_inside and not case.get("alone"):
        selection |= dg.AssetSelection.checks_for_assets(orders.key)
    job = dg.define_asset_job("job", selection)
    defs = dg.Definitions(assets=[orders, totals], asset_checks=[gate.check(orders.key)], jobs=[job])
    result = defs.get_job_def("job").execute_in_process(raise_on_error=False, instance=dg.DagsterInstance.ephemeral())

    failures = [event.step_failure_data.user_failure_data for event in result.get_step_failure_events()]
    said = [one.metadata for one in (*result.get_asset_check_evaluations(), *failures) if one]
    return {
        "ran": bool(result.get_asset_materialization_events()),
        "retries": sum(event.is_step_up_for_retry for event in result.all_events),
        **{key: value.value for metadata in said for key, value in metadata.items()},
    }


def refusal(case):
    try:
        return run(case)
    except ValueError as error:
        return str(error)


if __name__ == "__main__":
    print(json.dumps({name: refusal(case) for name, case in json.load(sys.stdin).items()}))
