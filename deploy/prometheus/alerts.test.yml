# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: one dead worker is a warning, and two are critical
    interval: 1m
    input_series:
      - {series: 'up{job="crosswire-worker", instance="a"}', values: 1 0x20}
      - {series: 'up{job="crosswire-worker", instance="b"}', values: 1x10 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: CrosswireProcessDown}
      - eval_time: 8m
        alertname: CrosswireProcessDown
        exp_alerts:
          - exp_labels: {severity: warning, job: crosswire-worker, instance: a}
            exp_annotations: {summary: a does not answer.}
      - {eval_time: 10m, alertname: CrosswireNoWorker}
      - eval_time: 13m
        alertname: CrosswireNoWorker
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No worker is running, so no event is processed."}

  - name: a stall fires, and a restore only if it never ends
    interval: 1m
    input_series:
      - {series: 'crosswire_stalled_tasks{instance="a"}', values: 0 1 0 0 2x5}
      - {series: 'crosswire_ready{instance="a"}', values: 0x5 1x10}
      - {series: 'crosswire_ready{instance="b"}', values: 0x15}
    alert_rule_test:
      - {eval_time: 2m, alertname: CrosswireWorkerStalled}
      - eval_time: 6m
        alertname: CrosswireWorkerStalled
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a makes no progress. Its log says what it waits for.}
      - eval_time: 12m
        alertname: CrosswireWorkerNotReady
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: b has been joining or restoring for 10 minutes.}

  - name: a growing backlog fires, and a draining burst or a steady trickle does not
    interval: 1m
    input_series:
      - series: crosswire_consumergroup_lag{consumergroup="g", topic="growing", partition="0"}
        values: 0+2000x20
      - series: crosswire_consumergroup_lag{consumergroup="g", topic="burst", partition="0"}
        values: 0 900000-30000x19
      - series: crosswire_consumergroup_lag{consumergroup="g", topic="trickle", partition="0", job="crosswire-worker"}
        values: 600x20
      - series: crosswire_consumergroup_lag{consumergroup="g", topic="trickle", partition="0", job="crosswire-console"}
        values: 600x20
    alert_rule_test:
      - eval_time: 15m
        alertname: CrosswireFallingBehind
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: g, topic: growing}
            exp_annotations: {summary: The backlog on growing has not shrunk for 10 minutes.}

  - name: slow alerts fire, and quick ones do not
    interval: 1m
    input_series:
      - {series: 'crosswire_event_to_alert_seconds_bucket{detector="hunts", le="5.0"}', values: 0+90x25}
      - {series: 'crosswire_event_to_alert_seconds_bucket{detector="hunts", le="10.0"}', values: 0+100x25}
      - {series: 'crosswire_event_to_alert_seconds_bucket{detector="hunts", le="+Inf"}', values: 0+100x25}
      - {series: 'crosswire_event_to_alert_seconds_bucket{detector="finance", le="5.0"}', values: 0+100x25}
      - {series: 'crosswire_event_to_alert_seconds_bucket{detector="finance", le="+Inf"}', values: 0+100x25}
    alert_rule_test:
      - eval_time: 20m
        alertname: CrosswireSlowAlerts
        exp_alerts:
          - exp_labels: {severity: warning, detector: hunts}
            exp_annotations: {summary: Alerts of hunts come more than 5 s after their events.}

  - name: many refusals fire, and a few or an idle stream do not
    interval: 1m
    input_series:
      - {series: 'crosswire_events_total{detector="hunts"}', values: 0+100x20}
      - {series: 'crosswire_refused_total{detector="hunts"}', values: 0+10x20}
      - {series: 'crosswire_events_total{detector="finance"}', values: 0+100x20}
      - {series: 'crosswire_refused_total{detector="finance"}', values: 0+1x20}
      - {series: 'crosswire_events_total{detector="narrative"}', values: 0x20}
      - {series: 'crosswire_refused_total{detector="narrative"}', values: 0x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: CrosswireRefusingEvents
        exp_alerts:
          - exp_labels: {severity: warning, detector: hunts}
            exp_annotations: {summary: hunts refuses over 5% of events. See crosswire dead-letters list.}

  - name: rules that stay different fire, and a rollout does not
    interval: 1m
    input_series:
      - {series: 'crosswire_rules_info{detector="hunts", rules_version="old", instance="a"}', values: 1x20}
      - {series: 'crosswire_rules_info{detector="hunts", rules_version="new", instance="b"}', values: 1x20}
      - {series: 'crosswire_rules_info{detector="finance", rules_version="old", instance="c"}', values: 1x3 stale}
      - {series: 'crosswire_rules_info{detector="finance", rules_version="new", instance="d"}', values: 1x20}
    alert_rule_test:
      - eval_time: 12m
        alertname: CrosswireRulesDiffer
        exp_alerts:
          - exp_labels: {severity: warning, detector: hunts}
            exp_annotations: {summary: The workers of hunts have different rules.}

  - name: a forwarder fires only if it keeps failing
    interval: 1m
    input_series:
      - {series: 'crosswire_forward_ready{instance="a"}', values: 1 0 0 1 0x10}
    alert_rule_test:
      - {eval_time: 7m, alertname: CrosswireNotForwarding}
      - eval_time: 10m
        alertname: CrosswireNotForwarding
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a delivers no alerts. Its /readyz says why.}

  - name: a stopped detector fires once, however many workers report it
    interval: 1m
    input_series:
      - {series: 'crosswire_stopped{instance="a", detector="hunts"}', values: 0 1x5}
      - {series: 'crosswire_stopped{instance="b", detector="hunts"}', values: 0 1x5}
      - {series: 'crosswire_stopped{instance="a", detector="finance"}', values: 0x6}
    alert_rule_test:
      - eval_time: 3m
        alertname: CrosswireDetectorStopped
        exp_alerts:
          - exp_labels: {severity: critical, detector: hunts}
            exp_annotations: {summary: A fault in its topics has stopped hunts. See crosswire status.}
