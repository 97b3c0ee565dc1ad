name: other images, and pinned ones, stay
settings: {images: [r.example/shop/]}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c0, image: "nginx:1"}, {name: c1, image: "r.example/shop/a@sha256:abababababababababababababababababababababababababababababababab"}]}}
expect: {unchanged: true}
---
name: the same tag gets its stored digest back
settings: {images: [r.example/shop/]}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: c0, image: "r.example/shop/a:1@sha256:abababababababababababababababababababababababababababababababab"}, {name: c1, image: "r.example/shop/b@sha256:abababababababababababababababababababababababababababababababab"}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: c0, image: "r.example/shop/a:1"}, {name: c1, image: "r.example/shop/b"}]}
expect: {object: {spec: {template: {spec: {containers: [{image: "r.example/shop/a:1@sha256:abababababababababababababababababababababababababababababababab"}, {image: "r.example/shop/b@sha256:abababababababababababababababababababababababababababababababab"}]}}}}}
---
name: a workload that is older gains nothing
settings: {images: [r.example/shop/]}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: c0, image: "r.example/shop/a:1"}, {name: c1, image: "nginx:1"}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: c0, image: "r.example/shop/a:1"}, {name: c1, image: "nginx:2"}]}
expect: {unchanged: true}
---
name: a registry that is not granted is not asked
settings: {images: [r.example/shop/]}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c0, image: "r.example/shop/a:1"}]}}
expect: {error: does not grant r.example}
