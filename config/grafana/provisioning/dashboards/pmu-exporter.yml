# Loads the dashboards from the folder that they were copied to.
apiVersion: 1
providers:
  - name: pmu-exporter
    folder: PMU
    type: file
    options:
      path: /etc/grafana/dashboards/pmu-exporter
