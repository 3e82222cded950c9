"""A GX project on disk, as an operator registers it."""

import great_expectations as gx

from ge_actions import AtlasValidationAction, gates


def register(folder, **action):
    context = gx.get_context(mode="file", project_root_dir=folder)
    (folder / "t.csv").write_text("amount\n1\n20\n")
    asset = context.data_sources.add_pandas("files").add_csv_asset("t", folder / "t.csv")
    rule = gates.ExpectTableMetricByGroupToBeBetween(name="total in range", column="amount", max_value=10)
    suite = context.suites.add(gx.ExpectationSuite(name="daily", expectations=[rule]))
    definition = gx.ValidationDefinition(name="v", data=asset.add_batch_definition_whole_dataframe("b"), suite=suite)
    actions = [AtlasValidationAction(**action)] if action else []
    definitions = [context.validation_definitions.add(definition)]
    context.checkpoints.add(gx.Checkpoint(name="daily", validation_definitions=definitions, actions=actions))
    (folder / "checkpoints.yaml").write_text("risk.exposure: {project: ., checkpoint: daily}")
    return folder / "checkpoints.yaml"
