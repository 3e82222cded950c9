"""Wait until the report's inputs can be trusted, build it, and ask once more before it is published."""

from datetime import timedelta

import dagster as dg

from ge_actions.dagster import QualityGate

screening = dg.AssetSpec("screening", description="Another team builds it.")

inputs = QualityGate(inputs_of="reporting.report", wait=timedelta(hours=6), poll_interval=timedelta(seconds=5))
output = QualityGate("reporting.report")


@dg.asset(deps=[screening])
def report(context: dg.AssetExecutionContext) -> None:
    inputs.require(context)
    context.log.info("building the report")


@dg.asset(deps=[report])
def published(context: dg.AssetExecutionContext) -> None:
    output.require(context)  # for a run that selects only this asset, and so not the check
    context.log.info("publishing the report")


defs = dg.Definitions(
    assets=[screening, report, published],
    asset_checks=[output.check(report)],
    jobs=[dg.define_asset_job("daily", selection=[report, published])],
)
