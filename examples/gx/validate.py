"""Check a CSV file with GX, and report the result under a dataset's name: python validate.py FILE DATASET"""

import sys

import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd

from ge_actions import AtlasValidationAction

file, dataset = sys.argv[1:]

context = gx.get_context(mode="ephemeral")
context.variables.progress_bars = {"globally": False}
batch = context.data_sources.add_pandas("files").add_dataframe_asset("orders").add_batch_definition_whole_dataframe("b")
expectations = [gxe.ExpectColumnValuesToBeUnique(column="id"), gxe.ExpectColumnValuesToNotBeNull(column="amount")]
suite = context.suites.add(gx.ExpectationSuite(name="daily", expectations=expectations))
definition = context.validation_definitions.add(gx.ValidationDefinition(name="orders", data=batch, suite=suite))

action = AtlasValidationAction(name="quality", dataset=dataset)
checkpoint = context.checkpoints.add(gx.Checkpoint(name="daily", validation_definitions=[definition], actions=[action]))

result = checkpoint.run(batch_parameters={"dataframe": pd.read_csv(file)})
print("passed" if result.success else "failed")
