name: a workload with no labels gets run, and its template does not
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect: {rules: [], object: {metadata: {labels: {run: web}}, spec: {template: {metadata: {labels: null}}}}}
---
name: null labels count as none
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web, labels: null}
  spec: {jobTemplate: {spec: {template: {}}}}
expect: {rules: [], object: {metadata: {labels: {run: web}}}}
---
name: written labels are enough
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {app: web}}, spec: {template: {}}}
expect: {rules: [], unchanged: true}
---
name: a long name is cut and hashed
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww}
  spec: {template: {}}
expect:
  rules: []
  object: {metadata: {labels: {run: wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww-f8f69d02db}}}
---
name: a template with no labels gets those of matchLabels
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {selector: {matchLabels: {a.example/b: c, "1": d}}, template: {}}
expect: {rules: [], object: {spec: {template: {metadata: {labels: {a.example/b: c, "1": d}}}}}}
---
name: a ReplicationController's selector is flat
object: {apiVersion: v1, kind: ReplicationController, metadata: {name: web}, spec: {selector: {app: web}, template: {}}}
expect: {rules: [], object: {spec: {template: {metadata: {labels: {app: web}}}}}}
---
name: a template with labels is left alone
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {app: web}}
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {a: b}}}}
expect: {rules: [], unchanged: true}
---
name: a Job's labels are not copied to its Pods
object: {apiVersion: batch/v1, kind: Job, metadata: {name: web, labels: {app: web}}, spec: {template: {}}}
expect: {rules: [], unchanged: true}
---
name: a Pod is left alone
object: {apiVersion: v1, kind: Pod, metadata: {name: web}}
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
name: a controller's Job is left alone
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web, ownerReferences: [{kind: CronJob, name: owner, controller: true}]}
  spec: {template: {}}
expect: {rules: [], unchanged: true}
---
name: settings add and copy only the chosen labels
settings: {labels: {tier: gold, app: fixed}, fromNamespace: [team, missing], toTemplate: [team, tier]}
state: [{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {team: red, other: x}}}]
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {app: web}}, spec: {template: {}}}
expect:
  rules: []
  object:
    metadata: {labels: {app: web, tier: gold, team: red, other: null, missing: null, run: null}}
    spec: {template: {metadata: {labels: {team: red, tier: gold, app: null}}}}
---
name: added labels do not displace run
settings: {labels: {tier: gold}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect: {rules: [], object: {metadata: {labels: {run: web, tier: gold}}}}
---
name: an unknown Namespace gives advice
settings: {fromNamespace: [team]}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {app: web}}, spec: {template: {}}}
expect: {rules: [namespace-unknown], unchanged: true}
---
name: a copy never breaks the selector
settings: {toTemplate: [app]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {app: web}}
  spec: {selector: {matchExpressions: [{key: app, operator: DoesNotExist}]}, template: {}}
expect: {rules: [], unchanged: true}
---
name: an update gets run back
oldObject: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {run: web}}, spec: {template: {}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect: {rules: [], object: {metadata: {labels: {run: web}}}}
---
name: an update gets a run made under generateName back
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {generateName: web-, name: web-x7k2p, labels: {run: web-0123456789}}
  spec: {template: {}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {generateName: web-, name: web-x7k2p}, spec: {template: {}}}
expect: {rules: [], object: {metadata: {labels: {run: web-0123456789}}}}
---
name: an older workload gains nothing on update
settings: {labels: {tier: gold, app: fixed}, fromNamespace: [team, missing], toTemplate: [team, tier]}
state: [{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {team: red, other: x}}}]
oldObject: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect: {rules: [], unchanged: true}
---
name: a written run can be removed
oldObject: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {run: mine}}, spec: {template: {}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect: {rules: [], unchanged: true}
---
name: an update gets the stored copy, not a new one
settings: {labels: {tier: gold, app: fixed}, fromNamespace: [team, missing], toTemplate: [team, tier]}
state: [{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {team: blue, other: x}}}]
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {team: red}}
  spec: {template: {metadata: {labels: {team: red}}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect: {rules: [], object: {metadata: {labels: {team: red}}, spec: {template: {metadata: {labels: {team: red}}}}}}
---
name: an update gets the template labels back
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {selector: {matchLabels: {app: web}}, template: {}}
expect: {rules: [], object: {spec: {template: {metadata: {labels: {app: web}}}}}}
