name: maps are filled key by key, in init containers too
settings: 
  metadata: {labels: {tier: standard, team: none}}
  podMetadata: {annotations: {scrape: "true"}}
  containers: {resources: {requests: {cpu: 50m, memory: 64Mi}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {team: shop}}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {initContainers: [{name: i, image: a}], containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}]}
expect: 
  object:
    metadata: {labels: {tier: standard, team: shop}}
    spec:
      template:
        metadata: {annotations: {scrape: "true"}}
        spec:
          initContainers: [{resources: {requests: {cpu: 50m, memory: 64Mi}}}]
          containers: [{resources: {requests: {cpu: "1", memory: 64Mi}}}]
---
name: a list with a key gains what it lacks, and any other stays
settings: 
  podSpec: {tolerations: [{key: spot, effect: NoSchedule, operator: Exists}, {key: spot, effect: NoExecute, operator: Exists}]}
  containers: {env: [{name: TZ, value: UTC}, {name: LANG, value: C}], args: [--quiet], command: [run]}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {tolerations: [{key: spot, effect: NoExecute, value: x}], containers: [{name: a, image: a, args: [-v], env: [{name: LANG}]}]}}
expect: 
  object:
    spec:
      tolerations: [{effect: NoExecute, operator: null}, {effect: NoSchedule}]
      containers: [{args: [-v], command: [run], env: [{name: LANG, value: null}, {name: TZ}]}]
---
name: a written false stays
settings: {podSpec: {securityContext: {runAsNonRoot: true}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {securityContext: {runAsNonRoot: false}, containers: [{name: a, image: a}]}
expect: {unchanged: true}
---
name: a request above a written limit is left out
settings: {containers: {resources: {requests: {cpu: 50m}}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 20m}}}]}
expect: {unchanged: true}
---
name: a limit below a written request is left out
settings: {containers: {resources: {limits: {memory: 1Gi}}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: a, image: a, resources: {requests: {memory: 2Gi}}}]}
expect: {unchanged: true}
---
name: a container that runs as root keeps starting
settings: {podSpec: {securityContext: {runAsNonRoot: true}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: a, image: a, securityContext: {runAsUser: 0}}]}
expect: {unchanged: true}
---
name: a container does not override what its pod wrote
settings: {containers: {securityContext: {runAsUser: 1000}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {securityContext: {runAsUser: 7}, containers: [{name: a, image: a}]}
expect: {unchanged: true}
---
name: it can be turned off
settings: {containers: {resources: {requests: {cpu: 50m}}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {usher.dev/defaults: skip}}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: a, image: a}]}
expect: {unchanged: true}
---
name: a workload that is older gains nothing
settings: {containers: {resources: {requests: {cpu: 50m}}}}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: a, image: a}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: a, image: b}]}
expect: {unchanged: true}
---
name: an update gets back the stored value, and a new container the example
settings: {containers: {resources: {requests: {cpu: 50m}}}}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 10m}}}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: b, image: a}, {name: a, image: a}]}
expect: {object: {spec: {template: {spec: {containers: [{resources: {requests: {cpu: 50m}}}, {resources: {requests: {cpu: 10m}}}]}}}}}
---
name: a value that its author takes out gives way to the example
settings: {containers: {resources: {requests: {cpu: 50m}}}}
oldObject:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"template":{"spec":{"containers":[{"name":"a","resources":{"requests":{"cpu":2}}}]}}}}'}}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 2}}}]}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: a, image: a}]}
expect: {object: {spec: {template: {spec: {containers: [{resources: {requests: {cpu: 50m}}}]}}}}}
---
name: a misspelt field fails at load
settings: {containers: {resources: {request: {cpu: 50m}}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
expect: {error: "containers.resources.request: "}
---
name: so does a value of the wrong type
settings: {podSpec: {securityContext: {runAsNonRoot: "yes"}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
expect: {error: podSpec.securityContext.runAsNonRoot}
---
name: and an example that is invalid in itself
settings: {containers: {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
expect: {error: does not fit the limit}
---
name: metadata alone fills a workload
settings: {metadata: {labels: {tier: standard}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}}
expect: {object: {metadata: {labels: {tier: standard}}}}
---
name: podMetadata alone leaves out a label that the selector rules out
settings: {podMetadata: {labels: {tier: standard, team: none}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}}
expect: {object: {spec: {template: {metadata: {labels: {tier: null, team: none}}}}}}
---
name: a stored request comes back above the example's new limit
settings: {containers: {resources: {requests: {cpu: 50m}, limits: {cpu: 200m}}}}
oldObject: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 250m}, limits: {cpu: 500m}}}]}}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}}
expect: {object: {spec: {template: {spec: {containers: [{resources: {requests: {cpu: 250m}, limits: {cpu: 500m}}}]}}}}}
---
name: stored entries come back in their stored order
settings: {containers: {env: [{name: TZ, value: UTC}, {name: A, value: a}]}}
oldObject: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a, env: [{name: A, value: a}, {name: TZ, value: UTC}]}]}}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}}
expect: {object: {spec: {template: {spec: {containers: [{env: [{name: A}, {name: TZ}]}]}}}}}
---
name: a sysctl of the node's network is left out
settings: {podSpec: {securityContext: {sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}, {name: kernel.shm_rmid_forced, value: "1"}]}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {hostNetwork: true, containers: [{name: a, image: a}]}}}}
expect: {object: {spec: {template: {spec: {securityContext: {sysctls: [{name: kernel.shm_rmid_forced}]}}}}}}
---
name: a misspelt resource fails at load
settings: {containers: {resources: {requests: {memmory: 1Gi}}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}}
expect: {error: is not a resource}
---
name: so does a misspelt choice
settings: {podSpec: {tolerations: [{key: a, operator: exists}]}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}}
expect: {error: "podSpec.tolerations[0].operator: set operator to"}
---
name: so does a constraint that lacks a required field
settings: {podSpec: {topologySpreadConstraints: [{topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: a, image: a}]}}}}
expect: {error: "podSpec.topologySpreadConstraints[0].maxSkew: "}
---
name: so does a bad name
settings: {podSpec: {priorityClassName: Standard_Class}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: a, image: a}]}}}}
expect: {error: "podSpec.priorityClassName: "}
---
name: so does a negative request
settings: {containers: {resources: {requests: {cpu: -1}}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: a, image: a}]}}}}
expect: {error: "containers.resources.requests.cpu: "}
---
name: a Job's own labels are left to it
settings: {podMetadata: {labels: {job-name: mine, team: a}}}
object: {apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {template: {spec: {containers: [{name: a, image: a}]}}}}
expect: {object: {spec: {template: {metadata: {labels: {job-name: null, team: a}}}}}}
---
name: a mount is checked at load although the example has no volume for it
settings: {containers: {volumeMounts: [{name: tmp, mountPath: /tmp, mountPropagation: hostToContainer}]}}
object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
expect: {error: "containers.volumeMounts[0].mountPropagation: "}
