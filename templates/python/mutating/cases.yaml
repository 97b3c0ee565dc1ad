name: a Pod without the label gets it
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: app, image: nginx}]}
expect: {object: {metadata: {labels: {team: unassigned}}}}
---
name: a written label is kept
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {team: shop}}
  spec: {containers: [{name: app, image: nginx}]}
expect: {unchanged: true}
---
name: the settings choose the value
settings: {team: platform}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: app, image: nginx}]}
expect: {object: {metadata: {labels: {team: platform}}}}
