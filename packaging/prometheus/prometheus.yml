# An example. Each node's rdmascoped.conf has, under [api]: listen = :9883
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rdmascope.rules.yml

scrape_configs:
  # The rules know the job by this name.
  - job_name: rdmascope
    params:
      # The peak rates reach this many seconds back. It must not be under the scrape interval.
      window: ["15"]
    static_configs:
      - targets: [node001:9883, node002:9883]
    relabel_configs:
      # So that `rdmascope fleet` and the alerts say node001.
      - source_labels: [__address__]
        regex: '(.+):\d+'
        target_label: instance

  # Only in place of node_exporter's collector: start that with --no-collector.infiniband.
  - job_name: rdmascope_infiniband
    params:
      compat: [node_exporter]
    static_configs:
      - targets: [node001:9883, node002:9883]
    # Dashboards pick a node by node_exporter's labels. This target's `up` keeps its own.
    metric_relabel_configs:
      - source_labels: [instance]
        regex: '(.+):\d+'
        replacement: ${1}:9100
        target_label: instance
      - replacement: node
        target_label: job
