name: a Pod is pinned by name
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, annotations: {usher.dev/node: n1}}}
expect:
  rules: []
  object:
    metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1"}'}}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
---
name: a Deployment is pinned by uid
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: uid-1}}}}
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
name: a CronJob is pinned by provider id
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec: {jobTemplate: {spec: {template: {metadata: {annotations: {usher.dev/node: "aws:///eu/i-1"}}}}}}
expect:
  rules: []
  object:
    spec:
      jobTemplate:
        spec:
          template:
            metadata:
              annotations: {usher.dev/node: "aws:///eu/i-1", workload.cattle.io/state: '{"bjE=":"aws:///eu/i-1"}'}
            spec:
              affinity:
                nodeAffinity:
                  requiredDuringSchedulingIgnoredDuringExecution:
                    nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
---
name: no annotation, no pin
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect: {rules: [], unchanged: true}
---
name: every term gets the requirement
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: n1}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - {matchExpressions: [{key: zone, operator: Exists}]}
                - {matchFields: [{key: metadata.name, operator: In, values: [n2]}]}
                - {matchFields: [{key: metadata.name, operator: In, values: [n1]}]}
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
                  - matchFields:
                      - {key: metadata.name, operator: In, values: [n2]}
                      - {key: metadata.name, operator: In, values: [n1]}
                  - {matchFields: [{key: metadata.name, operator: In, values: [n1]}]}
---
name: via nodeName sets nodeName
settings: {via: nodeName}
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: uid-1}}}}
expect:
  rules: []
  object:
    spec:
      template:
        metadata: {annotations: {usher.dev/node: uid-1, workload.cattle.io/state: '{"bjE=":"uid-1"}'}}
        spec: {nodeName: n1, affinity: null}
---
name: a written nodeName is kept
settings: {via: nodeName}
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: n1}}, spec: {nodeName: n2}}}
expect: {rules: [conflict], unchanged: true}
---
name: other state entries are kept
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"other": 7}'}}}}
expect:
  rules: []
  object:
    spec:
      template: {metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: '{"bjE=":"n1","other":7}'}}}
---
name: state that is not a map is kept
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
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
        metadata: {annotations: {usher.dev/node: n1, workload.cattle.io/state: oops}}
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
---
name: the id n9 with no Node is denied
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: n9}}}}
expect: {allowed: false, rules: [no-such-node], messages: ['"n9"'], unchanged: true}
---
name: the id aws:///eu/i-9 with no Node is denied
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: "aws:///eu/i-9"}}}}
expect: {allowed: false, rules: [no-such-node], messages: ['"aws:///eu/i-9"'], unchanged: true}
---
name: an unknown lookup gives advice
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/node: n1}}}}
expect: {rules: [node-unknown], messages: ["no cluster"], unchanged: true}
---
name: a controller's Pod is left alone
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
object:
  apiVersion: v1
  kind: Pod
  metadata:
    name: web
    ownerReferences: [{kind: ReplicaSet, name: owner, controller: true}]
    annotations: {usher.dev/node: n9}
expect: {rules: [], unchanged: true}
---
name: a workload can opt out
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/defaults: skip}}
  spec: {template: {metadata: {annotations: {usher.dev/node: n9}}}}
expect: {rules: [], unchanged: true}
---
name: a copied pin follows its id
state:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, uid: uid-1}, spec: {providerID: "aws:///eu/i-1"}}
  - {apiVersion: v1, kind: Node, metadata: {name: n2}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/node: uid-1, workload.cattle.io/state: '{"bjc=":"uid-1"}'}}
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n7]}]}]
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
name: a saved manifest that is given a new id moves its pin
state: [{apiVersion: v1, kind: Node, metadata: {name: n2}}]
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {usher.dev/node: n2, workload.cattle.io/state: '{"bjE=":"n1"}'}}
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]
expect:
  rules: []
  object:
    metadata: {annotations: {workload.cattle.io/state: '{"bjI=":"n2"}'}}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n2]}]}]
