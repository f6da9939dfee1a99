# Prometheus alert rules for Rideout's meters. docs/meters.md explains them.
#
# increase() can't see the step that a counter took before its first scrape, so each rule on
# a counter also fires for a series that is new and above zero.
groups:
  - name: rideout
    rules:
      - alert: RideoutCircuitNotClosed
        expr: |
          sum without (state) (rideout_circuit_state{state!="closed"}) > 0
          unless ignoring (force) rideout_circuit_forced{force="open"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.dependency }} has been away from {{ $labels.instance }} for a minute"
          description: Calls wait or fail at once. Mend the server, and the circuit closes by itself.

      - alert: RideoutCircuitOpened
        expr: |
          increase(rideout_alerts_total{alert="circuit-opened"}[10m]) > 0
          or (rideout_alerts_total{alert="circuit-opened"} > 0 unless rideout_alerts_total{alert="circuit-opened"} offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "The circuit of {{ $labels.dependency }} opened on {{ $labels.instance }}"
          description: It may have closed since. The log or the journal has the causes.

      - alert: RideoutCircuitForced
        expr: rideout_circuit_forced > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.dependency }} is still forced {{ $labels.force }} on {{ $labels.instance }}"
          description: Release it when the work is done.

      - alert: RideoutCommitUnknown
        expr: |
          increase(rideout_commits_lost_total{outcome="unknown"}[10m]) > 0
          or (rideout_commits_lost_total{outcome="unknown"} > 0 unless rideout_commits_lost_total{outcome="unknown"} offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "A commit to {{ $labels.dependency }} has an unknown outcome"
          description: Find SQLState 08007 in the log, and settle its id with rideout outcome.

      - alert: RideoutDataLost
        expr: |
          increase(rideout_alerts_total{alert="data-lost"}[10m]) > 0
          or (rideout_alerts_total{alert="data-lost"} > 0 unless rideout_alerts_total{alert="data-lost"} offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.dependency }} no longer has a commit that it acknowledged"
          description: A failover or a restore has lost writes. Reconcile them.

      - alert: RideoutUnguarded
        expr: rideout_alerts_total{alert="unguarded"} > 0
        labels: {severity: warning}
        annotations:
          summary: "Commits to {{ $labels.dependency }} run without the guard"
          description: The process's log has the reason and the steps. This clears when the process restarts.

      - alert: RideoutSweepBehind
        expr: increase(rideout_alerts_total{alert="sweep-behind"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The commit guard's table in {{ $labels.dependency }} isn't being swept"
          description: Leave the login one connection beyond its pools. The process's log has the error.

      - alert: RideoutDeliveryStuck
        expr: increase(rideout_alerts_total{alert=~"handler-stuck|message-stuck|topic-set-aside"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Some work for {{ $labels.dependency }} stands still ({{ $labels.alert }})"
          description: The process's log names the handlers, the message or the topic.

      - alert: RideoutCallsFailing
        expr: |
          sum without (cause, reason) (
            increase(rideout_gave_up_total[10m]) > 0
            or (rideout_gave_up_total > 0 unless rideout_gave_up_total offset 10m)
          )
        labels: {severity: warning}
        annotations:
          summary: "Calls to {{ $labels.dependency }} failed for good on {{ $labels.instance }}"
          description: The labels reason and cause of the counter say why.

      - alert: RideoutShedding
        expr: |
          increase(rideout_shed_total[10m]) > 0
          or (rideout_shed_total > 0 unless rideout_shed_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} turns calls to {{ $labels.dependency }} away"
          description: More callers wait than max-waiting allows.

      - alert: RideoutParked
        expr: |
          increase(rideout_parked_total[10m]) > 0
          or (rideout_parked_total > 0 unless rideout_parked_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.dependency }} has made a dead letter"
          description: See rideout dead list.

      - alert: RideoutKeysBlocked
        expr: max without (instance) (rideout_outbox_parked_keys) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Keys of {{ $labels.dependency }} wait behind dead letters"
          description: Retry or discard them with rideout dead.

      - alert: RideoutBacklogOld
        expr: max without (instance) (rideout_outbox_backlog_age_seconds) > 300
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A message for {{ $labels.dependency }} has waited over 5 minutes"
          description: See rideout outbox status.

      - alert: RideoutJobsOverdue
        expr: max without (instance) (rideout_jobs_overdue_seconds) > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A job of {{ $labels.dependency }} is over 5 minutes late"
          description: Its worker is missing, paused or too slow.

      - alert: RideoutUnwanted
        expr: max without (instance) (rideout_outbox_unwanted) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No destination wants some messages in {{ $labels.outbox }}"
          description: See rideout outbox status for their topics.

      - alert: RideoutBacklogUnknown
        expr: rideout_outbox_status_age_seconds > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot count the outbox {{ $labels.outbox }}"
          description: Its backlog meters show old values.

      - alert: RideoutRelayNotStarted
        expr: rideout_relay_running == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The relay on {{ $labels.instance }} has not reached its database"
          description: It keeps trying. Its log has the cause.

      - alert: RideoutStreamLost
        expr: rideout_stream_lost > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The relay on {{ $labels.instance }} cannot read the database log"
          description: It polls meanwhile, and nothing is lost.

      - alert: RideoutBrokerLost
        expr: rideout_broker_lost > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The consumer {{ $labels.dependency }} on {{ $labels.instance }} cannot read from its broker"
          description: It keeps trying, and its messages stay in the broker.
