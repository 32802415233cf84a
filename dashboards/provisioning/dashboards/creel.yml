apiVersion: 1
providers:
  - name: creel
    folder: Creel
    type: file
    options:
      # Where the dashboards' JSON files are.
      path: /var/lib/grafana/dashboards/creel
