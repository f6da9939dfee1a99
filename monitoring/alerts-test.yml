# promtool test rules monitoring/alerts-test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a counter that first appears at 1 fires, and then rests
    interval: 1m
    input_series:
      - {series: 'rideout_alerts_total{dependency="db", instance="a", alert="circuit-opened"}', values: '_x5 1x30'}
      - {series: 'rideout_commits_lost_total{dependency="db", instance="a", outcome="unknown"}', values: '_x5 1x30'}
      - {series: 'rideout_alerts_total{dependency="db", instance="a", alert="data-lost"}', values: '_x5 1x30'}
      - {series: 'rideout_gave_up_total{dependency="db", instance="a", reason="deadline", cause="other"}', values: '_x5 1x30'}
      - {series: 'rideout_shed_total{dependency="db", instance="a"}', values: '_x5 1x30'}
      - {series: 'rideout_parked_total{dependency="db", instance="a"}', values: '_x5 1x30'}
    promql_expr_test:
      - expr: &firing count by (alertname, dependency) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="RideoutCircuitOpened", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutCommitUnknown", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutDataLost", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutCallsFailing", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutShedding", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutParked", dependency="db"}', value: 1}
      - expr: *firing
        eval_time: 20m
        exp_samples: []

  - name: a step of an old counter fires, and then rests
    interval: 1m
    input_series:
      - {series: 'rideout_alerts_total{dependency="db", instance="a", alert="circuit-opened"}', values: '0x20 1x30'}
      - {series: 'rideout_commits_lost_total{dependency="db", instance="a", outcome="unknown"}', values: '0x20 1x30'}
      - {series: 'rideout_alerts_total{dependency="db", instance="a", alert="data-lost"}', values: '0x20 1x30'}
      - {series: 'rideout_gave_up_total{dependency="db", instance="a", reason="deadline", cause="other"}', values: '0x20 1x30'}
      - {series: 'rideout_shed_total{dependency="db", instance="a"}', values: '0x20 1x30'}
      - {series: 'rideout_parked_total{dependency="db", instance="a"}', values: '0x20 1x30'}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 21m
        exp_samples:
          - {labels: '{alertname="RideoutCircuitOpened", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutCommitUnknown", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutDataLost", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutCallsFailing", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutShedding", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutParked", dependency="db"}', value: 1}
      - expr: *firing
        eval_time: 40m
        exp_samples: []

  - name: a restart that zeroes a counter is no event
    interval: 1m
    input_series:
      - {series: 'rideout_alerts_total{dependency="db", instance="a", alert="circuit-opened"}', values: '3x20 0x20'}
      - {series: 'rideout_commits_lost_total{dependency="db", instance="a", outcome="unknown"}', values: '3x20 0x20'}
      - {series: 'rideout_alerts_total{dependency="db", instance="a", alert="data-lost"}', values: '3x20 0x20'}
      - {series: 'rideout_gave_up_total{dependency="db", instance="a", reason="deadline", cause="other"}', values: '3x20 0x20'}
      - {series: 'rideout_shed_total{dependency="db", instance="a"}', values: '3x20 0x20'}
      - {series: 'rideout_parked_total{dependency="db", instance="a"}', values: '3x20 0x20'}
    promql_expr_test:
      - expr: *firing
        eval_time: 23m
        exp_samples: []

  - name: an outage fires once across its states, until the circuit closes
    interval: 1m
    input_series:
      - {series: 'rideout_circuit_state{dependency="db", instance="a", state="closed"}', values: '1 0 0 0 0 1'}
      - {series: 'rideout_circuit_state{dependency="db", instance="a", state="open"}', values: '0 1 0 1 0 0'}
      - {series: 'rideout_circuit_state{dependency="db", instance="a", state="half-open"}', values: '0 0 1 0 1 0'}
      - {series: 'rideout_circuit_forced{dependency="db", instance="a", force="open"}', values: '0x5'}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="RideoutCircuitNotClosed", dependency="db"}', value: 1}
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="RideoutCircuitNotClosed", dependency="db"}', value: 1}
      - expr: *firing
        eval_time: 5m
        exp_samples: []

  - name: a circuit forced open is no outage, but is not forgotten
    interval: 1m
    input_series:
      - {series: 'rideout_circuit_state{dependency="db", instance="a", state="open"}', values: '1x40'}
      - {series: 'rideout_circuit_forced{dependency="db", instance="a", force="open"}', values: '1x40'}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="RideoutCircuitForced", dependency="db"}', value: 1}

  - name: a missing guard fires for as long as the process lives
    interval: 1m
    input_series:
      - {series: 'rideout_alerts_total{dependency="db", instance="a", alert="unguarded"}', values: '0 1x60'}
    promql_expr_test:
      - expr: *firing
        eval_time: 0m
        exp_samples: []
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="RideoutUnguarded", dependency="db"}', value: 1}

  - name: a sweep that falls behind, and work that stands still, fire for an hour
    interval: 1m
    input_series:
      - {series: 'rideout_alerts_total{dependency="db", instance="a", alert="sweep-behind"}', values: '0 1x90'}
      - {series: 'rideout_alerts_total{dependency="mail", instance="a", alert="handler-stuck"}', values: '0 1x90'}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="RideoutSweepBehind", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutDeliveryStuck", dependency="mail"}', value: 1}
      - expr: *firing
        eval_time: 90m
        exp_samples: []

  - name: gauges fire past their limits, and once for relays that share an outbox
    interval: 1m
    input_series:
      - {series: 'rideout_outbox_parked_keys{dependency="db", instance="a"}', values: '0x20 1x20 0x5'}
      - {series: 'rideout_outbox_backlog_age_seconds{dependency="db", instance="a"}', values: '300x20 301x20 300x5'}
      - {series: 'rideout_jobs_overdue_seconds{dependency="db", instance="a"}', values: '300x20 301x20 300x5'}
      - {series: 'rideout_outbox_unwanted{instance="a"}', values: '0x20 1x20 0x5'}
      - {series: 'rideout_outbox_status_age_seconds{instance="a"}', values: '130x20 301x20 130x5'}
      - {series: 'rideout_relay_running{instance="a"}', values: '1x20 0x20 1x5'}
      - {series: 'rideout_stream_lost{dependency="db", instance="a"}', values: '0x20 1x20 0x5'}
      - {series: 'rideout_broker_lost{dependency="db", instance="a"}', values: '0x20 1x20 0x5'}
      - {series: 'rideout_outbox_backlog_age_seconds{dependency="db", instance="b"}', values: '0x20 400x20 0x5'}
    promql_expr_test:
      - expr: *firing
        eval_time: 21m
        exp_samples: []
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="RideoutKeysBlocked", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutBacklogOld", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutJobsOverdue", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutUnwanted"}', value: 1}
          - {labels: '{alertname="RideoutBacklogUnknown"}', value: 1}
          - {labels: '{alertname="RideoutRelayNotStarted"}', value: 1}
          - {labels: '{alertname="RideoutStreamLost", dependency="db"}', value: 1}
          - {labels: '{alertname="RideoutBrokerLost", dependency="db"}', value: 1}
      - expr: *firing
        eval_time: 43m
        exp_samples: []
