name: short names are completed, and the narrowest entry wins
settings: {mirrors: [{from: docker.io, to: m.example/hub}, {from: docker.io/acme/, to: m.example/acme/}, {from: quay.io/a/b, to: m.example/b}]}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c0, image: "nginx"}, {name: c1, image: "acme/app:1"}, {name: c2, image: "registry-1.docker.io/redis:7"}, {name: c3, image: "quay.io/a/b@sha256:abababababababababababababababababababababababababababababababab"}]}}
expect: {object: {spec: {containers: [{image: "m.example/hub/library/nginx"}, {image: "m.example/acme/app:1"}, {image: "m.example/hub/library/redis:7"}, {image: "m.example/b@sha256:abababababababababababababababababababababababababababababababab"}]}}}
---
name: only whole path segments match
settings: {mirrors: [{from: docker.io, to: m.example/hub}, {from: docker.io/acme/, to: m.example/acme/}, {from: quay.io/a/b, to: m.example/b}]}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c0, image: "quay.io/a/bc"}, {name: c1, image: "m.example/hub/library/nginx"}]}}
expect: {unchanged: true}
---
name: a mirror inside its source is not mirrored again
settings: {mirrors: [{from: r.example, to: r.example/cache}]}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c0, image: "r.example/a"}]}}
expect: {object: {spec: {containers: [{image: "r.example/cache/a"}]}}}
---
name: an update has only what it changes rewritten
settings: {mirrors: [{from: docker.io, to: m.example/hub}, {from: docker.io/acme/, to: m.example/acme/}, {from: quay.io/a/b, to: m.example/b}]}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: c0, image: "nginx:1"}, {name: c1, image: "redis:7"}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: c0, image: "nginx:1"}, {name: c1, image: "redis:8"}]}
expect: {object: {spec: {template: {spec: {containers: [{image: "nginx:1"}, {image: "m.example/hub/library/redis:8"}]}}}}}
---
name: a debug container is rewritten
settings: {mirrors: [{from: docker.io, to: m.example/hub}, {from: docker.io/acme/, to: m.example/acme/}, {from: quay.io/a/b, to: m.example/b}]}
oldObject: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: nginx}]}}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: nginx}], ephemeralContainers: [{name: d, image: busybox}]}}
subresource: ephemeralcontainers
expect: {object: {spec: {containers: [{image: nginx}], ephemeralContainers: [{image: m.example/hub/library/busybox}]}}}
---
name: a mirror needs a host
settings: {mirrors: [{from: docker.io, to: cache/hub}]}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
expect: {error: does not start with a registry}
