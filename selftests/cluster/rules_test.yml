# For `promtool test rules`. Each alert has a case that must fire and a near miss that must not.
rule_files: [../../packaging/prometheus/rdmascope.rules.yml]
evaluation_interval: 1m

tests:
  - name: rates
    interval: 1m
    input_series:
      - {series: 'rdmascope_port_tx_bytes_total{instance="a",device="d"}', values: 0+6000x10}
      - {series: 'rdmascope_port_rx_bytes_total{instance="a",device="d"}', values: 0+12000x10}
      - {series: 'rdmascope_port_rx_all_pause_seconds_total{instance="a"}', values: 0+15x10}
      - {series: 'rdmascope_port_tx_all_pause_seconds_total{instance="a"}', values: 0+30x10}
      - {series: 'rdmascope_port_ecn_marked_total{instance="a"}', values: 0+60x10}
      - {series: 'rdmascope_port_rx_packets_total{instance="a"}', values: 0+480x10}
      - {series: 'rdmascope_port_ecn_marked_total{instance="idle"}', values: 5x10}
      - {series: 'rdmascope_port_rx_packets_total{instance="idle"}', values: 9x10}
      - {series: 'rdmascope_job_tx_bytes_total{instance="a",rdma_job="slurm:1"}', values: 0+60x10}
      - {series: 'rdmascope_job_tx_bytes_total{instance="b",rdma_job="slurm:1"}', values: 0+120x10}
      - {series: 'rdmascope_job_rx_bytes_total{instance="a",rdma_job="slurm:1"}', values: 0+240x10}
      - {series: 'rdmascope_probe_latency_seconds_bucket{instance="a",le="1"}', values: 0x10}
      - {series: 'rdmascope_probe_latency_seconds_bucket{instance="a",le="2"}', values: 0+60x10}
      - {series: 'rdmascope_probe_latency_seconds_bucket{instance="a",le="+Inf"}', values: 0+60x10}
    promql_expr_test:
      - expr: '{__name__=~".+:.+"}'
        eval_time: 10m
        exp_samples:
          - {labels: 'port:rdmascope_tx_bytes:rate5m{instance="a",device="d"}', value: 100}
          - {labels: 'port:rdmascope_rx_bytes:rate5m{instance="a",device="d"}', value: 200}
          - {labels: 'port:rdmascope_paused:ratio_rate5m{instance="a"}', value: 0.25}
          - {labels: 'port:rdmascope_pausing:ratio_rate5m{instance="a"}', value: 0.5}
          - {labels: 'port:rdmascope_marked:ratio_rate5m{instance="a"}', value: 0.125}
          - {labels: 'port:rdmascope_probe_latency_seconds:p50_rate5m{instance="a"}', value: 1.5}
          - {labels: 'rdma_job:rdmascope_tx_bytes:rate5m{rdma_job="slurm:1"}', value: 3}
          - {labels: 'rdma_job:rdmascope_rx_bytes:rate5m{rdma_job="slurm:1"}', value: 4}

  - name: a storm alerts once, for its source
    interval: 1m
    input_series:
      - series: 'rdmascope_finding{instance="a",device="d",port="1",cause="pause_storm",role="culprit",severity="critical",confidence="high",node_fault="true",drain="true"}'
        values: 1x5
      - series: 'rdmascope_finding{instance="a",device="d",port="1",cause="slow_receiver",role="culprit",severity="degraded",confidence="high",node_fault="true",drain="false",consequence_of="pause_storm"}'
        values: 1x5
      - series: 'rdmascope_finding{instance="b",device="d",port="1",cause="pause_storm",role="victim",severity="critical",confidence="high",node_fault="false",drain="false"}'
        values: 1x5
      - series: 'rdmascope_finding{instance="b",device="e",port="1",cause="pause_storm",role="victim",severity="critical",confidence="high",node_fault="false",drain="false"}'
        values: 1x5
      - {series: 'rdmascope_status{instance="a"}', values: 2x5}
      - {series: 'rdmascope_status{instance="b"}', values: 2x5}
      - {series: 'rdmascope_status{instance="c"}', values: 3x5}
    promql_expr_test:
      - expr: cause:rdmascope_nodes:count
        eval_time: 1m
        exp_samples:
          - {labels: 'cause:rdmascope_nodes:count{cause="pause_storm",role="culprit"}', value: 1}
          - {labels: 'cause:rdmascope_nodes:count{cause="pause_storm",role="victim"}', value: 1}
    alert_rule_test:
      - alertname: RdmaPauseStormSource
        eval_time: 0m
        exp_alerts:
          - exp_labels: {instance: a, device: d, port: 1, severity: critical}
            exp_annotations: {summary: a d pauses its switch without end; shut that port}
      - alertname: RdmaNodeFault
        eval_time: 0m
        exp_alerts:
          - exp_labels: {instance: a, device: d, port: 1, cause: pause_storm, severity: warning}
            exp_annotations: {summary: a d has a lasting pause_storm; see rdmascope why there}
      - {alertname: RdmaWorkStops, eval_time: 0m}
      - alertname: RdmaWorkStops
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: RDMA work stops or fails on 2 node(s); rdmascope fleet names the root

  - name: jobs and GPUs
    interval: 1m
    input_series:
      - {series: 'rdmascope_finding_suspect{instance="a",device="d",cause="loopback",rdma_job="slurm:1"}', values: 1x9}
      - {series: 'rdmascope_finding_suspect{instance="a",device="e",cause="loopback",rdma_job="slurm:1"}', values: 1x9}
      - {series: 'rdmascope_finding_suspect{instance="b",device="d",cause="loopback",rdma_job="slurm:1"}', values: 1x9}
      - {series: 'rdmascope_finding_suspect{instance="b",device="d",cause="incast",rdma_job="slurm:2"}', values: 1x9}
      - {series: 'rdmascope_gpu_bar1_used_bytes{instance="a",gpu="g"}', values: 95x9}
      - {series: 'rdmascope_gpu_bar1_size_bytes{instance="a",gpu="g"}', values: 100x9}
      - {series: 'rdmascope_gpu_bar1_used_bytes{instance="a",gpu="h"}', values: 85x9}
      - {series: 'rdmascope_gpu_bar1_size_bytes{instance="a",gpu="h"}', values: 100x9}
    alert_rule_test:
      - {alertname: RdmaJobSuspected, eval_time: 4m}
      - alertname: RdmaJobSuspected
        eval_time: 6m
        exp_alerts:
          - exp_labels: {cause: loopback, rdma_job: "slurm:1", severity: warning}
            exp_annotations: {summary: "slurm:1 is suspected of loopback on 2 node(s)"}
      - alertname: RdmaGpuBar1NearlyFull
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, gpu: g, severity: warning}
            exp_annotations: {summary: BAR1 of GPU g on a is nearly full; registrations will fail}

  - name: three degraded nodes are many, and two are not
    interval: 1m
    input_series:
      - {series: 'rdmascope_status{instance="a"}', values: 1x20}
      - {series: 'rdmascope_status{instance="b"}', values: 1x20}
      - {series: 'rdmascope_status{instance="c"}', values: 0x9 1x10}
      - {series: 'rdmascope_findings_opened_total{instance="a",cause="incast"}', values: 0+1x30}
      - {series: 'rdmascope_findings_opened_total{instance="b",cause="incast"}', values: 50x15 52x14}
    alert_rule_test:
      - {alertname: RdmaManyNodesDegraded, eval_time: 9m}
      - alertname: RdmaManyNodesDegraded
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: RDMA is slow on 3 nodes; rdmascope fleet names the root}
      - {alertname: RdmaFindingRecurs, eval_time: 5m}
      - alertname: RdmaFindingRecurs
        eval_time: 20m
        exp_alerts:
          - exp_labels: {cause: incast, severity: info}
            exp_annotations: {summary: incast keeps coming and going on 1 node(s)}

  - name: the daemon itself
    interval: 1m
    input_series:
      - {series: 'up{job="rdmascope",instance="a"}', values: 0x62}
      - {series: 'up{job="rdmascope",instance="restarted"}', values: 1x59 0x2}
      - {series: 'up{job="node",instance="a"}', values: 0x62}
      - {series: 'rdmascope_blind_reasons{instance="a"}', values: 1x62}
      - {series: 'rdmascope_blind_reasons{instance="b"}', values: 0x62}
      - {series: 'rdmascope_events_lost_total{instance="a"}', values: 0+5x62}
      - {series: 'rdmascope_samples_lost_total{instance="a"}', values: 0x62}
      - {series: 'rdmascope_events_lost_total{instance="once"}', values: 0x58 900x3}
      - {series: 'rdmascope_samples_lost_total{instance="once"}', values: 0x62}
      - {series: 'rdmascope_ports_omitted{instance="a"}', values: 7x62}
      - {series: 'rdmascope_ports_omitted{instance="b"}', values: 0x62}
    alert_rule_test:
      - alertname: RdmascopeDown
        eval_time: 62m
        exp_alerts:
          - exp_labels: {job: rdmascope, instance: a, severity: warning}
            exp_annotations: {summary: rdmascoped on a does not answer}
      - alertname: RdmascopeBlind
        eval_time: 62m
        exp_alerts:
          - exp_labels: {instance: a, severity: info}
            exp_annotations: {summary: a fault on a might not show; rdmascope why there says why}
      - alertname: RdmascopeLosesData
        eval_time: 62m
        exp_alerts:
          - exp_labels: {instance: a, severity: info}
            exp_annotations: {summary: rdmascoped on a keeps losing events or samples}
      - alertname: RdmascopeOmitsPorts
        eval_time: 62m
        exp_alerts:
          - exp_labels: {instance: a, severity: info}
            exp_annotations:
              summary: 7 ports of a do not fit into a scrape; raise its series parameter
