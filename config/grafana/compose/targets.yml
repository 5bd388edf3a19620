# What the Prometheus of compose.yaml scrapes.
- targets:
    - pmu-exporter:10120
