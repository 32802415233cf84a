apiVersion: 1
datasources:
  # The provisioned alerts ask this uid. The dashboards take any Prometheus.
  - uid: creel-prometheus
    name: Creel Prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      timeInterval: 15s
