name: a Pod with the label is allowed
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {team: shop}}
  spec: {containers: [{name: app, image: nginx}]}
expect: {allowed: true, rules: []}
---
name: a Pod without it is denied
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: app, image: nginx}]}
expect: {allowed: false, rules: [missing-label], messages: ["add the label `team`"]}
---
name: the settings choose the labels
settings: {labels: [example.com/owner, example.com/tier]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {example.com/owner: shop}}
  spec: {containers: [{name: app, image: nginx}]}
expect: {allowed: false, rules: [missing-label], messages: [example.com/tier]}
