# Groups Creel's alerts, and holds back those that only repeat a graver one.
route:
  receiver: on-call
  group_by: [alertname, subcluster]
  group_wait: 30s
  group_interval: 5m

receivers:
  # Put your pager or chat here.
  - name: on-call
    webhook_configs:
      - url: http://127.0.0.1:5001/

inhibit_rules:
  - source_matchers: [alertname="CreelSubclusterLost"]
    target_matchers: [alertname=~"CreelNoLeader|CreelManagerDown|CreelNoLease"]
    equal: [subcluster]
  - source_matchers: [alertname="CreelNoRouter"]
    target_matchers: [alertname=~"CreelRouterDown|CreelNoLease"]
