shop:
  target: prod
  outputs:
    prod: {type: duckdb, path: warehouse.duckdb, schema: shop}
    dev: {type: duckdb, path: warehouse.duckdb, schema: scratch}
