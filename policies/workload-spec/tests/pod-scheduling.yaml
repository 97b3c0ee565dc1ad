name: unusual but valid DNS
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    dnsConfig: {nameservers: [010.0.0.1, "::ffff:1.2.3.4"], searches: [., _a.b_c.example.]}
expect: {allowed: true, rules: []}
---
name: no DNS at all
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    dnsPolicy: None
expect: {allowed: false, rules: [dns], messages: ["list a name server"]}
---
name: an alias of a name
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    hostAliases: [{ip: db, hostnames: [db]}]
expect: {allowed: false, rules: [dns], messages: ["IP address"]}
---
name: seconds without eviction
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    tolerations: [{operator: Exists, tolerationSeconds: 1}]
expect: {allowed: false, rules: [toleration], messages: ["NoExecute"]}
---
name: a malformed node selector
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    nodeSelector: {disk: a b}
expect: {allowed: false, rules: [node-selector], messages: ["label value"]}
---
name: node affinity with no terms
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []}}}
expect: {allowed: false, rules: [affinity], messages: ["set nodeSelectorTerms"]}
---
name: a label key that the selector has too
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {a: b}}
  spec:
    containers: [{name: app, image: nginx}]
    affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [a]}]}}
expect: {allowed: false, rules: [affinity], messages: ["matchLabelKeys and labelSelector"]}
---
name: a label key of its own
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {a: b}}
  spec:
    containers: [{name: app, image: nginx}]
    affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}, matchLabelKeys: [a]}]}}
expect: {allowed: true, rules: []}
---
name: no skew
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    topologySpreadConstraints: [{topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
expect: {allowed: false, rules: [topology-spread], messages: ["1 or more"]}
---
name: a gated Pod with a node
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    schedulingGates: [{name: a}]
    nodeName: node
expect: {allowed: false, rules: [gate], messages: ["cannot have a node"]}
---
name: a deadline of nothing
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    activeDeadlineSeconds: 0
expect: {allowed: false, rules: [pod-field], messages: ["from 1 to"]}
---
name: an empty runtime class
object:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    volumeClaimTemplates:
      - metadata: {name: data}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
        runtimeClassName: ""
expect: {allowed: false, rules: [pod-field], messages: ["lower-case"]}
---
name: a padded deletion cost
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {controller.kubernetes.io/pod-deletion-cost: "01"}}
  spec:
    containers: [{name: app, image: nginx}]
expect: {allowed: false, rules: [pod-annotation], messages: ["no leading"]}
