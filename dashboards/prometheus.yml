# One scrape config for a whole federation: a router lists every router, manager and node.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  # The alerts and dashboards look for this name.
  - job_name: creel
    http_sd_configs:
      # Add an entry for each router. A target that several of them list is scraped once.
      - url: http://127.0.0.1:8088/api/v1/targets
        refresh_interval: 1m
