version: 2
models:
  - name: orders
    columns:
      - name: amount
        data_tests: [not_null]
exposures:
  - name: board_report
    type: dashboard
    owner: {email: reporting@example.com}
    depends_on: [ref('revenue')]
