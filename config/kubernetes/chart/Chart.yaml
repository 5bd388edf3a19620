apiVersion: v2
name: pmu-exporter
description: Serves each node's CPU performance counters to Prometheus
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [prometheus, exporter, perf, pmu]
