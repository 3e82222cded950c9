snapshots:
  - name: revenue_history
    relation: ref("revenue")
    config: {unique_key: currency, strategy: check, check_cols: all}
