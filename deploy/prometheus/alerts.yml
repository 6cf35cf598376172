groups:
  - name: crosswire
    rules:
      # The console and the workers both export lag. Only the console's goes on when they are dead.
      - record: topic:crosswire_consumergroup_lag:sum
        expr: >
          sum by (consumergroup, topic) (
            max by (consumergroup, topic, partition) (crosswire_consumergroup_lag)
          )

      - alert: CrosswireNoWorker
        expr: absent(up{job="crosswire-worker"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker is running, so no event is processed.

      - alert: CrosswireProcessDown
        expr: up{job=~"crosswire-(worker|console|forwarder)"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: CrosswireWorkerStalled
        expr: crosswire_stalled_tasks > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} makes no progress. Its log says what it waits for."

      - alert: CrosswireDetectorStopped
        expr: max by (detector) (crosswire_stopped) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A fault in its topics has stopped {{ $labels.detector }}. See crosswire status."

      - alert: CrosswireWorkerNotReady
        expr: crosswire_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has been joining or restoring for 10 minutes."

      # A burst raises the lag once. This needs it to be higher than two minutes ago, time after time.
      - alert: CrosswireFallingBehind
        expr: >
          topic:crosswire_consumergroup_lag:sum > 1000
          and topic:crosswire_consumergroup_lag:sum
            >= topic:crosswire_consumergroup_lag:sum offset 2m
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The backlog on {{ $labels.topic }} has not shrunk for 10 minutes."

      - alert: CrosswireSlowAlerts
        expr: >
          histogram_quantile(0.99,
            sum by (detector, le) (rate(crosswire_event_to_alert_seconds_bucket[5m]))
          ) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Alerts of {{ $labels.detector }} come more than 5 s after their events."

      - alert: CrosswireRefusingEvents
        expr: >
          sum by (detector) (rate(crosswire_refused_total[5m]))
            / sum by (detector) (rate(crosswire_events_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.detector }} refuses over 5% of events. See crosswire dead-letters list."

      - alert: CrosswireRulesDiffer
        expr: count by (detector) (count by (detector, rules_version) (crosswire_rules_info)) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The workers of {{ $labels.detector }} have different rules."

      - alert: CrosswireNotForwarding
        expr: crosswire_forward_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} delivers no alerts. Its /readyz says why."
