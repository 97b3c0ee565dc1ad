name: a mount with no volume
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, volumeMounts: [{name: data, mountPath: /data}]}]
expect: {allowed: false, rules: [mount], messages: ["has no volume"]}
---
name: a claim template is a volume
object:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    volumeClaimTemplates:
      - metadata: {name: data}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx, volumeMounts: [{name: data, mountPath: /data}]}]
expect: {allowed: true, rules: []}
---
name: a claim template replaces a volume
object:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    volumeClaimTemplates:
      - metadata: {name: data}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
        volumes: [{name: data, hostPath: {path: ""}}]
expect: {allowed: true, rules: []}
---
name: a StatefulSet's other mounts need volumes
object:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    volumeClaimTemplates:
      - metadata: {name: data}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx, volumeMounts: [{name: logs, mountPath: /logs}]}]
expect: {allowed: false, rules: [mount], messages: ["has no volume"]}
---
name: a subPath that climbs
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, volumeMounts: [{name: a, mountPath: /a, subPath: ../b}]}]
    volumes: [{name: a}]
expect: {allowed: false, rules: [mount], messages: ["relative path"]}
---
name: a device needs a claim
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, volumeDevices: [{name: a, devicePath: /dev/a}]}]
    volumes: [{name: a}]
expect: {allowed: false, rules: [mount], messages: ["only they can be devices"]}
---
name: two sources
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    volumes: [{name: a, emptyDir: {}, secret: {secretName: s}}]
expect: {allowed: false, rules: [volume], messages: ["only one of"]}
---
name: a decimal mode
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    volumes: [{name: a, configMap: {name: c, defaultMode: 644}}]
expect: {allowed: false, rules: [volume], messages: ["0777"]}
---
name: two projections of one path
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    volumes: [{name: a, projected: {sources: [{secret: {name: s, items: [{key: k, path: p}]}}, {configMap: {name: c, items: [{key: k, path: p}]}}]}}]
expect: {allowed: false, rules: [volume], messages: ["has this path"]}
---
name: a short-lived token
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    volumes: [{name: a, projected: {sources: [{serviceAccountToken: {path: t, expirationSeconds: 599}}]}}]
expect: {allowed: false, rules: [volume], messages: ["from 600"]}
---
name: an ephemeral claim with no size
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}}]
expect: {allowed: false, rules: [volume], messages: ["set storage"]}
---
name: a malformed iSCSI name
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    volumes: [{name: a, iscsi: {targetPortal: p, iqn: iqn.disk, lun: 0}}]
expect: {allowed: false, rules: [volume], messages: ["iqn.2001"]}
---
name: valid drivers
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    volumes: [{name: a, iscsi: {targetPortal: p, iqn: "iqn.2001-04.com.example:d", lun: 0}}, {name: b, csi: {driver: Example.COM}}, {name: c, fc: {wwids: [w]}}, {name: d, nfs: {server: s, path: /}}]
expect: {allowed: true, rules: []}
