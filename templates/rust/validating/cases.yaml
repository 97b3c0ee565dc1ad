name: a pinned image is allowed
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: web, image: "nginx:1.29"}]}
expect: {allowed: true, rules: []}
---
name: latest is refused, in any kind of workload
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: report}
  spec:
    template:
      spec:
        restartPolicy: Never
        containers: [{name: report, image: "busybox:latest"}]
expect: {allowed: false, rules: [pinned], messages: [pin the image]}
---
name: an exempt image needs no version
settings: {exempt: [registry.example.com/dev/]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: web, image: registry.example.com/dev/web}]}
expect: {allowed: true, rules: []}
