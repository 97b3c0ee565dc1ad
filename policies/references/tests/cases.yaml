name: everything exists
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {a: b}}
  - {apiVersion: v1, kind: Secret, metadata: {name: creds}, stringData: {a: b}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    serviceAccountName: runner
    imagePullSecrets: [{name: creds}, {}]
    initContainers:
      - {name: init, image: app, envFrom: [{configMapRef: {name: conf}}, {secretRef: {name: creds}}]}
    containers:
      - name: app
        image: app
        env:
          - {name: A, valueFrom: {configMapKeyRef: {name: conf, key: a}}}
          - {name: B, valueFrom: {secretKeyRef: {name: creds, key: a}}}
    volumes:
      - {name: a, configMap: {name: conf, items: [{key: a, path: a}]}}
      - {name: b, secret: {secretName: creds}}
      - {name: c, persistentVolumeClaim: {claimName: data}}
      - name: d
        projected: {sources: [{configMap: {name: conf}}, {secret: {name: creds, items: [{key: a, path: a}]}}]}
expect:
  allowed: true
  rules: []
---
name: nothing exists
state: []
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    serviceAccountName: runner
    imagePullSecrets: [{name: creds}, {}]
    initContainers:
      - {name: init, image: app, envFrom: [{configMapRef: {name: conf}}, {secretRef: {name: creds}}]}
    containers:
      - name: app
        image: app
        env:
          - {name: A, valueFrom: {configMapKeyRef: {name: conf, key: a}}}
          - {name: B, valueFrom: {secretKeyRef: {name: creds, key: a}}}
    volumes:
      - {name: a, configMap: {name: conf, items: [{key: a, path: a}]}}
      - {name: b, secret: {secretName: creds}}
      - {name: c, persistentVolumeClaim: {claimName: data}}
      - name: d
        projected: {sources: [{configMap: {name: conf}}, {secret: {name: creds, items: [{key: a, path: a}]}}]}
expect:
  allowed: false
  rules: [service-account, pull-secret, persistent-volume-claim, config-map, config-map, config-map, config-map, secret, secret, secret, secret]
  messages:
    - 'there is no ConfigMap "conf" in namespace "default"'
---
name: there is nothing to ask
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    serviceAccountName: runner
    imagePullSecrets: [{name: creds}, {}]
    initContainers:
      - {name: init, image: app, envFrom: [{configMapRef: {name: conf}}, {secretRef: {name: creds}}]}
    containers:
      - name: app
        image: app
        env:
          - {name: A, valueFrom: {configMapKeyRef: {name: conf, key: a}}}
          - {name: B, valueFrom: {secretKeyRef: {name: creds, key: a}}}
    volumes:
      - {name: a, configMap: {name: conf, items: [{key: a, path: a}]}}
      - {name: b, secret: {secretName: creds}}
      - {name: c, persistentVolumeClaim: {claimName: data}}
      - name: d
        projected: {sources: [{configMap: {name: conf}}, {secret: {name: creds, items: [{key: a, path: a}]}}]}
expect:
  allowed: true
  rules: []
---
name: keys are missing
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {a: b}}
  - {apiVersion: v1, kind: Secret, metadata: {name: creds}, stringData: {a: b}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    serviceAccountName: runner
    imagePullSecrets: [{name: creds}, {}]
    initContainers:
      - {name: init, image: app, envFrom: [{configMapRef: {name: conf}}, {secretRef: {name: creds}}]}
    containers:
      - name: app
        image: app
        env:
          - {name: A, valueFrom: {configMapKeyRef: {name: conf, key: z}}}
          - {name: B, valueFrom: {secretKeyRef: {name: creds, key: z}}}
    volumes:
      - {name: a, configMap: {name: conf, items: [{key: z, path: a}]}}
      - {name: b, secret: {secretName: creds}}
      - {name: c, persistentVolumeClaim: {claimName: data}}
      - name: d
        projected: {sources: [{configMap: {name: conf}}, {secret: {name: creds, items: [{key: z, path: a}]}}]}
expect:
  allowed: false
  rules: [config-map-key, config-map-key, secret-key, secret-key]
  messages:
    - 'Secret "creds" has no key "z"'
---
name: optional covers objects and keys
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {a: b}}
  - {apiVersion: v1, kind: Secret, metadata: {name: creds}, stringData: {a: b}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    volumes: [{name: a, secret: {secretName: gone, optional: true}}]
    containers: [{name: app, image: app, env: [{name: A, valueFrom: {configMapKeyRef: {name: conf, key: z, optional: true}}}]}]
expect:
  allowed: true
  rules: []
---
name: what Kubernetes creates is not missing
state: []
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    serviceAccountName: default
    volumes:
      - {name: a, configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca}]}}
      - {name: b, ephemeral: {volumeClaimTemplate: {spec: {}}}}
    containers: [{name: app, image: app}]
expect:
  allowed: true
  rules: []
---
name: claim templates make claims
state: []
object:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: web}
  spec:
    volumeClaimTemplates: [{metadata: {name: data}}]
    template:
      spec:
        containers: [{name: app, image: app}]
        volumes:
          - {name: data, persistentVolumeClaim: {claimName: data}}
          - {name: first, persistentVolumeClaim: {claimName: data-web-0}}
          - {name: other, persistentVolumeClaim: {claimName: other}}
expect:
  allowed: false
  rules: [persistent-volume-claim]
  messages:
    - '"other"'
---
name: an update answers only for what it adds
state: []
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    imagePullSecrets: [{name: old}]
    containers: [{name: app, image: app}]
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    imagePullSecrets: [{name: added}, {name: old}]
    containers: [{name: app, image: app}]
expect:
  allowed: false
  rules: [pull-secret]
  messages:
    - '"added"'
---
name: a new key of an old object is checked
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {a: b}}
  - {apiVersion: v1, kind: Secret, metadata: {name: creds}, stringData: {a: b}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: app, env: [{name: A, valueFrom: {configMapKeyRef: {name: conf, key: a}}}]}]
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: app, env: [{name: A, valueFrom: {configMapKeyRef: {name: conf, key: z}}}]}]
expect:
  allowed: false
  rules: [config-map-key]
---
name: with Secrets switched off, only the rest is checked
settings: {secrets: false}
state:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: other}}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    imagePullSecrets: [{name: creds}]
    containers:
      - {name: app, image: app, envFrom: [{secretRef: {name: creds}}, {configMapRef: {name: conf}}]}
expect:
  allowed: false
  rules: [config-map]
