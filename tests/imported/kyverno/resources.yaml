apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop, labels: {team: a}}
data: {size: 2Gi, json: '{"a": ["x", "y"]}'}
---
apiVersion: v1
kind: Pod
metadata: {name: plain, namespace: shop, labels: {app: web}}
spec:
  containers: [{name: app, image: "nginx:latest"}]
---
apiVersion: v1
kind: Pod
metadata: {name: tool, namespace: shop, labels: {debug: "true"}}
spec:
  hostNetwork: true
  containers: [{name: app, image: "r.example/tool:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {owner: a}}
spec:
  replicas: 9
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostNetwork: true
      containers: [{name: app, image: "nginx:latest"}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly, namespace: shop}
spec:
  schedule: "0 0 * * *"
  jobTemplate:
    spec:
      template:
        metadata: {labels: {owner: b}}
        spec:
          restartPolicy: Never
          containers: [{name: job, image: "busybox:latest"}]
