name: tags and digests are free unless asked for
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers:
      - {name: c0, image: "nginx"}
      - {name: c1, image: "nginx:latest"}
expect:
  allowed: true
  rules: []
---
name: allowed images, however they are spelled
settings: {allow: [registry.example.com/, ghcr.io/acme, nginx, docker.io/redis]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers:
      - {name: c0, image: "registry.example.com/a/b:1"}
      - {name: c1, image: "REGISTRY.example.com/a"}
      - {name: c2, image: "ghcr.io/acme/app"}
      - {name: c3, image: "ghcr.io/acme:1"}
      - {name: c4, image: "index.docker.io/library/nginx"}
      - {name: c5, image: "redis:7"}
expect:
  allowed: true
  rules: []
---
name: a prefix ends at a path boundary
settings: {allow: [registry.example.com/, ghcr.io/acme, nginx, docker.io/redis]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers:
      - {name: c0, image: "registry.example.com.other.example/a"}
      - {name: c1, image: "registry.example.com:5000/a"}
      - {name: c2, image: "ghcr.io/acme-labs/app"}
      - {name: c3, image: "nginx-extra"}
      - {name: c4, image: "nginx/app"}
      - {name: c5, image: "other.example/registry.example.com/a"}
expect:
  allowed: false
  rules: [not-allowed, not-allowed, not-allowed, not-allowed, not-allowed, not-allowed]
  messages:
    - 'docker.io/library/nginx-extra is not allowed; use an image from registry.example.com/ or'
---
name: init containers, ephemeral containers and image volumes count
settings: {allow: [registry.example.com/, ghcr.io/acme, nginx, docker.io/redis]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    initContainers: [{name: i, image: a}]
    ephemeralContainers: [{name: e, image: b}]
    volumes: [{name: v, image: {reference: c}}]
    containers:
      - {name: c0, image: "nginx"}
expect:
  allowed: false
  rules: [not-allowed, not-allowed, not-allowed]
---
name: a malformed reference matches nothing
settings: {allow: [registry.example.com/, ghcr.io/acme, nginx, docker.io/redis]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers:
      - {name: c0, image: "ghcr.io/acme/../other/app"}
      - {name: c1, image: "ghcr.io/acme/App"}
      - {name: c2, image: "nginx:"}
      - {name: c3, image: " nginx"}
      - {name: c4, image: "nginx@sha256:00"}
expect:
  allowed: false
  rules: [invalid, invalid, invalid, invalid, invalid]
---
name: deny wins, under any spelling
settings: {allow: [docker.io, r.example], deny: [busybox, r.example/old/]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers:
      - {name: c0, image: "busybox:1"}
      - {name: c1, image: "Docker.io/busybox"}
      - {name: c2, image: "registry-1.docker.io/library/busybox"}
      - {name: c3, image: "r.example/old/app"}
      - {name: c4, image: "r.example:443/old/app"}
      - {name: c5, image: "R.example./old/app"}
expect:
  allowed: false
  rules: [denied, denied, denied, denied, denied, denied]
---
name: deny ends at a path boundary too
settings: {allow: [docker.io, r.example], deny: [busybox, r.example/old/]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers:
      - {name: c0, image: "busybox-extra"}
      - {name: c1, image: "r.example/older/app"}
expect:
  allowed: true
  rules: []
---
name: latest, written or implied
settings: {denyLatest: true}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers:
      - {name: c0, image: "a"}
      - {name: c1, image: "a:latest"}
      - {name: c2, image: "r.example:5000/a"}
      - {name: c3, image: "a:1"}
      - {name: c4, image: "a@sha256:abababababababababababababababababababababababababababababababab"}
      - {name: c5, image: "a:latest@sha256:abababababababababababababababababababababababababababababababab"}
expect:
  allowed: false
  rules: [latest, latest, latest]
---
name: a digest can be required
settings: {requireDigest: true}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers:
      - {name: c0, image: "a:1"}
      - {name: c1, image: "a:1@sha256:abababababababababababababababababababababababababababababababab"}
expect:
  allowed: false
  rules: [digest]
  messages:
    - '"a:1" has no digest'
---
name: deny covers zeros before a port, and other ways to write an address
settings: {deny: [bad.example, "other.example:5000", 192.0.2.1, "[2001:db8::1]"]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers:
    - {name: a, image: "bad.example:0443/app"}
    - {name: b, image: "BAD.example.:00443/app"}
    - {name: c, image: "other.example:05000/app"}
    - {name: d, image: "0xc0.0.513/app"}
    - {name: e, image: "3221225985:443/app"}
    - {name: f, image: "[::ffff:c000:201]/app"}
    - {name: g, image: "[2001:DB8:0:0::01]:443/app"}
    - {name: another-port, image: "bad.example:4430/app"}
    - {name: another-address, image: "192.0.2.10/app"}
expect: {allowed: false, rules: [denied, denied, denied, denied, denied, denied, denied]}
