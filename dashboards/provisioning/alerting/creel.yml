# Generated. Change dashboards/source, and run .tools/dashboards/bin/python dashboards/source/generate.py
apiVersion: 1
groups:
- name: creel-daemons
  folder: Creel
  interval: 30s
  rules:
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: up{job="creel", role="router"} == 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 2m
    noDataState: OK
    title: CreelRouterDown
    annotations:
      summary: Router {{ $labels.instance }} does not answer.
      runbook_url: docs/runbook.md#creelrouterdown
    labels:
      severity: warning
    uid: CreelRouterDown
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: (sum(up{job="creel", role="router"}) or vector(0)) == 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 1m
    noDataState: OK
    title: CreelNoRouter
    annotations:
      summary: No router answers, so no app can be submitted or launched.
      runbook_url: docs/runbook.md#creelnorouter
    labels:
      severity: critical
    uid: CreelNoRouter
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: sum(creel_router_reconciler) == 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 2m
    noDataState: OK
    title: CreelNoReconciler
    annotations:
      summary: No router is elected, so nothing would fail over.
      runbook_url: docs/runbook.md#creelnoreconciler
    labels:
      severity: critical
    uid: CreelNoReconciler
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: up{job="creel", role="manager"} == 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 2m
    noDataState: OK
    title: CreelManagerDown
    annotations:
      summary: Manager {{ $labels.instance }} of {{ $labels.subcluster }} does not answer.
      runbook_url: docs/runbook.md#creelmanagerdown
    labels:
      severity: warning
    uid: CreelManagerDown
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster) (creel_subcluster_managers) - (count by (subcluster) (up{job="creel", role="manager"}) or 0 * max by (subcluster) (creel_subcluster_managers)) > 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 10m
    noDataState: OK
    title: CreelManagerMissing
    annotations:
      summary: No router has ever reached {{ $values.A.Value | printf "%.0f" }} of the managers listed for {{ $labels.subcluster }}.
      runbook_url: docs/runbook.md#creelmanagermissing
    labels:
      severity: warning
    uid: CreelManagerMissing
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster) (creel_manager_active or 0 * up{job="creel", role="manager"} or creel_subcluster_up) == 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 1m
    noDataState: OK
    title: CreelNoLeader
    annotations:
      summary: No manager leads {{ $labels.subcluster }}.
      runbook_url: docs/runbook.md#creelnoleader
    labels:
      severity: critical
    uid: CreelNoLeader
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster) (max_over_time(creel_manager_term[15m])) - min by (subcluster) (min_over_time(creel_manager_term[15m])) >= 3
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 0m
    noDataState: OK
    title: CreelLeaderFlapping
    annotations:
      summary: The lead of {{ $labels.subcluster }} was taken {{ $values.A.Value | printf "%.0f" }} times in 15 minutes.
      runbook_url: docs/runbook.md#creelleaderflapping
    labels:
      severity: warning
    uid: CreelLeaderFlapping
- name: creel-failover
  folder: Creel
  interval: 30s
  rules:
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster) (creel_subcluster_state{state="LOST"}) == 1
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 0m
    noDataState: OK
    title: CreelSubclusterLost
    annotations:
      summary: 'Subcluster {{ $labels.subcluster }} is lost: its lease is revoked.'
      runbook_url: docs/runbook.md#creelsubclusterlost
    labels:
      severity: critical
    uid: CreelSubclusterLost
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster) (max_over_time(creel_subcluster_lease_epoch[1h])) - min by (subcluster) (min_over_time(creel_subcluster_lease_epoch[1h])) >= 2
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 0m
    noDataState: OK
    title: CreelSubclusterFlapping
    annotations:
      summary: Subcluster {{ $labels.subcluster }} was lost and came back {{ $values.A.Value | printf "%.0f" }} times in an hour.
      runbook_url: docs/runbook.md#creelsubclusterflapping
    labels:
      severity: warning
    uid: CreelSubclusterFlapping
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster) (creel_subcluster_state{state="STALLED"}) == 1
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 1m
    noDataState: OK
    title: CreelSubclusterStalled
    annotations:
      summary: The manager of {{ $labels.subcluster }} answers, but its scheduler or store has stopped.
      runbook_url: docs/runbook.md#creelsubclusterstalled
    labels:
      severity: critical
    uid: CreelSubclusterStalled
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster) (creel_lease_held) == 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 2m
    noDataState: OK
    title: CreelNoLease
    annotations:
      summary: The manager of {{ $labels.subcluster }} holds no lease, so it launches nothing.
      runbook_url: docs/runbook.md#creelnolease
    labels:
      severity: critical
    uid: CreelNoLease
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: sum by (subcluster) (increase(creel_failover_moves_total[5m])) > 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 0m
    noDataState: OK
    title: CreelFailoverUnderWay
    annotations:
      summary: 'Apps are moving away from {{ $labels.subcluster }}: about {{ $values.A.Value | printf "%.0f" }} in 5 minutes.'
      runbook_url: docs/runbook.md#creelfailoverunderway
    labels:
      severity: warning
    uid: CreelFailoverUnderWay
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max(creel_failover_held) == 1
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 4h
    noDataState: OK
    title: CreelFailoverHeld
    annotations:
      summary: Failover has been held for 4 hours.
      runbook_url: docs/runbook.md#creelfailoverheld
    labels:
      severity: warning
    uid: CreelFailoverHeld
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster) (creel_subcluster_division_age_seconds) > 60
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 4m
    noDataState: OK
    title: CreelGlobalQueuesStale
    annotations:
      summary: Subcluster {{ $labels.subcluster }} is not getting its parts of the global queues.
      runbook_url: docs/runbook.md#creelglobalqueuesstale
    labels:
      severity: warning
    uid: CreelGlobalQueuesStale
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster) (creel_subcluster_used_memory_bytes - creel_subcluster_spare_memory_bytes) > 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 30m
    noDataState: OK
    title: CreelTooLittleSpareCapacity
    annotations:
      summary: If {{ $labels.subcluster }} were lost, the others would be {{ $values.A.Value | humanize1024 }}B short of memory for its apps.
      runbook_url: docs/runbook.md#creeltoolittlesparecapacity
    labels:
      severity: warning
    uid: CreelTooLittleSpareCapacity
- name: creel-apps
  folder: Creel
  interval: 30s
  rules:
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster) (delta(creel_subcluster_pending_apps[15m])) > 20
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 10m
    noDataState: OK
    title: CreelPendingAppsGrowing
    annotations:
      summary: 'Pending apps are piling up in {{ $labels.subcluster }}: {{ $values.A.Value | printf "%.0f" }} more than 15 minutes ago.'
      runbook_url: docs/runbook.md#creelpendingappsgrowing
    labels:
      severity: warning
    uid: CreelPendingAppsGrowing
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: sum by (subcluster, queue) (creel_queue_pending_apps{reason!="starting"}) * (sum by (subcluster, queue) (increase(creel_queue_apps_launched_total[5m])) == bool 0) > 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 10m
    noDataState: OK
    title: CreelQueueBlocked
    annotations:
      summary: Queue {{ $labels.queue }} in {{ $labels.subcluster }} launches no app, while {{ $values.A.Value | printf "%.0f" }} wait.
      runbook_url: docs/runbook.md#creelqueueblocked
    labels:
      severity: warning
    uid: CreelQueueBlocked
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster) (creel_app_stage_age_seconds{stage="scheduling"}) > 3600
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 1m
    noDataState: OK
    title: CreelAppWaitsLong
    annotations:
      summary: An app in {{ $labels.subcluster }} has waited {{ $values.A.Value | humanizeDuration }} for its ApplicationMaster.
      runbook_url: docs/runbook.md#creelappwaitslong
    labels:
      severity: warning
    uid: CreelAppWaitsLong
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster, stage) (creel_app_stage_age_seconds{stage!~"scheduling|running"}) > 300
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 1m
    noDataState: OK
    title: CreelAppsStuck
    annotations:
      summary: An app in {{ $labels.subcluster }} has been {{ $labels.stage }} for {{ $values.A.Value | humanizeDuration }}.
      runbook_url: docs/runbook.md#creelappsstuck
    labels:
      severity: warning
    uid: CreelAppsStuck
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster, queue) (creel_queue_running_app_age_seconds) > 86400
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 0m
    noDataState: OK
    title: CreelSlowApps
    annotations:
      summary: An app of queue {{ $labels.queue }} in {{ $labels.subcluster }} has run for {{ $values.A.Value | humanizeDuration }}.
      runbook_url: docs/runbook.md#creelslowapps
    labels:
      severity: info
    uid: CreelSlowApps
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (subcluster, limit) (avg_over_time(creel_breaker_open[5m])) > 0.5
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 1m
    noDataState: OK
    title: CreelBreakerOpen
    annotations:
      summary: Subcluster {{ $labels.subcluster }} refuses new apps, at limits.{{ $labels.limit }}.
      runbook_url: docs/runbook.md#creelbreakeropen
    labels:
      severity: critical
    uid: CreelBreakerOpen
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: sum(increase(creel_rpc_errors_total{role="router", method="submitApplication"}[10m])) / (sum(increase(creel_rpc_duration_seconds_count{role="router", method="submitApplication"}[10m])) + 1) > 0.8
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 5m
    noDataState: OK
    title: CreelSubmissionsRefused
    annotations:
      summary: Routers refuse nearly every submission.
      runbook_url: docs/runbook.md#creelsubmissionsrefused
    labels:
      severity: warning
    uid: CreelSubmissionsRefused
- name: creel-internals
  folder: Creel
  interval: 30s
  rules:
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (role, subcluster, instance, queue) (creel_event_backlog_age_seconds{queue=~"deliveries|cluster|clients|launches|announcements|store|plugins|node|disk|supervisor"}) > 5
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 2m
    noDataState: OK
    title: CreelEventBacklog
    annotations:
      summary: Events wait {{ $values.A.Value | humanizeDuration }} in the {{ $labels.queue }} queue of {{ $labels.role }} {{ $labels.instance }}.
      runbook_url: docs/runbook.md#creeleventbacklog
    labels:
      severity: critical
    uid: CreelEventBacklog
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (role, subcluster, instance, queue) (creel_event_backlog{queue=~"deliveries|cluster|clients|launches|announcements|store|plugins|node|disk|supervisor"}) > 5000
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 5m
    noDataState: OK
    title: CreelEventBacklogDeep
    annotations:
      summary: '{{ $values.A.Value | printf "%.0f" }} events wait in the {{ $labels.queue }} queue of {{ $labels.role }} {{ $labels.instance }}.'
      runbook_url: docs/runbook.md#creeleventbacklogdeep
    labels:
      severity: warning
    uid: CreelEventBacklogDeep
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: max by (role, subcluster, instance) (creel_store_bytes) > 2147483648
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 15m
    noDataState: OK
    title: CreelStoreLarge
    annotations:
      summary: The store of {{ $labels.role }} {{ $labels.instance }} holds {{ $values.A.Value | humanize1024 }}B.
      runbook_url: docs/runbook.md#creelstorelarge
    labels:
      severity: warning
    uid: CreelStoreLarge
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: histogram_quantile(0.99, sum by (role, subcluster, instance, le) (rate(creel_store_duration_seconds_bucket{operation="commit"}[5m]))) > 1
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 10m
    noDataState: OK
    title: CreelStoreSlow
    annotations:
      summary: The slowest 1% of the commits of {{ $labels.role }} {{ $labels.instance }} take {{ $values.A.Value | humanizeDuration }} or more.
      runbook_url: docs/runbook.md#creelstoreslow
    labels:
      severity: warning
    uid: CreelStoreSlow
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: sum by (role, subcluster, instance) (rate(creel_store_errors_total[3m])) > 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 5m
    noDataState: OK
    title: CreelStoreFailing
    annotations:
      summary: Calls from {{ $labels.role }} {{ $labels.instance }} to its store keep failing.
      runbook_url: docs/runbook.md#creelstorefailing
    labels:
      severity: critical
    uid: CreelStoreFailing
- name: creel-plugins
  folder: Creel
  interval: 30s
  rules:
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: sum by (kind) (increase(creel_plugin_rollbacks_total[30m])) > 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 0m
    noDataState: OK
    title: CreelPluginRolledBack
    annotations:
      summary: Creel rolled back a release of its {{ $labels.kind }} plugin.
      runbook_url: docs/runbook.md#creelpluginrolledback
    labels:
      severity: warning
    uid: CreelPluginRolledBack
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: sum by (kind, fault) (rate(creel_plugin_faults_total[5m])) > 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 10m
    noDataState: OK
    title: CreelPluginFaulting
    annotations:
      summary: Calls to the {{ $labels.kind }} plugin keep failing with {{ $labels.fault }}.
      runbook_url: docs/runbook.md#creelpluginfaulting
    labels:
      severity: warning
    uid: CreelPluginFaulting
- name: creel-nodes
  folder: Creel
  interval: 30s
  rules:
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: sum by (subcluster) (creel_nodes{state="LOST"}) / sum by (subcluster) (creel_nodes{state=~"RUNNING|UNHEALTHY|DECOMMISSIONING|LOST"}) > 0.05
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 2m
    noDataState: OK
    title: CreelNodesLost
    annotations:
      summary: '{{ $values.A.Value | humanizePercentage }} of the nodes of {{ $labels.subcluster }} are lost.'
      runbook_url: docs/runbook.md#creelnodeslost
    labels:
      severity: warning
    uid: CreelNodesLost
  - condition: B
    data:
    - datasourceUid: creel-prometheus
      model:
        expr: sum by (subcluster) (creel_nodes{state="UNHEALTHY"}) / sum by (subcluster) (creel_nodes{state=~"RUNNING|UNHEALTHY|DECOMMISSIONING|LOST"}) > 0.05
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A) || is_inf($A)
        type: math
        datasource:
          type: __expr__
          uid: __expr__
        refId: B
      refId: B
    execErrState: Error
    for: 5m
    noDataState: OK
    title: CreelNodesUnhealthy
    annotations:
      summary: '{{ $values.A.Value | humanizePercentage }} of the nodes of {{ $labels.subcluster }} are unhealthy.'
      runbook_url: docs/runbook.md#creelnodesunhealthy
    labels:
      severity: warning
    uid: CreelNodesUnhealthy
