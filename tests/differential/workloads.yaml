# Valid workloads of every kind. Each pod spec of pods.yaml is merged into each of them.
apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: {app: web, example.com/tier: front}
  annotations: {example.com/owner: Shop team, controller.kubernetes.io/pod-deletion-cost: "10"}
spec: {restartPolicy: OnFailure, activeDeadlineSeconds: 600}
---
apiVersion: v1
kind: Pod
metadata: {generateName: web-}
spec: {restartPolicy: Always}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: web}
  annotations: {example.com/owner: Shop team}
  finalizers: [example.com/cleanup, orphan]
  ownerReferences:
  - {apiVersion: example.com/v1, kind: Shop, name: shop, uid: 6f1c1f0e-0000-4000-8000-000000000001, controller: true}
  - {apiVersion: v1, kind: ConfigMap, name: settings, uid: 6f1c1f0e-0000-4000-8000-000000000002, controller: false}
spec:
  replicas: 3
  minReadySeconds: 10
  progressDeadlineSeconds: 120
  revisionHistoryLimit: 5
  paused: false
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 50%}}
  selector:
    matchLabels: {app: web}
    matchExpressions: [{key: tier, operator: In, values: [front, edge]}, {key: retired, operator: DoesNotExist}]
  template: {metadata: {labels: {app: web, tier: front}, annotations: {example.com/scrape: "true"}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: single}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {restartPolicy: Always}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web}
spec:
  replicas: 2
  minReadySeconds: 5
  selector: {matchExpressions: [{key: app, operator: Exists}, {key: tier, operator: NotIn, values: [back]}]}
  template: {metadata: {labels: {app: web}}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: web}
spec:
  replicas: 2
  minReadySeconds: 5
  selector: {app: web}
  template: {metadata: {labels: {app: web, tier: front}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  minReadySeconds: 5
  revisionHistoryLimit: 3
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}}
  selector: {matchLabels: {app: agent}}
  template: {metadata: {labels: {app: agent}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  serviceName: db
  minReadySeconds: 5
  revisionHistoryLimit: 3
  podManagementPolicy: Parallel
  ordinals: {start: 1}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce, ReadOnlyMany]
      volumeMode: Filesystem
      storageClassName: fast
      resources: {requests: {storage: 10Gi}}
      selector: {matchLabels: {disk: ssd}}
      dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: nightly}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: cache}}
  template: {metadata: {labels: {app: cache}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: shards}
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 2
  maxFailedIndexes: 3
  activeDeadlineSeconds: 3600
  ttlSecondsAfterFinished: 60
  podReplacementPolicy: Failed
  managedBy: example.com/queue
  podFailurePolicy:
    rules:
    - {action: FailIndex, onExitCodes: {operator: In, values: [1, 42]}}
    - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
  successPolicy: {rules: [{succeededIndexes: "0,2-4", succeededCount: 2}, {succeededCount: 6}]}
  template: {metadata: {labels: {app: shards}}, spec: {restartPolicy: Never}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: manual}
spec:
  suspend: true
  backoffLimit: 4
  manualSelector: true
  selector: {matchLabels: {app: manual}}
  template: {metadata: {labels: {app: manual}}, spec: {restartPolicy: OnFailure}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "*/15 2-4,23 ? jan-JUN mon"
  timeZone: Europe/Paris
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 200
  successfulJobsHistoryLimit: 2
  failedJobsHistoryLimit: 1
  jobTemplate:
    metadata: {labels: {app: report}}
    spec:
      completionMode: NonIndexed
      parallelism: 2
      backoffLimit: 1
      podReplacementPolicy: TerminatingOrFailed
      template: {spec: {restartPolicy: OnFailure}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: sweep}
spec:
  schedule: "@every 1h30m"
  jobTemplate:
    spec:
      podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: NotIn, values: [0, 3]}}]}
      template: {spec: {restartPolicy: Never}}
