"""Ordinary incidents in Spark jobs, one thing at a time."""

from tests.truth.story import Step, Story, steps, table

SOURCE = table("orders", "source", test="column")
FEED = table("orders", "feed", test="column")


def story(name, tables, *listed, reports, in_catalog=False):
    """Each begins with a good build, and with checks that pass."""
    built = " ".join(one.name for one in tables if one.parents)
    checked = " ".join(one.name for one in tables if one.test)
    return Story(name, "spark", tables, steps(f"overwrite {built}", f"check {checked}", *listed), reports, in_catalog)


def append(name, **how):
    return story(
        name,
        (FEED, table("ledger", "append", "orders"), table("totals", "table", "ledger", "summary")),
        *("spoil orders", "write ledger totals", "check orders", "mend orders", "check orders"),
        *("load orders", "write ledger totals", "overwrite ledger totals"),
        **how,
    )


def partition_overwrite(name, write="write", **how):
    """The bad row lands in one region, and the row after it in the other."""
    return story(
        name,
        (SOURCE, table("sales", "partitioned", "orders")),
        *("spoil orders", f"{write} sales", "check orders", "mend orders", "load orders", "check orders"),
        *(f"{write} sales", "overwrite sales"),
        **how,
    )


STORIES = (
    story(
        "spark-overwrite",
        (SOURCE, table("sales", "table", "orders"), table("totals", "table", "sales", "summary")),
        *("spoil orders", "write sales totals", "check orders", "mend orders", "check orders"),
        *("write totals", "write sales", "write totals"),
        reports="plain",
    ),
    story(
        "spark-check-on-a-built-table",
        (table("orders", "source"), table("sales", "table", "orders", test="column"), table("copy", "table", "sales")),
        *("spoil orders", "write sales copy", "check sales", "mend orders", "write sales", "check sales", "write copy"),
        reports="gx",
        in_catalog=True,
    ),
    append("spark-append", reports="assertions"),
    append("spark-append-to-a-named-table", reports="plain", in_catalog=True),
    partition_overwrite("spark-overwrite-of-a-partition-folder", "write-folder", reports="gx"),
    partition_overwrite("spark-partition-overwrite", reports="plain"),
    partition_overwrite("spark-partition-overwrite-of-a-named-table", reports="assertions", in_catalog=True),
    story(
        "spark-consumer-of-other-columns",
        (FEED, table("sales", "table", "orders"), table("regions", "table", "orders", "no_amount")),
        *("spoil orders", "write sales regions", Step("check orders", allows="regions")),
        *("mend orders", "check orders", "write sales"),
        reports="plain",
    ),
    story(
        "spark-warning",
        (table("orders", "source", test="warning"), table("sales", "table", "orders")),
        *("spoil orders", "write sales", Step("check orders", allows="orders sales")),
        reports="assertions",
    ),
)
