groups:
  - name: finance
    owner: {email: finance-data@example.com}

sources:
  - name: billing
    config:
      loaded_at_field: loaded_at
      freshness: {error_after: {count: 6, period: hour}}
    tables:
      - name: payments

models:
  - name: orders
    config: {group: finance}
    columns:
      - name: id
        data_tests:
          - not_null
          - unique: {config: {meta: {gating: true}}}
      - name: currency
        data_tests:
          - relationships: {arguments: {to: ref("currencies"), field: code}, config: {severity: warn}}

exposures:
  - name: board_report
    type: dashboard
    owner: {email: reporting@example.com}
    depends_on: [ref("revenue")]
