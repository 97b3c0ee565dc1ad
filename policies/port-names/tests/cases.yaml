name: a Pod's port is named
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: a, ports: [{containerPort: 80}]}]}
expect: {rules: [], object: {spec: {containers: [{ports: [{name: tcp80}]}]}}}
---
name: a Deployment's port is named
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, ports: [{containerPort: 80}]}]}}}
expect: {rules: [], object: {spec: {template: {spec: {containers: [{ports: [{name: tcp80}]}]}}}}}
---
name: a CronJob's port is named
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: a, ports: [{containerPort: 80}]}]}}}}}
expect: {rules: [], object: {spec: {jobTemplate: {spec: {template: {spec: {containers: [{ports: [{name: tcp80}]}]}}}}}}}
---
name: protocols on one number stay apart
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      spec:
        containers:
          - name: a
            ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}, {containerPort: 65535, protocol: SCTP}]
expect:
  rules: []
  object: {spec: {template: {spec: {containers: [{ports: [{name: tcp53}, {name: udp53}, {name: sctp65535}]}]}}}}
---
name: names are unique across the Pod, init containers included
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      spec:
        initContainers: [{name: i, ports: [{containerPort: 80}]}]
        containers: [{name: a, ports: [{containerPort: 80}]}, {name: b, ports: [{containerPort: 80}]}]
expect:
  rules: []
  object:
    spec:
      template:
        spec:
          initContainers: [{ports: [{name: tcp80-3}]}]
          containers: [{ports: [{name: tcp80}]}, {ports: [{name: tcp80-2}]}]
---
name: written names are reserved first
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      spec:
        containers: [{name: a, ports: [{containerPort: 80}]}, {name: b, ports: [{containerPort: 81, name: tcp80}]}]
expect:
  rules: []
  object: {spec: {template: {spec: {containers: [{ports: [{name: tcp80-2}]}, {ports: [{name: tcp80}]}]}}}}
---
name: written duplicates are kept
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      spec:
        containers:
          - {name: a, ports: [{containerPort: 80, name: http}]}
          - {name: b, ports: [{containerPort: 81, name: http}]}
expect: {rules: [], unchanged: true}
---
name: a second invocation names what another webhook added
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: a, ports: [{containerPort: 80, name: tcp80}]}, {name: proxy, ports: [{containerPort: 80}]}]
expect: {rules: [], object: {spec: {containers: [{ports: [{name: tcp80}]}, {ports: [{name: tcp80-2}]}]}}}
---
name: a probe keeps its port
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template: {spec: {containers: [{name: a, readinessProbe: {httpGet: {port: 80}}, ports: [{containerPort: 80}]}]}}
expect:
  rules: []
  object: {spec: {template: {spec: {containers: [{readinessProbe: {httpGet: {port: 80}}, ports: [{name: tcp80}]}]}}}}
---
name: invalid ports are left for validation
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      spec:
        containers:
          - name: a
            ports:
              - {containerPort: 0}
              - {containerPort: 70000}
              - {containerPort: "80"}
              - {containerPort: 80, protocol: tcp}
              - {}
              - null
expect: {rules: [], unchanged: true}
---
name: scope pods leaves a template alone
settings: {scope: pods}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, ports: [{containerPort: 80}]}]}}}
expect: {rules: [], unchanged: true}
---
name: scope pods names a controller's Pod
settings: {scope: pods}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, ownerReferences: [{kind: ReplicaSet, name: owner, controller: true}]}
  spec: {containers: [{name: a, ports: [{containerPort: 80}]}]}
expect: {rules: [], object: {spec: {containers: [{ports: [{name: tcp80}]}]}}}
---
name: a Deployment's ReplicaSet is left alone
object:
  apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web, ownerReferences: [{kind: Deployment, name: owner, controller: true}]}
  spec: {template: {spec: {containers: [{name: a, ports: [{containerPort: 80}]}]}}}
expect: {rules: [], unchanged: true}
---
name: a workload can opt out
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/defaults: skip}}
  spec: {template: {spec: {containers: [{name: a, ports: [{containerPort: 80}]}]}}}
expect: {rules: [], unchanged: true}
---
name: an old port stays unnamed when the image changes
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: v1, ports: [{containerPort: 80}]}]}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: v2, ports: [{containerPort: 80}]}]}}}
expect: {rules: [], unchanged: true}
---
name: only new ports and containers are named
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, ports: [{containerPort: 80}]}]}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      spec:
        containers:
          - {name: b, ports: [{containerPort: 80}]}
          - {name: a, ports: [{containerPort: 81}, {containerPort: 80}]}
expect:
  rules: []
  object: {spec: {template: {spec: {containers: [{ports: [{name: tcp80}]}, {ports: [{name: tcp81}, {name: null}]}]}}}}
---
name: a rollback stays unnamed
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      spec:
        containers:
          - {name: a, ports: [{containerPort: 80, name: http}]}
          - {name: b, ports: [{containerPort: 81, name: tcp81}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, ports: [{containerPort: 80}]}]}}}
expect: {rules: [], unchanged: true}
---
name: stored names come back, whatever the order
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      spec:
        containers:
          - {name: a, ports: [{containerPort: 80, name: tcp80}]}
          - {name: b, ports: [{containerPort: 80, name: tcp80-2}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      spec:
        containers:
          - {name: new, ports: [{containerPort: 80}]}
          - {name: b, ports: [{containerPort: 80}]}
          - {name: a, ports: [{containerPort: 80}]}
expect:
  rules: []
  object:
    spec:
      template: {spec: {containers: [{ports: [{name: tcp80-3}]}, {ports: [{name: tcp80-2}]}, {ports: [{name: tcp80}]}]}}
---
name: a repeated port gets each name back
oldObject:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web}
  spec:
    template:
      spec:
        containers:
          - name: a
            ports: [{containerPort: 80, name: tcp80, hostPort: 1}, {containerPort: 80, name: tcp80-2, hostPort: 2}]
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web}
  spec:
    template:
      spec: {containers: [{name: a, ports: [{containerPort: 80, hostPort: 1}, {containerPort: 80, hostPort: 2}]}]}
expect: {rules: [], object: {spec: {template: {spec: {containers: [{ports: [{name: tcp80}, {name: tcp80-2}]}]}}}}}
---
name: a stored name gives way to a written one
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, ports: [{containerPort: 80, name: tcp80}]}]}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, ports: [{containerPort: 80}, {containerPort: 81, name: tcp80}]}]}}}
expect: {rules: [], object: {spec: {template: {spec: {containers: [{ports: [{name: tcp80-2}, {name: tcp80}]}]}}}}}
