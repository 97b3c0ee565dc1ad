name: a Job with none gets OnFailure
object: {apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {template: {}}}
expect: {rules: [], object: {spec: {template: {spec: {restartPolicy: OnFailure}}}}}
---
name: a Job with Always gets OnFailure
object: {apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {template: {spec: {restartPolicy: Always}}}}
expect: {rules: [], object: {spec: {template: {spec: {restartPolicy: OnFailure}}}}}
---
name: a Job with a podFailurePolicy gets Never
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web}
  spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}, template: {}}
expect: {rules: [], object: {spec: {template: {spec: {restartPolicy: Never}}}}}
---
name: a Job with Never keeps it
object: {apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {template: {spec: {restartPolicy: Never}}}}
expect: {rules: [], unchanged: true}
---
name: an update of a Job gets the stored value back
oldObject: {apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {template: {spec: {restartPolicy: Never}}}}
object: {apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {template: {spec: {restartPolicy: Always}}}}
expect: {rules: [], object: {spec: {template: {spec: {restartPolicy: Never}}}}}
---
name: a CronJob with none gets OnFailure
object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {jobTemplate: {spec: {template: {}}}}}
expect: {rules: [], object: {spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: OnFailure}}}}}}}
---
name: a CronJob with Always gets OnFailure
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Always}}}}}
expect: {rules: [], object: {spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: OnFailure}}}}}}}
---
name: a CronJob with a podFailurePolicy gets Never
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec:
    jobTemplate:
      spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}, template: {}}
expect: {rules: [], object: {spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never}}}}}}}
---
name: a CronJob with Never keeps it
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never}}}}}
expect: {rules: [], unchanged: true}
---
name: an update of a CronJob gets the stored value back
oldObject:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never}}}}}
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Always}}}}}
expect: {rules: [], object: {spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never}}}}}}}
---
name: a new podFailurePolicy needs Never
oldObject:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: OnFailure}}}}}
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec:
    jobTemplate:
      spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}, template: {}}
expect: {rules: [], object: {spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never}}}}}}}
---
name: a written OnFailure is kept, even where it is wrong
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web}
  spec:
    podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
    template: {spec: {restartPolicy: OnFailure}}
expect: {rules: [], unchanged: true}
---
name: a Deployment is left alone
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {restartPolicy: Always}}}
expect: {rules: [], unchanged: true}
---
name: a Job can opt out
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web, annotations: {usher.dev/defaults: skip}}
  spec: {template: {}}
expect: {rules: [], unchanged: true}
---
name: a Job can opt out on its template
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web}
  spec: {template: {metadata: {annotations: {usher.dev/defaults: skip}}}}
expect: {rules: [], unchanged: true}
---
name: a CronJob that was given OnFailure can be patched with a podFailurePolicy
oldObject: {apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: OnFailure}}}}}}
object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {jobTemplate: {spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}, template: {spec: {restartPolicy: OnFailure}}}}}}
expect: {rules: [changed], object: {spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never}}}}}}}
---
name: an OnFailure that the applied manifest has is kept
oldObject: {apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: OnFailure}}}}}}
object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: web, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"restartPolicy":"OnFailure"}'}}, spec: {jobTemplate: {spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}, template: {spec: {restartPolicy: OnFailure}}}}}}
expect: {rules: [], unchanged: true}
