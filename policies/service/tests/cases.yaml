name: a Deployment with a name, a selector and a port is allowed
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/service: ClusterIP}}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {rules: []}
---
name: a workload that does not ask is not judged
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: 1.web}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app}]}}}
expect: {rules: []}
---
name: the value must be a type
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/service: clusterip}}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {allowed: false, rules: [type], messages: ['ClusterIP or NodePort or LoadBalancer']}
---
name: an empty value is no type
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/service: ""}}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {allowed: false, rules: [type], messages: ['set usher.dev/service']}
---
name: types narrows the choice
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/service: LoadBalancer}}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
settings: {types: [ClusterIP, NodePort]}
expect: {allowed: false, rules: [type], messages: ['to ClusterIP or NodePort']}
---
name: a name cannot have a dot
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web.v2, annotations: {usher.dev/service: ClusterIP}}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {allowed: false, rules: [name], messages: ['suits the Service']}
---
name: a name cannot start with a digit
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: 2web, annotations: {usher.dev/service: ClusterIP}}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {allowed: false, rules: [name], messages: ['starting with a letter']}
---
name: a name cannot have 64 characters
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww, annotations: {usher.dev/service: ClusterIP}}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {allowed: false, rules: [name], messages: ['at most 63']}
---
name: a generateName may be long and end in a dash
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {generateName: wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww-, annotations: {usher.dev/service: ClusterIP}}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {rules: []}
---
name: a generateName cannot have a dot
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {generateName: web.v2-, annotations: {usher.dev/service: ClusterIP}}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {allowed: false, rules: [name], messages: ['suits the Service']}
---
name: a port is needed
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/service: ClusterIP}}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app}]}}}
expect: {allowed: false, rules: [ports], messages: ['at least one container port']}
---
name: a sidecar's port counts
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/service: ClusterIP}}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app}], initContainers: [{name: proxy, restartPolicy: Always, ports: [{containerPort: 80}]}]}}}
expect: {rules: []}
---
name: an ordinary init container's port does not
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/service: ClusterIP}}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app}], initContainers: [{name: setup, ports: [{containerPort: 80}]}]}}}
expect: {allowed: false, rules: [ports], messages: ['at least one container port']}
---
name: expressions are refused
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/service: ClusterIP}}
  spec: {selector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: Exists}]}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {allowed: false, rules: [selector], messages: ['cannot use matchExpressions']}
---
name: an empty selector is refused
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/service: ClusterIP}}
  spec: {selector: {}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {allowed: false, rules: [selector], messages: ['at least one label']}
---
name: a ReplicationController's selector is flat
object:
  apiVersion: v1
  kind: ReplicationController
  metadata: {name: web, annotations: {usher.dev/service: ClusterIP}}
  spec: {selector: {app: web}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {rules: []}
---
name: a Job's selector is generated
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web, annotations: {usher.dev/service: ClusterIP}}
  spec: {template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {rules: []}
---
name: a Pod has no selector
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {usher.dev/service: ClusterIP}}
  spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}
expect: {allowed: false, rules: [selector], messages: ['a Pod has no selector']}
---
name: a CronJob has no selector
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web, annotations: {usher.dev/service: ClusterIP}}
  spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}}}
expect: {allowed: false, rules: [selector], messages: ['a CronJob has no selector']}
---
name: a Deployment's ReplicaSet only inherits the annotation
object:
  apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web.1, annotations: {usher.dev/service: ClusterIP}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: u, controller: true}]}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {rules: []}
---
name: so does an orphaned one
object:
  apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web.1, annotations: {usher.dev/service: ClusterIP, deployment.kubernetes.io/revision: "1"}}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {rules: []}
---
name: so does any controller's Pod
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web.1, annotations: {usher.dev/service: ClusterIP}, ownerReferences: [{apiVersion: example.com/v1, kind: Fleet, name: web, uid: u, controller: true}]}
  spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}
expect: {rules: []}
---
name: an operator's Deployment is judged
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web.1, annotations: {usher.dev/service: ClusterIP}, ownerReferences: [{apiVersion: example.com/v1, kind: Shop, name: web, uid: u, controller: true}]}
  spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {allowed: false, rules: [name], messages: ['suits the Service']}
---
name: the annotation on the template gets advice
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {annotations: {usher.dev/service: ClusterIP}}, spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}}
expect: {rules: [placement], messages: [asks for nothing]}
