name: by default cpu and memory are requested and memory is limited, in init containers too
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {initContainers: [{name: init, resources: {limits: {memory: 1Gi}}}], containers: [{name: app}]}}}}
expect:
  allowed: false
  rules: [request-required, request-required, request-required, limit-required]
  messages: ['set a cpu request for container "init"', 'set a memory limit above zero for container "app"']
---
name: a limit counts as the request
object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: app, resources: {limits: {cpu: 1, memory: 1Gi}}}]}}}}}}
expect: {rules: []}
---
name: a limit of zero is no limit
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, resources: {limits: {cpu: 1, memory: "0"}}}]}}
expect: {allowed: false, rules: [limit-required]}
---
name: the pod's resources stand in, and ephemeral containers need none
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {resources: {requests: {cpu: 1}, limits: {memory: 1Gi}}, containers: [{name: app}], ephemeralContainers: [{name: debug}]}}
expect: {rules: []}
---
name: bounds are inclusive, whatever the notation
settings: {requests: [], limits: [], min: {cpu: 0.1}, max: {cpu: 2, memory: 1Gi}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, resources: {requests: {cpu: 100m}, limits: {cpu: 2000m, memory: 1073741824}}}]}}
expect: {rules: []}
---
name: one byte over and one millicore under are refused
settings: {requests: [], limits: [], min: {cpu: 0.1}, max: {cpu: 2, memory: 1Gi}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 99m}, limits: {memory: 1073741825}}}]}}}}
expect:
  allowed: false
  rules: [below-minimum, above-maximum]
  messages: [raise cpu from 99m to at least 100m, lower memory from 1073741825 to at most 1Gi]
---
name: a pod limit that a container relies on is bounded
settings: {requests: [], limits: [], min: {cpu: 0.1}, max: {cpu: 2, memory: 1Gi}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {resources: {limits: {memory: 2Gi}}, containers: [{name: app}]}}}}
expect: {allowed: false, rules: [above-maximum]}
---
name: a pod limit over containers with their own is not
settings: {requests: [], limits: [], min: {cpu: 0.1}, max: {cpu: 2, memory: 1Gi}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {resources: {limits: {memory: 2Gi}}, containers: [{name: a, resources: {limits: {memory: 1Gi}}}, {name: b, resources: {limits: {memory: 1Gi}}}]}}}}
expect: {rules: []}
---
name: what is not a quantity is not within bounds
settings: {requests: [], limits: [], min: {cpu: 0.1}, max: {cpu: 2, memory: 1Gi}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: app, resources: {limits: {memory: 1GB}}}]}}}}
expect: {allowed: false, rules: [invalid-quantity], messages: [512Mi]}
---
name: what a LimitRange supplies is not required, unless it is out of bounds
settings: {max: {cpu: 1}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: app}]}}}}
state:
- {apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, defaultRequest: {cpu: 2}, default: {memory: 1Gi}}]}}
expect: {allowed: false, rules: [request-required], messages: [set a cpu request]}
