name: a Deployment
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: shop, labels: &labels {app: web}}
  spec:
    selector: {matchLabels: *labels}
    template:
      metadata: {labels: *labels}
      spec:
        containers:
          - name: web
            image: registry.example.com/shop/web:1.4.2
            ports: [{containerPort: 8080}]
            env: [{name: LOG_LEVEL, value: info}]
            readinessProbe: {httpGet: {path: /ready, port: 8080}}
            resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 256Mi}}
          - name: metrics
            image: registry.example.com/shop/exporter:0.9.0
            ports: [{name: metrics, containerPort: 9102}]
---
name: a Pod
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: shell, namespace: shop}
  spec:
    containers: [{name: shell, image: "registry.example.com/shop/tools:2.0.1"}]
---
name: a Job
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: migrate, namespace: shop}
  spec:
    template:
      spec:
        containers: [{name: migrate, image: "registry.example.com/shop/migrate:1.4.2"}]
