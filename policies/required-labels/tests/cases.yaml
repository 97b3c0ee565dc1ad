name: a Deployment whose Pods would be refused is refused
settings: {labels: [team]}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {team: a}}, spec: {template: {metadata: {labels: {app: web}}}}}
expect: {allowed: false, rules: [missing-label], messages: ['add the label "team" to the pod template']}
---
name: a Deployment with both is allowed
settings: {labels: [team]}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {team: a}}, spec: {template: {metadata: {labels: {team: a}}}}}
expect: {rules: []}
---
name: a Pod is told once
settings: {labels: [team]}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}}
expect: {allowed: false, rules: [missing-label], messages: [to the Pod]}
---
name: other kinds are left alone
settings: {labels: [team]}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: web}}
expect: {rules: []}
---
name: a job template with no labels inherits the pod template's
settings: {labels: [team]}
object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: web, labels: {team: a}}, spec: {jobTemplate: {spec: {template: {metadata: {labels: {team: a}}}}}}}
expect: {rules: []}
---
name: a CronJob whose Jobs would be refused is refused
settings: {labels: [team]}
object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: web, labels: {team: a}}, spec: {jobTemplate: {metadata: {labels: {app: web}}, spec: {template: {metadata: {labels: {team: a}}}}}}}
expect: {allowed: false, rules: [missing-label], messages: [to the job template]}
---
name: values and patterns are met
settings: {kinds: [Namespace], labels: [{key: tier, values: [web, data]}], annotations: [{key: example.com/owner, pattern: "ann|bob"}]}
object: {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: data}, annotations: {example.com/owner: bob}}}
expect: {rules: []}
---
name: a pattern must match the whole value
settings: {kinds: [Namespace], labels: [{key: tier, values: [web, data]}], annotations: [{key: example.com/owner, pattern: "ann|bob"}]}
object: {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: webs}, annotations: {example.com/owner: anna}}}
expect: {allowed: false, rules: [label-value, annotation-value], messages: ['to "web" or "data"', 'matches `ann|bob`']}
---
name: a missing key's message gives its values
settings: {kinds: [Namespace], labels: [{key: tier, values: [web, data]}], annotations: [{key: example.com/owner, pattern: "ann|bob"}]}
object: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
expect: {allowed: false, rules: [missing-label, missing-annotation], messages: ['set to "web" or "data"']}
---
name: scope object leaves the template alone
settings: {labels: [team], scope: object}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect: {allowed: false, rules: [missing-label], messages: [to the Deployment]}
---
name: scope object leaves Pods alone
settings: {labels: [team], scope: object}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}}
expect: {rules: []}
---
name: scope template leaves the workload's own labels alone
settings: {labels: [team], scope: template}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {labels: {team: a}}}}}
expect: {rules: []}
---
name: scope template covers Pods
settings: {labels: [team], scope: template}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}}
expect: {allowed: false, rules: [missing-label]}
