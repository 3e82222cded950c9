domains:
  risk:
    owners: [risk-data@example.com]
    checks:
      - {dataset: risk.exposure, check: "total *", gating: true}
  reporting:
    owners: [reporting@example.com]
    hold_below: 70
    critical: [reporting.report]
