"""Small GX results of our own, in the shapes that its releases write."""

from tests.world import hours

RUN = {"run_name": None, "run_time": "2026-01-05T05:00:00+00:00"}


def expectation(success=True, kind="expect_column_values_to_not_be_null", result=None, config=None, **kwargs):
    return {
        "success": success,
        "expectation_config": {"type": kind, "kwargs": {"column": "email", **kwargs}, "meta": {}, **(config or {})},
        "result": result or {},
        "exception_info": {"raised_exception": False, "exception_message": None},
    }


def suite_result(*expectations, **meta):
    return {
        "success": all(one["success"] for one in expectations),
        "suite_name": "daily",
        "results": list(expectations),
        "meta": {"run_id": RUN, "active_batch_definition": {"data_asset_name": "customers"}, **meta},
    }


def validation(expectations, at=-1, **meta):
    """One run, at so many hours from the start of a world's clock."""
    return suite_result(*expectations, run_id={"run_name": None, "run_time": hours(at).isoformat()}, **meta)
