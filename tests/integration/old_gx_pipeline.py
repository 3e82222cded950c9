"""A team's pipeline on GX 0.x: `save FOLDER` writes a checkpoint, `run FOLDER IDS` loads it and validates."""

import sys
from pathlib import Path

import pandas as pd
from great_expectations import data_context
from great_expectations.core import ExpectationConfiguration

DataContext = getattr(data_context, "FileDataContext", data_context.DataContext)
command, folder = sys.argv[1:3]
if command == "save":
    context = DataContext.create(folder, usage_statistics_enabled=False)
    connector = {"class_name": "RuntimeDataConnector", "batch_identifiers": ["id"]}
    engine = {"class_name": "PandasExecutionEngine"}
    context.add_datasource(
        "p", class_name="Datasource", execution_engine=engine, data_connectors={"runtime": connector}
    )
    create_suite = getattr(context, "add_expectation_suite", None) or context.create_expectation_suite
    suite = create_suite("daily")
    for kind, column in (("be_unique", "id"), ("not_be_null", "id"), ("not_be_null", "gone")):
        meta = {"gating": kind == "be_unique"}
        suite.add_expectation(
            ExpectationConfiguration(f"expect_column_values_to_{kind}", {"column": column}, meta=meta)
        )
    context.save_expectation_suite(suite)
    action = {
        "module_name": "ge_actions",
        "class_name": "AtlasValidationAction",
        "dataset": "crm.customers",
        "gate": True,
    }
    context.add_checkpoint(
        name="daily",
        config_version=1,
        class_name="Checkpoint",
        expectation_suite_name="daily",
        action_list=[
            {"name": "store", "action": {"class_name": "StoreValidationResultAction"}},
            {"name": "quality", "action": action},
        ],
    )
else:
    context = DataContext(context_root_dir=str(next(Path(folder).glob("*/great_expectations.yml")).parent))
    request = {
        "datasource_name": "p",
        "data_connector_name": "runtime",
        "data_asset_name": "frame",
        "runtime_parameters": {"batch_data": pd.DataFrame({"id": sys.argv[3:]})},
        "batch_identifiers": {"id": "x"},
    }
    context.run_checkpoint(checkpoint_name="daily", batch_request=request)
