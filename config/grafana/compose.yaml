# The exporter, Prometheus and Grafana on one Linux host:
#
#   docker compose -f config/grafana/compose.yaml up --build
#
# Then open http://127.0.0.1:3000. Where kernel.perf_event_paranoid is above 2, as on Debian and Ubuntu, set it to 2
# or put PMU_CAPABILITY=SYS_ADMIN before the command. See docs/dashboards.md.
name: pmu

services:
  pmu-exporter:
    build: ../..
    command:
      - --config.file=/config/pmu-exporter.yaml
      - --path.cgroupfs=/host/cgroup
    cap_drop: [ALL]
    cap_add: ["${PMU_CAPABILITY:-PERFMON}", BPF]
    security_opt: ["no-new-privileges:true"]
    read_only: true
    volumes:
      - ./compose:/config:ro
      - /sys/fs/cgroup:/host/cgroup:ro
    ports: ["127.0.0.1:10120:10120"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    volumes:
      - ../prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - ../prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - ./compose/targets.yml:/etc/prometheus/targets.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      # Whoever reaches the port may look. Nobody can log in, so the well-known default password opens nothing.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/pmu-exporter/host.json
    volumes:
      - ./provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards:/etc/grafana/dashboards/pmu-exporter:ro
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

volumes:
  prometheus:
