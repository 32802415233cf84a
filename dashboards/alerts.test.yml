# Generated. Change dashboards/source, and run .tools/dashboards/bin/python dashboards/source/generate.py
rule_files:
- alerts.yml
evaluation_interval: 1m
tests:
- name: 'CreelRouterDown: it dies'
  interval: 1m
  input_series:
  - series: up{job="creel", role="router", instance="r1:8088"}
    values: 1 0x5
  alert_rule_test:
  - alertname: CreelRouterDown
    eval_time: 5m
    exp_alerts:
    - exp_labels:
        severity: warning
        job: creel
        role: router
        instance: r1:8088
      exp_annotations:
        summary: Router r1:8088 does not answer.
        runbook_url: docs/runbook.md#creelrouterdown
- name: 'CreelRouterDown: it restarts'
  interval: 1m
  input_series:
  - series: up{job="creel", role="router", instance="r1:8088"}
    values: 1 0 1x4
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelRouterDown", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelRouterDown: another job''s router dies'
  interval: 1m
  input_series:
  - series: up{job="network", role="router", instance="r1:8088"}
    values: '0x5'
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelRouterDown", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelNoRouter: the only one dies'
  interval: 1m
  input_series:
  - series: up{job="creel", role="router", instance="r1:8088"}
    values: 1 0x5
  alert_rule_test:
  - alertname: CreelNoRouter
    eval_time: 5m
    exp_alerts:
    - exp_labels:
        severity: critical
      exp_annotations:
        summary: No router answers, so no app can be submitted or launched.
        runbook_url: docs/runbook.md#creelnorouter
- name: 'CreelNoRouter: none was ever discovered'
  interval: 1m
  input_series: []
  alert_rule_test:
  - alertname: CreelNoRouter
    eval_time: 5m
    exp_alerts:
    - exp_labels:
        severity: critical
      exp_annotations:
        summary: No router answers, so no app can be submitted or launched.
        runbook_url: docs/runbook.md#creelnorouter
- name: 'CreelNoRouter: one of two dies'
  interval: 1m
  input_series:
  - series: up{job="creel", role="router", instance="r1:8088"}
    values: '0x5'
  - series: up{job="creel", role="router", instance="r2:8088"}
    values: 1x5
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelNoRouter", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelNoReconciler: the store is away'
  interval: 1m
  input_series:
  - series: creel_router_reconciler{job="creel", role="router", instance="r1:8088"}
    values: 1 0x5
  - series: creel_router_reconciler{job="creel", role="router", instance="r2:8088"}
    values: '0x5'
  alert_rule_test:
  - alertname: CreelNoReconciler
    eval_time: 5m
    exp_alerts:
    - exp_labels:
        severity: critical
      exp_annotations:
        summary: No router is elected, so nothing would fail over.
        runbook_url: docs/runbook.md#creelnoreconciler
- name: 'CreelNoReconciler: another takes over'
  interval: 1m
  input_series:
  - series: creel_router_reconciler{job="creel", role="router", instance="r1:8088"}
    values: 1 0x5
  - series: creel_router_reconciler{job="creel", role="router", instance="r2:8088"}
    values: 0 0 1x4
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelNoReconciler", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelManagerDown: a standby dies'
  interval: 1m
  input_series:
  - series: up{job="creel", subcluster="east", role="manager", instance="m1:8088"}
    values: 1x5
  - series: up{job="creel", subcluster="east", role="manager", instance="m2:8088"}
    values: 1 0x5
  alert_rule_test:
  - alertname: CreelManagerDown
    eval_time: 5m
    exp_alerts:
    - exp_labels:
        severity: warning
        job: creel
        subcluster: east
        role: manager
        instance: m2:8088
      exp_annotations:
        summary: Manager m2:8088 of east does not answer.
        runbook_url: docs/runbook.md#creelmanagerdown
- name: 'CreelManagerDown: it restarts'
  interval: 1m
  input_series:
  - series: up{job="creel", subcluster="east", role="manager", instance="m1:8088"}
    values: 1 0 1x4
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelManagerDown", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelManagerMissing: a standby never started'
  interval: 1m
  input_series:
  - series: creel_subcluster_managers{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 2x15
  - series: up{job="creel", subcluster="east", role="manager", instance="m1:8088"}
    values: 1x15
  alert_rule_test:
  - alertname: CreelManagerMissing
    eval_time: 15m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
      exp_annotations:
        summary: No router has ever reached 1 of the managers listed for east.
        runbook_url: docs/runbook.md#creelmanagermissing
- name: 'CreelManagerMissing: neither did'
  interval: 1m
  input_series:
  - series: creel_subcluster_managers{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 2x15
  alert_rule_test:
  - alertname: CreelManagerMissing
    eval_time: 15m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
      exp_annotations:
        summary: No router has ever reached 2 of the managers listed for east.
        runbook_url: docs/runbook.md#creelmanagermissing
- name: 'CreelManagerMissing: one is known, and down'
  interval: 1m
  input_series:
  - series: creel_subcluster_managers{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 2x15
  - series: up{job="creel", subcluster="east", role="manager", instance="m1:8088"}
    values: 1x15
  - series: up{job="creel", subcluster="east", role="manager", instance="m2:8088"}
    values: '0x15'
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelManagerMissing", alertstate="firing"}[15m])
    eval_time: 15m
    exp_samples: []
- name: 'CreelNoLeader: both stand by'
  interval: 1m
  input_series:
  - series: creel_manager_active{job="creel", subcluster="east", role="manager", instance="m1:8088"}
    values: 1 0x5
  - series: creel_manager_active{job="creel", subcluster="east", role="manager", instance="m2:8088"}
    values: '0x5'
  alert_rule_test:
  - alertname: CreelNoLeader
    eval_time: 5m
    exp_alerts:
    - exp_labels:
        severity: critical
        subcluster: east
      exp_annotations:
        summary: No manager leads east.
        runbook_url: docs/runbook.md#creelnoleader
- name: 'CreelNoLeader: the only one dies'
  interval: 1m
  input_series:
  - series: creel_manager_active{job="creel", subcluster="east", role="manager", instance="m1:8088"}
    values: 1 stale
  - series: up{job="creel", subcluster="east", role="manager", instance="m1:8088"}
    values: 1 0x5
  alert_rule_test:
  - alertname: CreelNoLeader
    eval_time: 5m
    exp_alerts:
    - exp_labels:
        severity: critical
        subcluster: east
      exp_annotations:
        summary: No manager leads east.
        runbook_url: docs/runbook.md#creelnoleader
- name: 'CreelNoLeader: a standby takes over'
  interval: 1m
  input_series:
  - series: creel_manager_active{job="creel", subcluster="east", role="manager", instance="m1:8088"}
    values: 1 stale
  - series: creel_manager_active{job="creel", subcluster="east", role="manager", instance="m2:8088"}
    values: 0 0 1x4
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelNoLeader", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelNoLeader: only Prometheus cannot reach it'
  interval: 1m
  input_series:
  - series: up{job="creel", subcluster="east", role="manager", instance="m1:8088"}
    values: '0x5'
  - series: creel_subcluster_up{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 1x5
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelNoLeader", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelLeaderFlapping: two take turns'
  interval: 1m
  input_series:
  - series: creel_manager_term{job="creel", subcluster="east", role="manager", instance="m1:8088"}
    values: 7 stale 9 stale
  - series: creel_manager_term{job="creel", subcluster="east", role="manager", instance="m2:8088"}
    values: _ 8 stale 10x3
  alert_rule_test:
  - alertname: CreelLeaderFlapping
    eval_time: 5m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
      exp_annotations:
        summary: The lead of east was taken 3 times in 15 minutes.
        runbook_url: docs/runbook.md#creelleaderflapping
- name: 'CreelLeaderFlapping: a rolling upgrade'
  interval: 1m
  input_series:
  - series: creel_manager_term{job="creel", subcluster="east", role="manager", instance="m1:8088"}
    values: 7 stale 9x18
  - series: creel_manager_term{job="creel", subcluster="east", role="manager", instance="m2:8088"}
    values: _ 8 stale
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelLeaderFlapping", alertstate="firing"}[20m])
    eval_time: 20m
    exp_samples: []
- name: 'CreelSubclusterLost: its lease is revoked'
  interval: 1m
  input_series:
  - series: creel_subcluster_state{job="creel", role="router", instance="r1:8088", subcluster="east", state="LOST"}
    values: 0 1 1
  alert_rule_test:
  - alertname: CreelSubclusterLost
    eval_time: 2m
    exp_alerts:
    - exp_labels:
        severity: critical
        subcluster: east
      exp_annotations:
        summary: 'Subcluster east is lost: its lease is revoked.'
        runbook_url: docs/runbook.md#creelsubclusterlost
- name: 'CreelSubclusterLost: one router cannot reach it'
  interval: 1m
  input_series:
  - series: creel_subcluster_state{job="creel", role="router", instance="r1:8088", subcluster="east", state="LOST"}
    values: '0x5'
  - series: creel_subcluster_state{job="creel", role="router", instance="r1:8088", subcluster="east", state="UNREACHABLE"}
    values: 1x5
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelSubclusterLost", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelSubclusterFlapping: it returns twice'
  interval: 1m
  input_series:
  - series: creel_subcluster_lease_epoch{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 4x5 5x20 6x20
  alert_rule_test:
  - alertname: CreelSubclusterFlapping
    eval_time: 40m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
      exp_annotations:
        summary: Subcluster east was lost and came back 2 times in an hour.
        runbook_url: docs/runbook.md#creelsubclusterflapping
- name: 'CreelSubclusterFlapping: the second time is hours later'
  interval: 1m
  input_series:
  - series: creel_subcluster_lease_epoch{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 4x5 5x120 6x30
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelSubclusterFlapping", alertstate="firing"}[150m])
    eval_time: 150m
    exp_samples: []
- name: 'CreelSubclusterStalled: its store hangs'
  interval: 1m
  input_series:
  - series: creel_subcluster_state{job="creel", role="router", instance="r1:8088", subcluster="east", state="STALLED"}
    values: 0 1x5
  alert_rule_test:
  - alertname: CreelSubclusterStalled
    eval_time: 5m
    exp_alerts:
    - exp_labels:
        severity: critical
        subcluster: east
      exp_annotations:
        summary: The manager of east answers, but its scheduler or store has stopped.
        runbook_url: docs/runbook.md#creelsubclusterstalled
- name: 'CreelSubclusterStalled: it pauses'
  interval: 1m
  input_series:
  - series: creel_subcluster_state{job="creel", role="router", instance="r1:8088", subcluster="east", state="STALLED"}
    values: 0 1 0x4
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelSubclusterStalled", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelNoLease: it cannot reach a router'
  interval: 1m
  input_series:
  - series: creel_lease_held{job="creel", subcluster="east", role="manager", instance="m1:8088"}
    values: 1 0x5
  alert_rule_test:
  - alertname: CreelNoLease
    eval_time: 5m
    exp_alerts:
    - exp_labels:
        severity: critical
        subcluster: east
      exp_annotations:
        summary: The manager of east holds no lease, so it launches nothing.
        runbook_url: docs/runbook.md#creelnolease
- name: 'CreelNoLease: it has just started'
  interval: 1m
  input_series:
  - series: creel_lease_held{job="creel", subcluster="east", role="manager", instance="m1:8088"}
    values: 0 1x5
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelNoLease", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelFailoverUnderWay: apps move'
  interval: 1m
  input_series:
  - series: creel_failover_moves_total{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 0+8x10
  alert_rule_test:
  - alertname: CreelFailoverUnderWay
    eval_time: 10m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
      exp_annotations:
        summary: 'Apps are moving away from east: about 40 in 5 minutes.'
        runbook_url: docs/runbook.md#creelfailoverunderway
- name: 'CreelFailoverUnderWay: some moved long ago, and the router restarts'
  interval: 1m
  input_series:
  - series: creel_failover_moves_total{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 40x5 0x5
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelFailoverUnderWay", alertstate="firing"}[10m])
    eval_time: 10m
    exp_samples: []
- name: 'CreelFailoverHeld: it is forgotten'
  interval: 1m
  input_series:
  - series: creel_failover_held{job="creel", role="router", instance="r1:8088"}
    values: 1x250
  alert_rule_test:
  - alertname: CreelFailoverHeld
    eval_time: 250m
    exp_alerts:
    - exp_labels:
        severity: warning
      exp_annotations:
        summary: Failover has been held for 4 hours.
        runbook_url: docs/runbook.md#creelfailoverheld
- name: 'CreelFailoverHeld: maintenance takes an hour'
  interval: 1m
  input_series:
  - series: creel_failover_held{job="creel", role="router", instance="r1:8088"}
    values: 1x60 0x190
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelFailoverHeld", alertstate="firing"}[250m])
    eval_time: 250m
    exp_samples: []
- name: 'CreelGlobalQueuesStale: its queue file differs'
  interval: 1m
  input_series:
  - series: creel_subcluster_division_age_seconds{subcluster="east"}
    values: 0+60x10
  alert_rule_test:
  - alertname: CreelGlobalQueuesStale
    eval_time: 10m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
      exp_annotations:
        summary: Subcluster east is not getting its parts of the global queues.
        runbook_url: docs/runbook.md#creelglobalqueuesstale
- name: 'CreelGlobalQueuesStale: a refresh takes two minutes'
  interval: 1m
  input_series:
  - series: creel_subcluster_division_age_seconds{subcluster="east"}
    values: 1 60 120 1x7
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelGlobalQueuesStale", alertstate="firing"}[10m])
    eval_time: 10m
    exp_samples: []
- name: 'CreelTooLittleSpareCapacity: the others are nearly full'
  interval: 1m
  input_series:
  - series: creel_subcluster_used_memory_bytes{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 107374182400x40
  - series: creel_subcluster_spare_memory_bytes{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 42949672960x40
  alert_rule_test:
  - alertname: CreelTooLittleSpareCapacity
    eval_time: 40m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
      exp_annotations:
        summary: If east were lost, the others would be 60GiB short of memory for its apps.
        runbook_url: docs/runbook.md#creeltoolittlesparecapacity
- name: 'CreelTooLittleSpareCapacity: it would just fit'
  interval: 1m
  input_series:
  - series: creel_subcluster_used_memory_bytes{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 107374182400x40
  - series: creel_subcluster_spare_memory_bytes{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 107374182400x40
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelTooLittleSpareCapacity", alertstate="firing"}[40m])
    eval_time: 40m
    exp_samples: []
- name: 'CreelPendingAppsGrowing: they pile up'
  interval: 1m
  input_series:
  - series: creel_subcluster_pending_apps{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 0+4x30
  alert_rule_test:
  - alertname: CreelPendingAppsGrowing
    eval_time: 30m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
      exp_annotations:
        summary: 'Pending apps are piling up in east: 60 more than 15 minutes ago.'
        runbook_url: docs/runbook.md#creelpendingappsgrowing
- name: 'CreelPendingAppsGrowing: a burst clears'
  interval: 1m
  input_series:
  - series: creel_subcluster_pending_apps{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 0x10 500-100x5 0x15
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelPendingAppsGrowing", alertstate="firing"}[30m])
    eval_time: 30m
    exp_samples: []
- name: 'CreelPendingAppsGrowing: a long line keeps its length'
  interval: 1m
  input_series:
  - series: creel_subcluster_pending_apps{job="creel", role="router", instance="r1:8088", subcluster="east"}
    values: 800x30
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelPendingAppsGrowing", alertstate="firing"}[30m])
    eval_time: 30m
    exp_samples: []
- name: 'CreelQueueBlocked: nothing launches'
  interval: 1m
  input_series:
  - series: creel_queue_pending_apps{job="creel", subcluster="east", role="manager", instance="m1:8088", queue="root.etl", reason="queue-am-limit"}
    values: 3x20
  - series: creel_queue_apps_launched_total{job="creel", subcluster="east", role="manager", instance="m1:8088", queue="root.etl"}
    values: 9x20
  alert_rule_test:
  - alertname: CreelQueueBlocked
    eval_time: 20m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
        queue: root.etl
      exp_annotations:
        summary: Queue root.etl in east launches no app, while 3 wait.
        runbook_url: docs/runbook.md#creelqueueblocked
- name: 'CreelQueueBlocked: its line moves'
  interval: 1m
  input_series:
  - series: creel_queue_pending_apps{job="creel", subcluster="east", role="manager", instance="m1:8088", queue="root.etl", reason="queue-am-limit"}
    values: 3x20
  - series: creel_queue_apps_launched_total{job="creel", subcluster="east", role="manager", instance="m1:8088", queue="root.etl"}
    values: 9+1x20
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelQueueBlocked", alertstate="firing"}[20m])
    eval_time: 20m
    exp_samples: []
- name: 'CreelQueueBlocked: its apps have their containers'
  interval: 1m
  input_series:
  - series: creel_queue_pending_apps{job="creel", subcluster="east", role="manager", instance="m1:8088", queue="root.etl", reason="starting"}
    values: 3x20
  - series: creel_queue_apps_launched_total{job="creel", subcluster="east", role="manager", instance="m1:8088", queue="root.etl"}
    values: 9x20
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelQueueBlocked", alertstate="firing"}[20m])
    eval_time: 20m
    exp_samples: []
- name: 'CreelAppWaitsLong: others keep overtaking it'
  interval: 1m
  input_series:
  - series: creel_app_stage_age_seconds{job="creel", subcluster="east", role="manager", instance="m1:8088", stage="scheduling"}
    values: 7200x5
  alert_rule_test:
  - alertname: CreelAppWaitsLong
    eval_time: 5m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
      exp_annotations:
        summary: An app in east has waited 2h 0m 0s for its ApplicationMaster.
        runbook_url: docs/runbook.md#creelappwaitslong
- name: 'CreelAppWaitsLong: a line takes minutes'
  interval: 1m
  input_series:
  - series: creel_app_stage_age_seconds{job="creel", subcluster="east", role="manager", instance="m1:8088", stage="scheduling"}
    values: 600x5
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelAppWaitsLong", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelAppsStuck: a master never exits'
  interval: 1m
  input_series:
  - series: creel_app_stage_age_seconds{job="creel", subcluster="east", role="manager", instance="m1:8088", stage="finishing"}
    values: 0+60x8
  alert_rule_test:
  - alertname: CreelAppsStuck
    eval_time: 8m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
        stage: finishing
      exp_annotations:
        summary: An app in east has been finishing for 8m 0s.
        runbook_url: docs/runbook.md#creelappsstuck
- name: 'CreelAppsStuck: apps run long and exit soon'
  interval: 1m
  input_series:
  - series: creel_app_stage_age_seconds{job="creel", subcluster="east", role="manager", instance="m1:8088", stage="running"}
    values: 0+60x20
  - series: creel_app_stage_age_seconds{job="creel", subcluster="east", role="manager", instance="m1:8088", stage="finishing"}
    values: 20x20
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelAppsStuck", alertstate="firing"}[20m])
    eval_time: 20m
    exp_samples: []
- name: 'CreelSlowApps: one runs for over a day'
  interval: 1m
  input_series:
  - series: creel_queue_running_app_age_seconds{job="creel", subcluster="east", role="manager", instance="m1:8088", queue="root.etl"}
    values: 90000x5
  alert_rule_test:
  - alertname: CreelSlowApps
    eval_time: 5m
    exp_alerts:
    - exp_labels:
        severity: info
        subcluster: east
        queue: root.etl
      exp_annotations:
        summary: An app of queue root.etl in east has run for 1d 1h 0m 0s.
        runbook_url: docs/runbook.md#creelslowapps
- name: 'CreelSlowApps: one runs all night'
  interval: 1m
  input_series:
  - series: creel_queue_running_app_age_seconds{job="creel", subcluster="east", role="manager", instance="m1:8088", queue="root.etl"}
    values: 40000+60x5
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelSlowApps", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelBreakerOpen: it closes only for moments'
  interval: 1m
  input_series:
  - series: creel_breaker_open{job="creel", subcluster="east", role="manager", instance="m1:8088", limit="active-apps"}
    values: 0 1 1 1 0 1 1 1 0 1 1 1 0
  alert_rule_test:
  - alertname: CreelBreakerOpen
    eval_time: 12m
    exp_alerts:
    - exp_labels:
        severity: critical
        subcluster: east
        limit: active-apps
      exp_annotations:
        summary: Subcluster east refuses new apps, at limits.active-apps.
        runbook_url: docs/runbook.md#creelbreakeropen
- name: 'CreelBreakerOpen: it opens for a moment'
  interval: 1m
  input_series:
  - series: creel_breaker_open{job="creel", subcluster="east", role="manager", instance="m1:8088", limit="active-apps"}
    values: 0x5 1 0x6
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelBreakerOpen", alertstate="firing"}[12m])
    eval_time: 12m
    exp_samples: []
- name: 'CreelSubmissionsRefused: a routing policy allows no subcluster'
  interval: 1m
  input_series:
  - series: creel_rpc_duration_seconds_count{job="creel", role="router", instance="r1:8088", method="submitApplication"}
    values: 0+3x15
  - series: creel_rpc_errors_total{job="creel", role="router", instance="r1:8088", method="submitApplication"}
    values: 0+3x15
  alert_rule_test:
  - alertname: CreelSubmissionsRefused
    eval_time: 15m
    exp_alerts:
    - exp_labels:
        severity: warning
      exp_annotations:
        summary: Routers refuse nearly every submission.
        runbook_url: docs/runbook.md#creelsubmissionsrefused
- name: 'CreelSubmissionsRefused: one in three names a wrong queue'
  interval: 1m
  input_series:
  - series: creel_rpc_duration_seconds_count{job="creel", role="router", instance="r1:8088", method="submitApplication"}
    values: 0+3x15
  - series: creel_rpc_errors_total{job="creel", role="router", instance="r1:8088", method="submitApplication"}
    values: 0+1x15
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelSubmissionsRefused", alertstate="firing"}[15m])
    eval_time: 15m
    exp_samples: []
- name: 'CreelSubmissionsRefused: someone tries twice at night'
  interval: 1m
  input_series:
  - series: creel_rpc_duration_seconds_count{job="creel", role="router", instance="r1:8088", method="submitApplication"}
    values: 0 2x15
  - series: creel_rpc_errors_total{job="creel", role="router", instance="r1:8088", method="submitApplication"}
    values: 0 2x15
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelSubmissionsRefused", alertstate="firing"}[15m])
    eval_time: 15m
    exp_samples: []
- name: 'CreelEventBacklog: the scheduler falls behind'
  interval: 1m
  input_series:
  - series: creel_event_backlog_age_seconds{job="creel", subcluster="east", role="manager", instance="m1:8088", queue="cluster"}
    values: 0 30x5
  alert_rule_test:
  - alertname: CreelEventBacklog
    eval_time: 5m
    exp_alerts:
    - exp_labels:
        severity: critical
        subcluster: east
        role: manager
        instance: m1:8088
        queue: cluster
      exp_annotations:
        summary: Events wait 30s in the cluster queue of manager m1:8088.
        runbook_url: docs/runbook.md#creeleventbacklog
- name: 'CreelEventBacklog: it catches up'
  interval: 1m
  input_series:
  - series: creel_event_backlog_age_seconds{job="creel", subcluster="east", role="manager", instance="m1:8088", queue="cluster"}
    values: 0 30 0x4
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelEventBacklog", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelEventBacklog: a kill waits for a lost subcluster'
  interval: 1m
  input_series:
  - series: creel_event_backlog_age_seconds{job="creel", role="router", instance="r1:8088", queue="kills"}
    values: 600x5
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelEventBacklog", alertstate="firing"}[5m])
    eval_time: 5m
    exp_samples: []
- name: 'CreelEventBacklogDeep: it stays deep'
  interval: 1m
  input_series:
  - series: creel_event_backlog{job="creel", subcluster="east", role="manager", instance="m1:8088", queue="cluster"}
    values: 20000x10
  alert_rule_test:
  - alertname: CreelEventBacklogDeep
    eval_time: 10m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
        role: manager
        instance: m1:8088
        queue: cluster
      exp_annotations:
        summary: 20000 events wait in the cluster queue of manager m1:8088.
        runbook_url: docs/runbook.md#creeleventbacklogdeep
- name: 'CreelEventBacklogDeep: every node registers after a restart'
  interval: 1m
  input_series:
  - series: creel_event_backlog{job="creel", subcluster="east", role="manager", instance="m1:8088", queue="cluster"}
    values: 10000 6000 40x8
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelEventBacklogDeep", alertstate="firing"}[10m])
    eval_time: 10m
    exp_samples: []
- name: 'CreelStoreLarge: it outgrows the limit'
  interval: 1m
  input_series:
  - series: creel_store_bytes{job="creel", role="router", instance="r1:8088"}
    values: 3221225472x20
  alert_rule_test:
  - alertname: CreelStoreLarge
    eval_time: 20m
    exp_alerts:
    - exp_labels:
        severity: warning
        role: router
        instance: r1:8088
      exp_annotations:
        summary: The store of router r1:8088 holds 3GiB.
        runbook_url: docs/runbook.md#creelstorelarge
- name: 'CreelStoreLarge: it is half of that'
  interval: 1m
  input_series:
  - series: creel_store_bytes{job="creel", role="router", instance="r1:8088"}
    values: 1073741824x20
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelStoreLarge", alertstate="firing"}[20m])
    eval_time: 20m
    exp_samples: []
- name: 'CreelStoreSlow: one commit in ten is slow'
  interval: 1m
  input_series:
  - series: creel_store_duration_seconds_bucket{job="creel", subcluster="east", role="manager", instance="m1:8088", operation="commit", le="0.1"}
    values: 0+90x20
  - series: creel_store_duration_seconds_bucket{job="creel", subcluster="east", role="manager", instance="m1:8088", operation="commit", le="1"}
    values: 0+90x20
  - series: creel_store_duration_seconds_bucket{job="creel", subcluster="east", role="manager", instance="m1:8088", operation="commit", le="2.5"}
    values: 0+100x20
  - series: creel_store_duration_seconds_bucket{job="creel", subcluster="east", role="manager", instance="m1:8088", operation="commit", le="+Inf"}
    values: 0+100x20
  alert_rule_test:
  - alertname: CreelStoreSlow
    eval_time: 20m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
        role: manager
        instance: m1:8088
      exp_annotations:
        summary: The slowest 1% of the commits of manager m1:8088 take 2.35s or more.
        runbook_url: docs/runbook.md#creelstoreslow
- name: 'CreelStoreSlow: all are quick'
  interval: 1m
  input_series:
  - series: creel_store_duration_seconds_bucket{job="creel", subcluster="east", role="manager", instance="m1:8088", operation="commit", le="0.1"}
    values: 0+100x20
  - series: creel_store_duration_seconds_bucket{job="creel", subcluster="east", role="manager", instance="m1:8088", operation="commit", le="1"}
    values: 0+100x20
  - series: creel_store_duration_seconds_bucket{job="creel", subcluster="east", role="manager", instance="m1:8088", operation="commit", le="2.5"}
    values: 0+100x20
  - series: creel_store_duration_seconds_bucket{job="creel", subcluster="east", role="manager", instance="m1:8088", operation="commit", le="+Inf"}
    values: 0+100x20
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelStoreSlow", alertstate="firing"}[20m])
    eval_time: 20m
    exp_samples: []
- name: 'CreelStoreFailing: its disk is full'
  interval: 1m
  input_series:
  - series: creel_store_errors_total{job="creel", role="router", instance="r1:8088", operation="commit"}
    values: 0+5x10
  alert_rule_test:
  - alertname: CreelStoreFailing
    eval_time: 10m
    exp_alerts:
    - exp_labels:
        severity: critical
        role: router
        instance: r1:8088
      exp_annotations:
        summary: Calls from router r1:8088 to its store keep failing.
        runbook_url: docs/runbook.md#creelstorefailing
- name: 'CreelStoreFailing: ZooKeeper elects a leader'
  interval: 1m
  input_series:
  - series: creel_store_errors_total{job="creel", role="router", instance="r1:8088", operation="commit"}
    values: 0 0 30x8
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelStoreFailing", alertstate="firing"}[10m])
    eval_time: 10m
    exp_samples: []
- name: 'CreelPluginRolledBack: a release breaks'
  interval: 1m
  input_series:
  - series: creel_plugin_rollbacks_total{job="creel", role="router", instance="r1:8088", kind="routing"}
    values: 0x5 1x5
  alert_rule_test:
  - alertname: CreelPluginRolledBack
    eval_time: 10m
    exp_alerts:
    - exp_labels:
        severity: warning
        kind: routing
      exp_annotations:
        summary: Creel rolled back a release of its routing plugin.
        runbook_url: docs/runbook.md#creelpluginrolledback
- name: 'CreelPluginRolledBack: one broke long ago'
  interval: 1m
  input_series:
  - series: creel_plugin_rollbacks_total{job="creel", role="router", instance="r1:8088", kind="routing"}
    values: 1x10
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelPluginRolledBack", alertstate="firing"}[10m])
    eval_time: 10m
    exp_samples: []
- name: 'CreelPluginFaulting: it keeps timing out'
  interval: 1m
  input_series:
  - series: creel_plugin_faults_total{job="creel", role="router", instance="r1:8088", kind="admission", fault="timeout"}
    values: 0+2x15
  alert_rule_test:
  - alertname: CreelPluginFaulting
    eval_time: 15m
    exp_alerts:
    - exp_labels:
        severity: warning
        kind: admission
        fault: timeout
      exp_annotations:
        summary: Calls to the admission plugin keep failing with timeout.
        runbook_url: docs/runbook.md#creelpluginfaulting
- name: 'CreelPluginFaulting: it times out once'
  interval: 1m
  input_series:
  - series: creel_plugin_faults_total{job="creel", role="router", instance="r1:8088", kind="admission", fault="timeout"}
    values: 0 1x14
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelPluginFaulting", alertstate="firing"}[15m])
    eval_time: 15m
    exp_samples: []
- name: 'CreelNodesLost: a rack goes'
  interval: 1m
  input_series:
  - series: creel_nodes{job="creel", subcluster="east", role="manager", instance="m1:8088", state="RUNNING"}
    values: 360x10
  - series: creel_nodes{job="creel", subcluster="east", role="manager", instance="m1:8088", state="LOST"}
    values: 40x10
  - series: creel_nodes{job="creel", subcluster="east", role="manager", instance="m1:8088", state="DECOMMISSIONED"}
    values: 600x10
  alert_rule_test:
  - alertname: CreelNodesLost
    eval_time: 10m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
      exp_annotations:
        summary: 10% of the nodes of east are lost.
        runbook_url: docs/runbook.md#creelnodeslost
- name: 'CreelNodesLost: a few of thousands go'
  interval: 1m
  input_series:
  - series: creel_nodes{job="creel", subcluster="east", role="manager", instance="m1:8088", state="RUNNING"}
    values: 4000x10
  - series: creel_nodes{job="creel", subcluster="east", role="manager", instance="m1:8088", state="LOST"}
    values: 12x10
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelNodesLost", alertstate="firing"}[10m])
    eval_time: 10m
    exp_samples: []
- name: 'CreelNodesUnhealthy: disks fill'
  interval: 1m
  input_series:
  - series: creel_nodes{job="creel", subcluster="east", role="manager", instance="m1:8088", state="RUNNING"}
    values: 3x10
  - series: creel_nodes{job="creel", subcluster="east", role="manager", instance="m1:8088", state="UNHEALTHY"}
    values: 1x10
  alert_rule_test:
  - alertname: CreelNodesUnhealthy
    eval_time: 10m
    exp_alerts:
    - exp_labels:
        severity: warning
        subcluster: east
      exp_annotations:
        summary: 25% of the nodes of east are unhealthy.
        runbook_url: docs/runbook.md#creelnodesunhealthy
- name: 'CreelNodesUnhealthy: a few of thousands are ill'
  interval: 1m
  input_series:
  - series: creel_nodes{job="creel", subcluster="east", role="manager", instance="m1:8088", state="RUNNING"}
    values: 4000x10
  - series: creel_nodes{job="creel", subcluster="east", role="manager", instance="m1:8088", state="UNHEALTHY"}
    values: 12x10
  promql_expr_test:
  - expr: count_over_time(ALERTS{alertname="CreelNodesUnhealthy", alertstate="firing"}[10m])
    eval_time: 10m
    exp_samples: []
