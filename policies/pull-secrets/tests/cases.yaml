name: a Pod gets its Secret and the mark
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: r.example/app}]}}
expect:
  rules: []
  object: {metadata: {annotations: {usher.dev/pull-secrets: auto}}, spec: {imagePullSecrets: [{name: reg}]}}
---
name: a Deployment gets its Secret and the mark
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}]}}}
expect:
  rules: []
  object:
    spec: {template: {metadata: {annotations: {usher.dev/pull-secrets: auto}}, spec: {imagePullSecrets: [{name: reg}]}}}
---
name: a CronJob gets its Secret and the mark
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: a, image: r.example/app}]}}}}}
expect:
  rules: []
  object:
    spec:
      jobTemplate:
        spec:
          template: {metadata: {annotations: {usher.dev/pull-secrets: auto}}, spec: {imagePullSecrets: [{name: reg}]}}
---
name: an empty list counts as none
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: []}}}
expect:
  rules: []
  object:
    spec: {template: {metadata: {annotations: {usher.dev/pull-secrets: auto}}, spec: {imagePullSecrets: [{name: reg}]}}}
---
name: every kind of image counts, and each Secret is added once, by name
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: c}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}, "i.example": {"auth": "dTpw"}}}'}
  - apiVersion: v1
    kind: Secret
    metadata: {name: b}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"v.example": {"auth": "dTpw"}}}'}
  - apiVersion: v1
    kind: Secret
    metadata: {name: a}
    type: kubernetes.io/dockercfg
    stringData: {".dockercfg": '{"i.example": {"auth": "dTpw"}}'}
  - apiVersion: v1
    kind: Secret
    metadata: {name: unused}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"u.example": {"auth": "dTpw"}}}'}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      spec:
        containers: [{name: a, image: r.example/app}]
        initContainers: [{name: i, image: i.example/app}]
        volumes: [{name: v, image: {reference: v.example/data}}]
expect:
  rules: []
  object:
    spec:
      template:
        metadata: {annotations: {usher.dev/pull-secrets: auto}}
        spec: {imagePullSecrets: [{name: a}, {name: b}, {name: c}]}
---
name: no match, no mark
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: nginx}]}}}
expect: {rules: [], unchanged: true}
---
name: with nothing to ask, nothing is said
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}]}}}
expect: {rules: [], unchanged: true}
---
name: another namespace's Secret is not used
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg, namespace: other}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}]}}}
expect: {rules: [], unchanged: true}
---
name: malformed and opaque Secrets are never attached
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: bad}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": '}
  - apiVersion: v1
    kind: Secret
    metadata: {name: opaque}
    type: Opaque
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}]}}}
expect: {rules: [], unchanged: true}
---
name: the ServiceAccount's own are kept
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}, imagePullSecrets: [{name: own}, {name: reg}]}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{name: other}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}], serviceAccountName: app}}}
expect:
  rules: []
  object:
    spec:
      template:
        metadata: {annotations: {usher.dev/pull-secrets: auto}}
        spec: {imagePullSecrets: [{name: own}, {name: reg}]}
---
name: a written list is kept
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: mine}]}}}
expect: {rules: [], unchanged: true}
---
name: a Deployment's entry with no name is a written list
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{}]}}}
expect: {rules: [], unchanged: true}
---
name: a Pod's entry with no name is a written list
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{}]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{}]}
expect: {rules: [], unchanged: true}
---
name: a workload can opt out
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/defaults: skip}}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}]}}}
expect: {rules: [], unchanged: true}
---
name: another mark turns the policy off
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/pull-secrets: "off"}}
      spec: {containers: [{name: a, image: r.example/app}]}
expect: {rules: [], unchanged: true}
---
name: scope pods leaves a template alone
settings: {scope: pods}
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}]}}}
expect: {rules: [], unchanged: true}
---
name: a marked Pod gets a rotated Secret
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
object:
  apiVersion: v1
  kind: Pod
  metadata:
    name: web
    ownerReferences: [{kind: ReplicaSet, name: owner, controller: true}]
    annotations: {usher.dev/pull-secrets: auto}
  spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: gone}]}
expect:
  rules: []
  object:
    metadata: {annotations: {usher.dev/pull-secrets: auto}}
    spec: {imagePullSecrets: [{name: gone}, {name: reg}]}
---
name: a marked Pod gets what its ServiceAccount has gained
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{name: own}]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {usher.dev/pull-secrets: auto}}
  spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: reg}]}
expect:
  rules: []
  object:
    metadata: {annotations: {usher.dev/pull-secrets: auto}}
    spec: {imagePullSecrets: [{name: reg}, {name: own}]}
---
name: a Pod that lists only its ServiceAccount's is topped up
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{name: own}]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: own}]}
expect:
  rules: []
  object:
    metadata: {annotations: {usher.dev/pull-secrets: auto}}
    spec: {imagePullSecrets: [{name: own}, {name: reg}]}
---
name: a Pod with a list of its own is left alone
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{name: own}]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: own}, {name: mine}]}
expect: {rules: [], unchanged: true}
---
name: extend adds to a written list
settings: {extend: true}
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{name: own}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: mine}]}}}
expect:
  rules: []
  object:
    spec:
      template:
        metadata: {annotations: {usher.dev/pull-secrets: null, usher.dev/pull-secrets-added: reg}}
        spec: {imagePullSecrets: [{name: mine}, {name: reg}]}
---
name: extend passes over an entry with no name
settings: {extend: true}
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{}]}
expect: {rules: [], object: {spec: {imagePullSecrets: [{}, {name: reg}]}}}
---
name: an update gets the stored list, not a new one
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/pull-secrets: auto}}
      spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: gone}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}]}}}
expect:
  rules: []
  object:
    spec:
      template: {metadata: {annotations: {usher.dev/pull-secrets: auto}}, spec: {imagePullSecrets: [{name: gone}]}}
---
name: an update gets the mark back
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/pull-secrets: auto}}
      spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: reg}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: reg}]}}}
expect:
  rules: []
  object:
    spec: {template: {metadata: {annotations: {usher.dev/pull-secrets: auto}}, spec: {imagePullSecrets: [{name: reg}]}}}
---
name: an update may write its own list
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/pull-secrets: auto}}
      spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: reg}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: mine}]}}}
expect: {rules: [], unchanged: true}
---
name: an update may remove a written list
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: mine}]}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}]}}}
expect: {rules: [], unchanged: true}
---
name: an older template gains nothing with a new image
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: nginx}]}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}]}}}
expect: {rules: [], unchanged: true}
---
name: an update gets back what extend added, and not what was written
settings: {extend: true}
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {annotations: {usher.dev/pull-secrets-added: gone}}
      spec:
        containers: [{name: a, image: r.example/app}]
        imagePullSecrets: [{name: mine}, {name: dropped}, {name: gone}]
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec: {template: {spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: mine}]}}}
expect:
  rules: []
  object:
    spec:
      template:
        metadata: {annotations: {usher.dev/pull-secrets-added: gone}}
        spec: {imagePullSecrets: [{name: mine}, {name: gone}]}
---
name: an existing Pod gets its list back
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {usher.dev/pull-secrets: auto}}
  spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: gone}]}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: r.example/app}]}}
expect:
  rules: []
  object: {metadata: {annotations: {usher.dev/pull-secrets: auto}}, spec: {imagePullSecrets: [{name: gone}]}}
---
name: an existing Pod is not topped up
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example": {"auth": "dTpw"}}}'}
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {usher.dev/pull-secrets: auto}}
  spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: gone}]}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {usher.dev/pull-secrets: auto}}
  spec: {containers: [{name: a, image: r.example/app}], imagePullSecrets: [{name: gone}]}
expect: {rules: [], unchanged: true}
