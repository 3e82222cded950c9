"""Ordinary incidents in dbt projects, one thing at a time."""

from tests.truth.story import Step, Story, steps, table

SOURCE = table("orders", "source")
TESTED_SOURCE = table("orders", "source", test="column")
CHAIN = (table("staged", "view", "orders"), table("sales", "table", "staged"), table("report", "view", "sales"))
TESTED_MODEL = (
    SOURCE,
    table("sales", "table", "orders", test="column"),
    table("totals", "table", "sales", "summary"),
    table("report", "view", "totals"),
)


def story(name, tables, *listed):
    """Each begins with a good build."""
    return Story(name, "dbt", tables, steps("dbt build", *listed))


STORIES = (
    story(
        "build-stops-at-a-source",
        (TESTED_SOURCE, *CHAIN),
        *("spoil orders", "dbt build", "mend orders", "dbt build"),
    ),
    story(
        "build-stops-at-a-model",
        TESTED_MODEL,
        *("spoil orders", "dbt build", "mend orders", "dbt build"),
    ),
    story(
        "run-then-test-a-source",
        (TESTED_SOURCE, *CHAIN),
        *("spoil orders", "dbt run", "dbt test", "mend orders", "dbt test", "dbt run"),
    ),
    story(
        "run-then-test-a-view",
        (SOURCE, table("staged", "view", "orders", "cte", test="column"), *CHAIN[1:]),
        *("spoil orders", "dbt run", "dbt test", "mend orders", "dbt test", "dbt run"),
    ),
    story(
        "rebuilt-one-by-one-with-select",
        TESTED_MODEL,
        *("spoil orders", "dbt run", "dbt test", "mend orders", "dbt test --select test_name:not_null"),
        *("dbt run --select totals", "dbt build --select sales", "dbt run --select totals"),
    ),
    story(
        "incremental-until-full-refresh",
        (
            TESTED_SOURCE,
            table("ledger", "append", "orders"),
            table("latest", "merge", "orders"),
            table("totals", "table", "ledger", "summary"),
        ),
        *("spoil orders", "dbt run", "dbt test", "mend orders", "dbt build", "dbt build --full-refresh"),
    ),
    story(
        "snapshot-keeps-the-row",
        (TESTED_SOURCE, table("history", "snapshot", "orders"), table("changes", "table", "history")),
        *("spoil orders", "dbt snapshot", "dbt test", "mend orders", "dbt build", "dbt build --full-refresh"),
    ),
    story(
        "test-on-an-ephemeral-model",
        (SOURCE, table("staged", "ephemeral", "orders", test="column"), *CHAIN[1:]),
        *("spoil orders", "dbt run", "dbt test", "mend orders", "dbt test", "dbt run"),
    ),
    story(
        "through-an-ephemeral-model",
        (table("orders", "source", test="singular"), table("staged", "ephemeral", "orders"), *CHAIN[1:]),
        *("spoil orders", "dbt run", "dbt test", "mend orders", "dbt test", "dbt run"),
    ),
    story(
        "retry-after-a-failed-test",
        (TESTED_SOURCE, *CHAIN, table("ledger", "append", "staged")),
        *("spoil orders", "dbt run", "dbt build", "dbt retry", "mend orders", "dbt retry", "dbt run --full-refresh"),
    ),
    story(
        "retry-of-a-full-refresh",
        (TESTED_SOURCE, table("ledger", "append", "orders")),
        *("spoil orders", "dbt run", "dbt build --full-refresh", "mend orders", "dbt retry"),
    ),
    story(
        "empty-build-proves-nothing",
        (TESTED_SOURCE, *CHAIN, table("ledger", "append", "orders")),
        *("spoil orders", "dbt run", "dbt test", "dbt build --empty", "dbt run", "mend orders"),
        *("dbt build --full-refresh",),
    ),
    story(
        "retry-of-an-empty-build",
        (SOURCE, table("ledger", "append", "orders", test="column"), table("totals", "table", "ledger")),
        *("spoil orders", "dbt build", Step("dbt build --empty", typo_in="ledger"), "dbt retry", "mend orders"),
        *("dbt build --full-refresh",),
    ),
    story(
        "failed-model",
        TESTED_MODEL,
        Step("dbt build", typo_in="totals", holds="totals report", allows="orders sales"),
        Step("dbt test", holds="totals report"),
        "dbt run --select totals",
    ),
    story(
        "failed-rebuild-cleans-nothing",
        (TESTED_SOURCE, *CHAIN),
        *("spoil orders", "dbt run", "dbt test", "mend orders", Step("dbt build", typo_in="sales"), "dbt retry"),
    ),
    story(
        "warning",
        (table("orders", "source", test="warning"), table("sales", "table", "orders", test="warning"), CHAIN[2]),
        *("spoil orders", Step("dbt build", allows="orders sales report"), "mend orders", "dbt test"),
    ),
    story(
        "test-errors-once",
        (TESTED_SOURCE, *CHAIN, table("ledger", "append", "orders")),
        *("load orders", "dbt run", Step("dbt test", missing="orders", holds="orders staged"), "dbt retry"),
    ),
    story(
        "consumer-of-other-columns",
        (
            TESTED_SOURCE,
            table("sales", "table", "orders"),
            table("regions", "table", "orders", "no_amount"),
            table("visits", "append", "regions"),
        ),
        *("spoil orders", "dbt run", Step("dbt test", allows="regions visits"), "mend orders", "dbt test", "dbt run"),
    ),
)
