name: a misspelt pull policy
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, imagePullPolicy: always}]
expect: {allowed: false, rules: [container], messages: ["Always, IfNotPresent or Never"]}
---
name: a resize cannot restart what never restarts
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]
    restartPolicy: Never
expect: {allowed: false, rules: [container], messages: ["use NotRequired"]}
---
name: unusual but valid variables
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, env: [{name: "1 a.b"}, {name: A, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['A.b/C']"}}}, {name: A, valueFrom: {fieldRef: {fieldPath: spec.host}}}], envFrom: [{secretRef: {name: a-}}]}]
expect: {allowed: true, rules: []}
---
name: a value and a source
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, env: [{name: A, value: b, valueFrom: {secretKeyRef: {name: s, key: k}}}]}]
expect: {allowed: false, rules: [env], messages: ["only one of value and valueFrom"]}
---
name: all labels do not fit in a variable
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]}]
expect: {allowed: false, rules: [env], messages: ["set fieldPath to"]}
---
name: a divisor of the wrong unit
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1Mi}}}]}]
expect: {allowed: false, rules: [env], messages: ["1m or 1"]}
---
name: envFrom with no source
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, envFrom: [{prefix: A}]}]
expect: {allowed: false, rules: [env], messages: ["configMapRef or secretRef"]}
---
name: amounts are compared in thousandths
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resources: {requests: {cpu: 1900u, memory: 1G}, limits: {cpu: 1100u, memory: 1Gi, example.com/gpu: 1, hugepages-2Mi: 4Mi}}}]
expect: {allowed: true, rules: []}
---
name: a request above its limit
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resources: {requests: {memory: 1Gi}, limits: {memory: 1G}}}]
expect: {allowed: false, rules: [resources], messages: ["1Gi, is above the limit, 1G"]}
---
name: half a device
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resources: {limits: {example.com/gpu: 0.5}}}]
expect: {allowed: false, rules: [resources], messages: ["whole number"]}
---
name: a device with no limit
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resources: {requests: {example.com/gpu: 1}}}]
expect: {allowed: false, rules: [resources], messages: ["add an equal limit"]}
---
name: part of a huge page
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resources: {limits: {cpu: 1, hugepages-2Mi: 3Mi}}}]
expect: {allowed: false, rules: [resources], messages: ["multiple of the page size"]}
---
name: a sidecar counts towards the pod's request
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resources: {requests: {cpu: 1}}}]
    resources: {requests: {cpu: 1500m}}
    initContainers: [{name: side, image: nginx, restartPolicy: Always, resources: {requests: {cpu: 1}}}]
expect: {allowed: false, rules: [resources], messages: ["raise this to 2"]}
---
name: an init container does not
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resources: {requests: {cpu: 1}}}]
    resources: {requests: {cpu: 1500m}}
    initContainers: [{name: init, image: nginx, resources: {requests: {cpu: 1}}}]
expect: {allowed: true, rules: []}
---
name: a limit above the pod's
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resources: {requests: {cpu: 1}, limits: {cpu: 2}}}]
    resources: {limits: {cpu: 1}}
expect: {allowed: false, rules: [resources], messages: ["the pod's limit, 1"]}
---
name: an undeclared claim
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, resources: {claims: [{name: gpu}]}}]
expect: {allowed: false, rules: [resource-claim], messages: ["resourceClaims"]}
---
name: a probe with no action
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, livenessProbe: {periodSeconds: 5}}]
expect: {allowed: false, rules: [probe], messages: ["add one of exec"]}
---
name: a quoted probe port
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, readinessProbe: {httpGet: {port: "80"}}}]
expect: {allowed: false, rules: [probe], messages: ["remove the quotes"]}
---
name: only a sidecar among init containers has probes
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    initContainers: [{name: a, image: nginx, startupProbe: {grpc: {port: 1}}}, {name: b, image: nginx, restartPolicy: Always, startupProbe: {grpc: {port: 1}}}]
expect: {allowed: false, rules: [probe], messages: ["restartPolicy: Always"]}
---
name: a sleep beyond the grace period
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, lifecycle: {preStop: {sleep: {seconds: 31}}}}]
expect: {allowed: false, rules: [lifecycle], messages: ["0 to 30"]}
