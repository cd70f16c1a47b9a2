# One fault makes victims of a whole cluster, so no alert fires for each victim.
groups:
  - name: rdmascope.records
    rules:
      - record: port:rdmascope_tx_bytes:rate5m
        expr: rate(rdmascope_port_tx_bytes_total[5m])
      - record: port:rdmascope_rx_bytes:rate5m
        expr: rate(rdmascope_port_rx_bytes_total[5m])
      - record: port:rdmascope_paused:ratio_rate5m
        expr: rate(rdmascope_port_rx_all_pause_seconds_total[5m])
      - record: port:rdmascope_pausing:ratio_rate5m
        expr: rate(rdmascope_port_tx_all_pause_seconds_total[5m])
      - record: port:rdmascope_marked:ratio_rate5m
        expr: >-
          rate(rdmascope_port_ecn_marked_total[5m])
          / (rate(rdmascope_port_rx_packets_total[5m]) > 0)
      - record: port:rdmascope_probe_latency_seconds:p50_rate5m
        expr: histogram_quantile(0.5, rate(rdmascope_probe_latency_seconds_bucket[5m]))
      - record: rdma_job:rdmascope_tx_bytes:rate5m
        expr: sum without (instance) (rate(rdmascope_job_tx_bytes_total[5m]))
      - record: rdma_job:rdmascope_rx_bytes:rate5m
        expr: sum without (instance) (rate(rdmascope_job_rx_bytes_total[5m]))
      - record: cause:rdmascope_nodes:count
        expr: >-
          count without (instance) (
            max without (device, port, severity, confidence, node_fault, drain)
              (rdmascope_finding{consequence_of=""}))

  - name: rdmascope.faults
    rules:
      - alert: RdmaPauseStormSource
        expr: >-
          max without (cause, role, severity, confidence, node_fault, drain, consequence_of)
            (rdmascope_finding{cause="pause_storm", role="culprit"})
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} pauses its switch without end; shut that port"

      - alert: RdmaNodeFault
        expr: >-
          max without (role, severity, confidence, node_fault, drain)
            (rdmascope_finding{drain="true"})
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} has a lasting {{ $labels.cause }}; see rdmascope why there"

      # A sender that is throttled may be a slow receiver's victim. `rdmascope fleet` tells.
      - alert: RdmaJobSuspected
        expr: >-
          count without (instance) (
            max without (device, port, role) (rdmascope_finding_suspect{cause!="incast"}))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rdma_job }} is suspected of {{ $labels.cause }} on {{ $value }} node(s)"

      - alert: RdmaWorkStops
        expr: count without (instance) (rdmascope_status == 2)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "RDMA work stops or fails on {{ $value }} node(s); rdmascope fleet names the root"

      - alert: RdmaManyNodesDegraded
        expr: >-
          count without (instance) (rdmascope_status == 1) >= 3
            > 0.1 * count without (instance) (rdmascope_status)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "RDMA is slow on {{ $value }} nodes; rdmascope fleet names the root"

      # These are too short for the rules above, and may never be open during a scrape.
      - alert: RdmaFindingRecurs
        expr: count without (instance) (increase(rdmascope_findings_opened_total[30m]) >= 10)
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.cause }} keeps coming and going on {{ $value }} node(s)"

      - alert: RdmaGpuBar1NearlyFull
        expr: rdmascope_gpu_bar1_used_bytes / rdmascope_gpu_bar1_size_bytes > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "BAR1 of GPU {{ $labels.gpu }} on {{ $labels.instance }} is nearly full; registrations will fail"

  - name: rdmascope.itself
    rules:
      - alert: RdmascopeDown
        expr: up{job="rdmascope"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "rdmascoped on {{ $labels.instance }} does not answer"

      - alert: RdmascopeBlind
        expr: rdmascope_blind_reasons > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "a fault on {{ $labels.instance }} might not show; rdmascope why there says why"

      - alert: RdmascopeLosesData
        expr: >-
          increase(rdmascope_events_lost_total[5m]) + increase(rdmascope_samples_lost_total[5m]) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "rdmascoped on {{ $labels.instance }} keeps losing events or samples"

      - alert: RdmascopeOmitsPorts
        expr: rdmascope_ports_omitted > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} ports of {{ $labels.instance }} do not fit into a scrape; raise its series parameter"
