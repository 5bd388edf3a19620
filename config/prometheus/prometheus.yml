# A whole config for Prometheus. To add pmu-exporter to your own, copy the rule files and the job.
rule_files:
  - rules.yml
  - alerts.yml

scrape_configs:
  - job_name: pmu
    # Equal to the exporter's `interval`, so that every window is scraped once.
    scrape_interval: 15s
    # A container's `namespace`, `pod` and `container` must win over target labels of those names.
    honor_labels: true
    file_sd_configs:
      - files: [targets.yml]
