name: what an update may change
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resources: {limits: {memory: 1Ki}}, stdin: false}]
    activeDeadlineSeconds: 5
    tolerations: [{operator: Exists}]
    nodeSelector: {a: b}
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resources: {limits: {memory: 1024}}}]
    activeDeadlineSeconds: 9
    schedulingGates: [{name: a}]
expect: {allowed: true, rules: []}
---
name: a new variable
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, env: [{name: A}]}]
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
expect: {allowed: false, rules: [pod-update], messages: ["cannot change"]}
---
name: new resources
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resources: {limits: {cpu: 2}}}]
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resources: {limits: {cpu: 1}}}]
expect: {allowed: false, rules: [pod-update], messages: ["resize subresource"]}
---
name: root is not the same as no user
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    securityContext: {runAsUser: 0}
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
expect: {allowed: false, rules: [pod-update], messages: ["cannot change"]}
---
name: a later deadline
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    activeDeadlineSeconds: 9
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    activeDeadlineSeconds: 5
expect: {allowed: false, rules: [pod-update], messages: ["at most 5"]}
---
name: a lost toleration
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    tolerations: [{key: a}]
expect: {allowed: false, rules: [pod-update], messages: ["only gain"]}
---
name: a new gate
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    schedulingGates: [{name: a}]
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
expect: {allowed: false, rules: [pod-update], messages: ["only lose"]}
---
name: a gated Pod widens its choice
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    schedulingGates: [{name: a}]
    nodeSelector: {a: b}
expect: {allowed: false, rules: [pod-update], messages: ["only be narrowed"]}
---
name: a debug container with a port
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    ephemeralContainers: [{name: debug, image: busybox, ports: [{containerPort: 80}]}]
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
expect: {allowed: false, rules: [ephemeral-container, pod-update], messages: ["cannot have it"]}
