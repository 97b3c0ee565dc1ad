name: a workload with no team gets the one in the settings
settings: {team: payments}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: web, image: "nginx:1.29"}]}
expect:
  object: {metadata: {labels: {team: payments}}}
---
name: a written team is kept
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {team: search}}
  spec: {containers: [{name: web, image: "nginx:1.29"}]}
expect: {unchanged: true}
