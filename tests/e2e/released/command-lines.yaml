command lines:
  exit=0: [--config.file $CONFIGS/memory.yaml check-config, --help, --version, -h, check-config --config.file=$CONFIGS/memory.yaml,
    check-config --groups=, 'check-config --groups=core,TopdownL2 --groups=IPC,vendor:transaction,cpi_breakdown',
    check-config --interval=100ms, check-config --interval=1m30s, check-config --interval=24h, check-config
      --log.level=debug --log.level=info --log.level=warn --log.level=error --log.format=text, check-config
      --path.cgroupfs=$FOLDER --path.container-logs=$FOLDER --path.pause-dir=$FOLDER/absent, check-config
      --path.tables= --path.pause-dir=, check-config --scope=system --scope=socket --scope=die --scope=numa_node
      --scope=l3 --scope=core --scope=cpu, check-config --web.config.file=$FOLDER/web.yaml, 'check-config
      --web.listen-address=127.0.0.1:0 --web.listen-address=[::1]:0 --web.telemetry-path=/pmu', explain
      topdown pmu_dram_read_bytes_per_second, list --format=table, list events l2_rqsts.*, list groups,
    list metrics TopdownL2, once -- true, once --interval=100ms --format=prometheus, once --interval=100ms
      --output=$FOLDER/table.txt, probe --web.listen-address=$SERVER]
  exit=1: [once --interval=100ms --groups=cpi_breakdown, probe --web.listen-address=$CLOSED_PORT, serve
      --web.listen-address=$SERVER --path.pause-dir=]
  exit=126: [once -- $FOLDER/web.yaml]
  exit=127: [once -- $FOLDER/absent]
  exit=143: [once -- sh -c 'kill -TERM $$']
  exit=2: [--no-such-flag, check-config --config.file=$FOLDER/absent.yaml, check-config --groups=no_such_group,
    check-config --interval=soon, check-config --path.tables=$FOLDER/absent, check-config --scope=galaxy,
    check-config --web.config.file=$FOLDER/absent.yaml, explain no_such_metric, list --format=prometheus,
    no-such-command]
  exit=7: [once -- sh -c 'exit 7']
