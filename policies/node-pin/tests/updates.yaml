name: a Deployment gets its pin back though the Node has gone
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: uid-7, workload.cattle.io/state: '{"bjc=":"uid-7"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n7]}]}]
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: uid-7}}}}
expect:
  rules: []
  object:
    spec:
      template:
        metadata: {annotations: {usher.dev/node: uid-7, workload.cattle.io/state: '{"bjc=":"uid-7"}'}}
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n7]}]}]
---
name: a Job gets its pin back though the Node has gone
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
oldObject:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: uid-7, workload.cattle.io/state: '{"bjc=":"uid-7"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n7]}]}]
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: uid-7}}}}
expect:
  rules: []
  object:
    spec:
      template:
        metadata: {annotations: {usher.dev/node: uid-7, workload.cattle.io/state: '{"bjc=":"uid-7"}'}}
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n7]}]}]
---
name: a Pod gets its pin back though the Node has gone
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {usher.dev/node: uid-7, workload.cattle.io/state: '{"bjc=":"uid-7"}'}}
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n7]}]}]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, annotations: {usher.dev/node: uid-7}}}
expect:
  rules: []
  object:
    metadata: {annotations: {usher.dev/node: uid-7, workload.cattle.io/state: '{"bjc=":"uid-7"}'}}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n7]}]}]
---
name: server-side apply replaces the terms and keeps the state
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions: [{key: zone, operator: Exists}]
                  matchFields: [{key: metadata.name, operator: In, values: [n1]}]
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: Exists}]}]
expect:
  rules: []
  object:
    spec:
      template:
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - matchExpressions: [{key: zone, operator: Exists}]
                    matchFields: [{key: metadata.name, operator: In, values: [n1]}]
---
name: a stored pin keeps its form when via changes
settings: {via: nodeName}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: n1}}}}
expect:
  rules: []
  object:
    spec:
      template:
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
          nodeName: null
---
name: a pin comes back though the state is not a map
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: oops}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: oops}}}}
expect:
  rules: [state]
  object:
    spec:
      template:
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
---
name: a changed id moves the pin
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1","bjU=":"x"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n2, workload.cattle.io/state: '{"bjE=":"n1","bjU=":"x"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
expect:
  rules: []
  object:
    spec:
      template:
        metadata: {annotations: {usher.dev/node: n2, workload.cattle.io/state: '{"bjI=":"n2","bjU=":"x"}'}}
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n2]}]}]
---
name: a replacement with another id is pinned anew
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: n2}}}}
expect:
  rules: []
  object:
    spec:
      template:
        metadata: {annotations: {usher.dev/node: n2, workload.cattle.io/state: '{"bjI=":"n2"}'}}
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n2]}]}]
---
name: another id of the same Node keeps the pin
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: uid-1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
expect:
  rules: []
  object:
    spec:
      template:
        metadata: {annotations: {usher.dev/node: uid-1, workload.cattle.io/state: '{"bjE=":"uid-1"}'}}
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
---
name: a changed id moves nodeName
settings: {via: nodeName}
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec: {nodeName: n1}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n2, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec: {nodeName: n1}
expect:
  rules: []
  object:
    spec:
      template:
        metadata: {annotations: {usher.dev/node: n2, workload.cattle.io/state: '{"bjI=":"n2"}'}}
        spec: {nodeName: n2}
---
name: removing the id removes nodeName
settings: {via: nodeName}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec: {nodeName: n1}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {workload.cattle.io/state: '{"bjE=":"n1"}'}}, spec: {nodeName: n1}}}
expect:
  rules: []
  object: {spec: {template: {metadata: {annotations: {workload.cattle.io/state: null}}, spec: {nodeName: null}}}}
---
name: removing the id leaves no empty affinity
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
expect:
  rules: []
  object: {spec: {template: {metadata: {annotations: {workload.cattle.io/state: null}}, spec: {affinity: null}}}}
---
name: removing the id keeps written terms
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions: [{key: zone, operator: Exists}]
                  matchFields: [{key: metadata.name, operator: In, values: [n1]}]
                - matchFields:
                    - {key: metadata.name, operator: In, values: [n2]}
                    - {key: metadata.name, operator: In, values: [n1]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions: [{key: zone, operator: Exists}]
                  matchFields: [{key: metadata.name, operator: In, values: [n1]}]
                - matchFields:
                    - {key: metadata.name, operator: In, values: [n2]}
                    - {key: metadata.name, operator: In, values: [n1]}
expect:
  rules: []
  object:
    spec:
      template:
        metadata: {annotations: {workload.cattle.io/state: null}}
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - {matchExpressions: [{key: zone, operator: Exists}], matchFields: null}
                  - {matchFields: [{key: metadata.name, operator: In, values: [n2]}]}
---
name: a changed id with no Node is denied
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: n9}}}}
expect: {allowed: false, rules: [no-such-node], unchanged: true}
---
name: a rollback to an earlier pin changes nothing
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n2, workload.cattle.io/state: '{"bjI=":"n2"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n2]}]}]
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
expect: {rules: [], unchanged: true}
---
name: a rollback to no pin changes nothing
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect: {rules: [], unchanged: true}
---
name: an older annotation gains no pin
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: n1}}, spec: {hostname: a}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: n1}}, spec: {hostname: b}}}
expect: {rules: [not-pinned], unchanged: true}
---
name: an existing Pod's pin cannot move
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {usher.dev/node: n2, workload.cattle.io/state: '{"bjE=":"n1"}'}}
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
expect: {rules: [immutable], unchanged: true}
