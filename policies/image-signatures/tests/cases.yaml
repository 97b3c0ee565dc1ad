name: other images are not judged
settings: {images: [r.example/shop/], publicKeys: ["-----BEGIN PUBLIC KEY-----\nMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEcYWWFglZGPxgMiCE6p86JC/9+xcF\nQztwzHpxQNRZB1UmQSLk6WIglkMWem9HQhzD0yJ8FxYYXGLl64c0UG7r4w==\n-----END PUBLIC KEY-----"]}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c0, image: "nginx:1"}, {name: c1, image: "r.example/shopping/a"}]}}
expect: {rules: []}
---
name: another spelling does not go round it
settings: {images: [r.example/shop/], publicKeys: ["-----BEGIN PUBLIC KEY-----\nMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEcYWWFglZGPxgMiCE6p86JC/9+xcF\nQztwzHpxQNRZB1UmQSLk6WIglkMWem9HQhzD0yJ8FxYYXGLl64c0UG7r4w==\n-----END PUBLIC KEY-----"]}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c0, image: "r.example:443/shop/a"}, {name: c1, image: "r.example/x/../shop/a"}]}}
expect: {allowed: false, rules: [invalid, invalid]}
---
name: what cannot be checked is a failure
settings: {images: [r.example/shop/], publicKeys: ["-----BEGIN PUBLIC KEY-----\nMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEcYWWFglZGPxgMiCE6p86JC/9+xcF\nQztwzHpxQNRZB1UmQSLk6WIglkMWem9HQhzD0yJ8FxYYXGLl64c0UG7r4w==\n-----END PUBLIC KEY-----"]}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c0, image: "r.example/shop/a"}]}}
expect: {error: does not grant r.example}
---
name: unless an update leaves it as it was
settings: {images: [r.example/shop/], publicKeys: ["-----BEGIN PUBLIC KEY-----\nMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEcYWWFglZGPxgMiCE6p86JC/9+xcF\nQztwzHpxQNRZB1UmQSLk6WIglkMWem9HQhzD0yJ8FxYYXGLl64c0UG7r4w==\n-----END PUBLIC KEY-----"]}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: c0, image: "r.example/shop/a"}, {name: c1, image: "nginx:1"}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: c0, image: "r.example/shop/a"}, {name: c1, image: "nginx:2"}]}
expect: {rules: [unchanged]}
---
name: a key must be one
settings: {images: [r.example], publicKeys: [cosign.pub]}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
expect: {error: "publicKeys[0]: it is not a PEM"}
