apiVersion: v1
kind: Pod
metadata: {name: plain, namespace: shop, labels: {app: web}}
spec:
  containers: [{name: app, image: "nginx:latest", env: [{name: TZ, value: UTC}]}]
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
          containers: [{name: job, image: "busybox:latest", env: [{name: TZ, value: UTC}]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {owner: a, a/b: c}}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostNetwork: true
      containers: [{name: app, image: "nginx:latest", env: [{name: TZ, value: UTC}]}]
