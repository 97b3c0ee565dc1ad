name: a tag is denied in production
state: [{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {environment: production}}}]
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, namespace: shop}
  spec: {containers: [{name: app, image: nginx}]}
expect: {allowed: false, rules: [unpinned-image], messages: ["nginx@sha256:"]}
---
name: a digest is allowed in production
state: [{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {environment: production}}}]
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, namespace: shop}
  spec: {containers: [{name: app, image: "nginx@sha256:01ba4719c80b6fe911b091a7c05124b64eeece964e09c058ef8f9805daca546b"}]}
expect: {allowed: true, rules: []}
---
name: a tag is allowed elsewhere
state: [{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {environment: staging}}}]
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, namespace: shop}
  spec: {containers: [{name: app, image: nginx}]}
expect: {allowed: true, rules: []}
---
name: the settings choose the environments
settings: {environments: [staging]}
state: [{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {environment: staging}}}]
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, namespace: shop}
  spec: {containers: [{name: app, image: nginx}]}
expect: {allowed: false, rules: [unpinned-image]}
---
name: with no cluster to ask, a tag gets advice
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, namespace: shop}
  spec: {containers: [{name: app, image: nginx}]}
expect: {allowed: true, rules: [unpinned-image]}
---
name: a CronJob's init containers count too
state: [{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {environment: production}}}]
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: report, namespace: shop}
  spec:
    schedule: "@daily"
    jobTemplate:
      spec:
        template:
          spec:
            restartPolicy: Never
            initContainers: [{name: fetch, image: curl}]
            containers: [{name: app, image: report}]
expect: {allowed: false, rules: [unpinned-image, unpinned-image], messages: [curl@, report@]}
