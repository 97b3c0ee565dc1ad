name: a Deployment gets a selector and its label
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {template: {}}}
expect:
  rules: [generated]
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-shop-web}}
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-shop-web}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-shop-web}}}
---
name: a ReplicaSet gets a selector and its label
object: {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web, namespace: shop}, spec: {template: {}}}
expect:
  rules: [generated]
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: replicaSet-shop-web}}
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: replicaSet-shop-web}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: replicaSet-shop-web}}}
---
name: a ReplicationController gets a selector and its label
object: {apiVersion: v1, kind: ReplicationController, metadata: {name: web, namespace: shop}, spec: {template: {}}}
expect:
  rules: [generated]
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: replicationController-shop-web}}
    spec:
      selector: {workload.user.cattle.io/workloadselector: replicationController-shop-web}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: replicationController-shop-web}}}
---
name: a DaemonSet gets a selector and its label
object: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: web, namespace: shop}, spec: {template: {}}}
expect:
  rules: [generated]
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: daemonSet-shop-web}}
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: daemonSet-shop-web}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: daemonSet-shop-web}}}
---
name: a StatefulSet gets a selector and its label
object: {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: web, namespace: shop}, spec: {template: {}}}
expect:
  rules: [generated]
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: statefulSet-shop-web}}
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: statefulSet-shop-web}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: statefulSet-shop-web}}}
---
name: advice gives the lines to paste
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect:
  rules: [generated]
  messages:
    - 'selector: {matchLabels: {workload.user.cattle.io/workloadselector: "deployment-default-web"}}'
    - spec.template.metadata.labels
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}}
---
name: a null selector counts as absent
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: null, template: {}}}
expect:
  rules: [generated]
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}}
---
name: an empty selector counts as absent
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {}, template: {}}}
expect:
  rules: [generated]
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}}
---
name: a selector with empty parts counts as absent
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {selector: {matchLabels: {}, matchExpressions: []}, template: {}}
expect:
  rules: [generated]
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}}
---
name: a blank namespace is the request's
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: ""}, spec: {template: {}}}
expect:
  rules: [generated]
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}}
---
name: written labels are kept
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {labels: {app: web}}}}
expect:
  rules: [generated]
  object:
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web, app: null}}
      template: {metadata: {labels: {app: web, workload.user.cattle.io/workloadselector: deployment-default-web}}}
---
name: a written selector is kept
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}}}
expect: {rules: [], unchanged: true}
---
name: expressions are a selector
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {selector: {matchExpressions: [{key: app, operator: Exists}]}, template: {}}
expect: {rules: [], unchanged: true}
---
name: the API server selects a ReplicationController's template labels
object:
  apiVersion: v1
  kind: ReplicationController
  metadata: {name: web}
  spec: {template: {metadata: {labels: {app: web}}}}
expect: {rules: [], unchanged: true}
---
name: a Pod is left alone
object: {apiVersion: v1, kind: Pod, metadata: {name: web}}
expect: {rules: [], unchanged: true}
---
name: a Job is left alone
object: {apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {template: {}}}
expect: {rules: [], unchanged: true}
---
name: a CronJob is left alone
object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {jobTemplate: {spec: {template: {}}}}}
expect: {rules: [], unchanged: true}
---
name: a workload can opt out
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/defaults: skip}}
  spec: {template: {}}
expect: {rules: [], unchanged: true}
---
name: a Deployment's ReplicaSet gets no advice
object:
  apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web, ownerReferences: [{kind: Deployment, name: owner, controller: true}]}
  spec:
    selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
    template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}}
expect: {rules: [], unchanged: true}
---
name: labelKey changes the key
settings: {labelKey: example.com/id}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect:
  rules: [generated]
  object:
    metadata: {labels: {example.com/id: deployment-default-web}}
    spec:
      selector: {matchLabels: {example.com/id: deployment-default-web}}
      template: {metadata: {labels: {example.com/id: deployment-default-web}}}
---
name: a long value is cut and hashed
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww}
  spec: {template: {}}
expect:
  rules: [generated]
  object:
    metadata:
      labels:
        workload.user.cattle.io/workloadselector: deployment-default-wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww-6b1b61f37b
    spec:
      selector:
        matchLabels:
          workload.user.cattle.io/workloadselector: deployment-default-wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww-6b1b61f37b
      template:
        metadata:
          labels:
            workload.user.cattle.io/workloadselector: deployment-default-wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww-6b1b61f37b
---
name: a generateName selector is not for pasting
object: {apiVersion: apps/v1, kind: Deployment, metadata: {generateName: web-}, spec: {template: {}}}
expect:
  rules: [generated]
  messages: [deployment-default-web-, "keep it out of the manifest"]
  object: {spec: {selector: {matchLabels: {}}}}
---
name: a copied manifest gets advice
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-api}}
    template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-api}}}
expect: {rules: [copied], messages: ['"deployment-default-api" names another workload'], unchanged: true}
---
name: a written template label is what gets selected
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-api}}}}
expect:
  rules: [generated, copied]
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-api}}
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-api}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-api}}}
---
name: a pasted selector gets no advice
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
    template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}}
expect: {rules: [], unchanged: true}
---
name: an update gets the selector back
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
  spec:
    selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
    template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: null, template: {}}}
expect:
  rules: []
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}}
---
name: the stored selector is not worked out again
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {workload.user.cattle.io/workloadselector: deployment-default-api}}
  spec:
    selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-api}}
    template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-api}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect:
  rules: []
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-api}}
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-api}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-api}}}
---
name: the label survives a replaced template
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
  spec:
    selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
    template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
    template: {metadata: {labels: {app: web}}}
expect:
  rules: []
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
    spec: {template: {metadata: {labels: {app: web, workload.user.cattle.io/workloadselector: deployment-default-web}}}}
---
name: a selector survives a change of labelKey
settings: {labelKey: id}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
  spec:
    selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
    template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect:
  rules: []
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web, id: null}}
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: deployment-default-web}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: deployment-default-web}}}
---
name: an update gets a flat selector back
oldObject:
  apiVersion: v1
  kind: ReplicationController
  metadata: {name: web, labels: {workload.user.cattle.io/workloadselector: replicationController-default-web}}
  spec:
    selector: {workload.user.cattle.io/workloadselector: replicationController-default-web}
    template: {metadata: {labels: {workload.user.cattle.io/workloadselector: replicationController-default-web}}}
object: {apiVersion: v1, kind: ReplicationController, metadata: {name: web}, spec: {template: {}}}
expect:
  rules: []
  object:
    metadata: {labels: {workload.user.cattle.io/workloadselector: replicationController-default-web}}
    spec:
      selector: {workload.user.cattle.io/workloadselector: replicationController-default-web}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: replicationController-default-web}}}
---
name: an older workload gains nothing on update
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {a: b}}
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}}}
expect: {rules: [], unchanged: true}
---
name: a label that is written on the workload alone becomes the selector
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {workload.user.cattle.io/workloadselector: mine}}
expect:
  rules: [generated]
  object:
    spec:
      selector: {matchLabels: {workload.user.cattle.io/workloadselector: mine}}
      template: {metadata: {labels: {workload.user.cattle.io/workloadselector: mine}}}
