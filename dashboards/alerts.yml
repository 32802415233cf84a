# Generated. Change dashboards/source, and run .tools/dashboards/bin/python dashboards/source/generate.py
groups:
- name: creel-daemons
  rules:
  - alert: CreelRouterDown
    expr: up{job="creel", role="router"} == 0
    for: 2m
    labels:
      severity: warning
    annotations:
      summary: Router {{ $labels.instance }} does not answer.
      runbook_url: docs/runbook.md#creelrouterdown
  - alert: CreelNoRouter
    expr: (sum(up{job="creel", role="router"}) or vector(0)) == 0
    for: 1m
    labels:
      severity: critical
    annotations:
      summary: No router answers, so no app can be submitted or launched.
      runbook_url: docs/runbook.md#creelnorouter
  - alert: CreelNoReconciler
    expr: sum(creel_router_reconciler) == 0
    for: 2m
    labels:
      severity: critical
    annotations:
      summary: No router is elected, so nothing would fail over.
      runbook_url: docs/runbook.md#creelnoreconciler
  - alert: CreelManagerDown
    expr: up{job="creel", role="manager"} == 0
    for: 2m
    labels:
      severity: warning
    annotations:
      summary: Manager {{ $labels.instance }} of {{ $labels.subcluster }} does not answer.
      runbook_url: docs/runbook.md#creelmanagerdown
  - alert: CreelManagerMissing
    expr: max by (subcluster) (creel_subcluster_managers) - (count by (subcluster) (up{job="creel", role="manager"}) or 0 * max by (subcluster) (creel_subcluster_managers)) > 0
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: No router has ever reached {{ $value | printf "%.0f" }} of the managers listed for {{ $labels.subcluster }}.
      runbook_url: docs/runbook.md#creelmanagermissing
  - alert: CreelNoLeader
    expr: max by (subcluster) (creel_manager_active or 0 * up{job="creel", role="manager"} or creel_subcluster_up) == 0
    for: 1m
    labels:
      severity: critical
    annotations:
      summary: No manager leads {{ $labels.subcluster }}.
      runbook_url: docs/runbook.md#creelnoleader
  - alert: CreelLeaderFlapping
    expr: max by (subcluster) (max_over_time(creel_manager_term[15m])) - min by (subcluster) (min_over_time(creel_manager_term[15m])) >= 3
    for: 0m
    labels:
      severity: warning
    annotations:
      summary: The lead of {{ $labels.subcluster }} was taken {{ $value | printf "%.0f" }} times in 15 minutes.
      runbook_url: docs/runbook.md#creelleaderflapping
- name: creel-failover
  rules:
  - alert: CreelSubclusterLost
    expr: max by (subcluster) (creel_subcluster_state{state="LOST"}) == 1
    for: 0m
    labels:
      severity: critical
    annotations:
      summary: 'Subcluster {{ $labels.subcluster }} is lost: its lease is revoked.'
      runbook_url: docs/runbook.md#creelsubclusterlost
  - alert: CreelSubclusterFlapping
    expr: max by (subcluster) (max_over_time(creel_subcluster_lease_epoch[1h])) - min by (subcluster) (min_over_time(creel_subcluster_lease_epoch[1h])) >= 2
    for: 0m
    labels:
      severity: warning
    annotations:
      summary: Subcluster {{ $labels.subcluster }} was lost and came back {{ $value | printf "%.0f" }} times in an hour.
      runbook_url: docs/runbook.md#creelsubclusterflapping
  - alert: CreelSubclusterStalled
    expr: max by (subcluster) (creel_subcluster_state{state="STALLED"}) == 1
    for: 1m
    labels:
      severity: critical
    annotations:
      summary: The manager of {{ $labels.subcluster }} answers, but its scheduler or store has stopped.
      runbook_url: docs/runbook.md#creelsubclusterstalled
  - alert: CreelNoLease
    expr: max by (subcluster) (creel_lease_held) == 0
    for: 2m
    labels:
      severity: critical
    annotations:
      summary: The manager of {{ $labels.subcluster }} holds no lease, so it launches nothing.
      runbook_url: docs/runbook.md#creelnolease
  - alert: CreelFailoverUnderWay
    expr: sum by (subcluster) (increase(creel_failover_moves_total[5m])) > 0
    for: 0m
    labels:
      severity: warning
    annotations:
      summary: 'Apps are moving away from {{ $labels.subcluster }}: about {{ $value | printf "%.0f" }} in 5 minutes.'
      runbook_url: docs/runbook.md#creelfailoverunderway
  - alert: CreelFailoverHeld
    expr: max(creel_failover_held) == 1
    for: 4h
    labels:
      severity: warning
    annotations:
      summary: Failover has been held for 4 hours.
      runbook_url: docs/runbook.md#creelfailoverheld
  - alert: CreelGlobalQueuesStale
    expr: max by (subcluster) (creel_subcluster_division_age_seconds) > 60
    for: 4m
    labels:
      severity: warning
    annotations:
      summary: Subcluster {{ $labels.subcluster }} is not getting its parts of the global queues.
      runbook_url: docs/runbook.md#creelglobalqueuesstale
  - alert: CreelTooLittleSpareCapacity
    expr: max by (subcluster) (creel_subcluster_used_memory_bytes - creel_subcluster_spare_memory_bytes) > 0
    for: 30m
    labels:
      severity: warning
    annotations:
      summary: If {{ $labels.subcluster }} were lost, the others would be {{ $value | humanize1024 }}B short of memory for its apps.
      runbook_url: docs/runbook.md#creeltoolittlesparecapacity
- name: creel-apps
  rules:
  - alert: CreelPendingAppsGrowing
    expr: max by (subcluster) (delta(creel_subcluster_pending_apps[15m])) > 20
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: 'Pending apps are piling up in {{ $labels.subcluster }}: {{ $value | printf "%.0f" }} more than 15 minutes ago.'
      runbook_url: docs/runbook.md#creelpendingappsgrowing
  - alert: CreelQueueBlocked
    expr: sum by (subcluster, queue) (creel_queue_pending_apps{reason!="starting"}) * (sum by (subcluster, queue) (increase(creel_queue_apps_launched_total[5m])) == bool 0) > 0
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: Queue {{ $labels.queue }} in {{ $labels.subcluster }} launches no app, while {{ $value | printf "%.0f" }} wait.
      runbook_url: docs/runbook.md#creelqueueblocked
  - alert: CreelAppWaitsLong
    expr: max by (subcluster) (creel_app_stage_age_seconds{stage="scheduling"}) > 3600
    for: 1m
    labels:
      severity: warning
    annotations:
      summary: An app in {{ $labels.subcluster }} has waited {{ $value | humanizeDuration }} for its ApplicationMaster.
      runbook_url: docs/runbook.md#creelappwaitslong
  - alert: CreelAppsStuck
    expr: max by (subcluster, stage) (creel_app_stage_age_seconds{stage!~"scheduling|running"}) > 300
    for: 1m
    labels:
      severity: warning
    annotations:
      summary: An app in {{ $labels.subcluster }} has been {{ $labels.stage }} for {{ $value | humanizeDuration }}.
      runbook_url: docs/runbook.md#creelappsstuck
  - alert: CreelSlowApps
    expr: max by (subcluster, queue) (creel_queue_running_app_age_seconds) > 86400
    for: 0m
    labels:
      severity: info
    annotations:
      summary: An app of queue {{ $labels.queue }} in {{ $labels.subcluster }} has run for {{ $value | humanizeDuration }}.
      runbook_url: docs/runbook.md#creelslowapps
  - alert: CreelBreakerOpen
    expr: max by (subcluster, limit) (avg_over_time(creel_breaker_open[5m])) > 0.5
    for: 1m
    labels:
      severity: critical
    annotations:
      summary: Subcluster {{ $labels.subcluster }} refuses new apps, at limits.{{ $labels.limit }}.
      runbook_url: docs/runbook.md#creelbreakeropen
  - alert: CreelSubmissionsRefused
    expr: sum(increase(creel_rpc_errors_total{role="router", method="submitApplication"}[10m])) / (sum(increase(creel_rpc_duration_seconds_count{role="router", method="submitApplication"}[10m])) + 1) > 0.8
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: Routers refuse nearly every submission.
      runbook_url: docs/runbook.md#creelsubmissionsrefused
- name: creel-internals
  rules:
  - alert: CreelEventBacklog
    expr: max by (role, subcluster, instance, queue) (creel_event_backlog_age_seconds{queue=~"deliveries|cluster|clients|launches|announcements|store|plugins|node|disk|supervisor"}) > 5
    for: 2m
    labels:
      severity: critical
    annotations:
      summary: Events wait {{ $value | humanizeDuration }} in the {{ $labels.queue }} queue of {{ $labels.role }} {{ $labels.instance }}.
      runbook_url: docs/runbook.md#creeleventbacklog
  - alert: CreelEventBacklogDeep
    expr: max by (role, subcluster, instance, queue) (creel_event_backlog{queue=~"deliveries|cluster|clients|launches|announcements|store|plugins|node|disk|supervisor"}) > 5000
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ $value | printf "%.0f" }} events wait in the {{ $labels.queue }} queue of {{ $labels.role }} {{ $labels.instance }}.'
      runbook_url: docs/runbook.md#creeleventbacklogdeep
  - alert: CreelStoreLarge
    expr: max by (role, subcluster, instance) (creel_store_bytes) > 2147483648
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: The store of {{ $labels.role }} {{ $labels.instance }} holds {{ $value | humanize1024 }}B.
      runbook_url: docs/runbook.md#creelstorelarge
  - alert: CreelStoreSlow
    expr: histogram_quantile(0.99, sum by (role, subcluster, instance, le) (rate(creel_store_duration_seconds_bucket{operation="commit"}[5m]))) > 1
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: The slowest 1% of the commits of {{ $labels.role }} {{ $labels.instance }} take {{ $value | humanizeDuration }} or more.
      runbook_url: docs/runbook.md#creelstoreslow
  - alert: CreelStoreFailing
    expr: sum by (role, subcluster, instance) (rate(creel_store_errors_total[3m])) > 0
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: Calls from {{ $labels.role }} {{ $labels.instance }} to its store keep failing.
      runbook_url: docs/runbook.md#creelstorefailing
- name: creel-plugins
  rules:
  - alert: CreelPluginRolledBack
    expr: sum by (kind) (increase(creel_plugin_rollbacks_total[30m])) > 0
    for: 0m
    labels:
      severity: warning
    annotations:
      summary: Creel rolled back a release of its {{ $labels.kind }} plugin.
      runbook_url: docs/runbook.md#creelpluginrolledback
  - alert: CreelPluginFaulting
    expr: sum by (kind, fault) (rate(creel_plugin_faults_total[5m])) > 0
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: Calls to the {{ $labels.kind }} plugin keep failing with {{ $labels.fault }}.
      runbook_url: docs/runbook.md#creelpluginfaulting
- name: creel-nodes
  rules:
  - alert: CreelNodesLost
    expr: sum by (subcluster) (creel_nodes{state="LOST"}) / sum by (subcluster) (creel_nodes{state=~"RUNNING|UNHEALTHY|DECOMMISSIONING|LOST"}) > 0.05
    for: 2m
    labels:
      severity: warning
    annotations:
      summary: '{{ $value | humanizePercentage }} of the nodes of {{ $labels.subcluster }} are lost.'
      runbook_url: docs/runbook.md#creelnodeslost
  - alert: CreelNodesUnhealthy
    expr: sum by (subcluster) (creel_nodes{state="UNHEALTHY"}) / sum by (subcluster) (creel_nodes{state=~"RUNNING|UNHEALTHY|DECOMMISSIONING|LOST"}) > 0.05
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ $value | humanizePercentage }} of the nodes of {{ $labels.subcluster }} are unhealthy.'
      runbook_url: docs/runbook.md#creelnodesunhealthy
