# The end-to-end tests also put each of these objects to a real API server, which must agree.
name: a valid Pod
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: a valid Deployment
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: a valid ReplicaSet
object:
  apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: a valid ReplicationController
object:
  apiVersion: v1
  kind: ReplicationController
  metadata: {name: web}
  spec:
    selector: {app: web}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: a valid DaemonSet
object:
  apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: a valid StatefulSet
object:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: a valid Job
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web}
  spec:
    template:
      metadata: {labels: {app: web}}
      spec:
        restartPolicy: Never
        containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: a valid CronJob
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec:
    schedule: "0 * * * *"
    jobTemplate:
      spec:
        template:
          metadata: {labels: {app: web}}
          spec:
            restartPolicy: Never
            containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: every fault is reported at once
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: Web, labels: {tier: a b}}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: other}}
      spec:
        restartPolicy: Never
        containers: [{name: App, ports: [{containerPort: 0}]}]
expect:
  allowed: false
  rules: [name, label, selector-mismatch, container-name, image, port-number, restart-policy]
---
name: no name
object:
  apiVersion: v1
  kind: Pod
  metadata: {}
  spec:
    containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [name]
  messages: ['metadata.generateName']
---
name: a name may have dots
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web.v2}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: a StatefulSet's name may not
object:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: web.v2}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [name]
  messages: ['"web.v2" is not a valid name']
---
name: generateName may end in a dash
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {generateName: web-}
  spec:
    template:
      metadata: {labels: {app: web}}
      spec:
        restartPolicy: Never
        containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: generateName may not end in a dot
object:
  apiVersion: v1
  kind: Pod
  metadata: {generateName: web.}
  spec:
    containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [name]
  messages: ['start of a name']
---
name: a CronJob name of 52 characters
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  spec:
    schedule: "0 * * * *"
    jobTemplate:
      spec:
        template:
          metadata: {labels: {app: web}}
          spec:
            restartPolicy: Never
            containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: a CronJob name of 53 characters
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  spec:
    schedule: "0 * * * *"
    jobTemplate:
      spec:
        template:
          metadata: {labels: {app: web}}
          spec:
            restartPolicy: Never
            containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [name]
  messages: ['from 53 characters to 52']
---
name: a generated CronJob name of 53 characters
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {generateName: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  spec:
    schedule: "0 * * * *"
    jobTemplate:
      spec:
        template:
          metadata: {labels: {app: web}}
          spec:
            restartPolicy: Never
            containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [name]
  messages: ['from 53 characters']
---
name: a Job name of 64 characters
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  spec:
    template:
      metadata: {labels: {app: web}}
      spec:
        restartPolicy: Never
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [name]
  messages: ['to 63']
---
name: a bad namespace
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, namespace: my_team}
  spec:
    containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [namespace]
  messages: ['"my_team"']
---
name: prefixed and empty labels
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {example.com/Tier_1: "", a: B.c}, annotations: {Example.COM/a: any text}}
  spec:
    containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: a label key with two slashes
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {a/b/c: d}}
  spec:
    containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [label]
  messages: ['"a/b/c" is not a valid label key']
---
name: a label value of 64 characters
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web, labels: {app: web}}
  spec:
    template:
      metadata: {labels: {a: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}
      spec:
        restartPolicy: Never
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [label]
  messages: ['label value']
---
name: a label value that is a number
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {version: 1}}
  spec:
    containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [label]
  messages: ['put it in quotes']
---
name: a bad annotation key
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {a b: c}}
  spec:
    containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [annotation]
  messages: ['annotation key']
---
name: no selector
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [selector]
  messages: ['add a selector']
---
name: an empty selector
object:
  apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: web}
  spec:
    selector: {matchLabels: {}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [selector]
  messages: ['add a selector']
---
name: a selector with another value
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: api}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [selector-mismatch]
  messages: ['wants "web"', 'is "api"']
---
name: a selector with a label that the template lacks
object:
  apiVersion: v1
  kind: ReplicationController
  metadata: {name: web}
  spec:
    selector: {app: web}
    template:
      metadata: {labels: {tier: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [selector-mismatch]
  messages: ['no label "app"']
---
name: a ReplicationController takes its template's labels
object:
  apiVersion: v1
  kind: ReplicationController
  metadata: {name: web}
  spec:
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: a ReplicationController with nothing to take
object:
  apiVersion: v1
  kind: ReplicationController
  metadata: {name: web}
  spec:
    template:
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [selector]
  messages: ['labels to the template']
---
name: expressions that match
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchExpressions: [{key: app, operator: In, values: [web]}, {key: a, operator: NotIn, values: [b]}, {key: app, operator: Exists}, {key: a, operator: DoesNotExist}]}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: an expression that does not match
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [selector-mismatch]
  messages: ['does not select']
---
name: In without values
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchExpressions: [{key: app, operator: In}]}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [selector]
  messages: ['at least one value']
---
name: Exists with values
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchExpressions: [{key: app, operator: Exists, values: [web]}]}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [selector]
  messages: ['takes none']
---
name: an unknown operator
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchExpressions: [{key: app, operator: Is, values: [web]}]}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [selector]
  messages: ['use In, NotIn']
---
name: a Job's own selector
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        restartPolicy: Never
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [selector]
  messages: ['manualSelector: true']
---
name: a Job's manual selector
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web}
  spec:
    manualSelector: true
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        restartPolicy: Never
        containers: [{name: app, image: nginx}]
expect:
  allowed: true
  rules: []
---
name: manualSelector with no selector
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web}
  spec:
    manualSelector: true
    template:
      metadata: {labels: {app: web}}
      spec:
        restartPolicy: Never
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [selector]
  messages: ['add a selector']
---
name: a selector in a CronJob
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec:
    schedule: "0 * * * *"
    jobTemplate:
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            restartPolicy: Never
            containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [selector]
  messages: ['remove this']
---
name: no containers
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: []
expect:
  allowed: false
  rules: [containers]
  messages: ['at least one']
---
name: an ephemeral container in a new Pod
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    ephemeralContainers: [{name: debug, image: busybox}]
    containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [containers]
  messages: ['kubectl debug']
---
name: an init container with a container's name
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    initContainers: [{name: app, image: nginx}]
    containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [container-name]
  messages: ['another container is called "app"']
---
name: a container with no name or image
object:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{}]
expect:
  allowed: false
  rules: [container-name, image]
  messages: ['a name', 'an image']
---
name: spaces around a Pod's image
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: "nginx "}]
expect:
  allowed: false
  rules: [image]
  messages: ['white space']
---
name: spaces around a template's image
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: "nginx "}]
expect:
  allowed: true
  rules: [image]
  messages: ['white space']
---
name: TCP and UDP on one number
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, ports: [{containerPort: 53, hostPort: 53}, {containerPort: 53, hostPort: 53, protocol: UDP}]}]
expect:
  allowed: true
  rules: []
---
name: a port name twice in one container
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, ports: [{name: web, containerPort: 80}, {name: web, containerPort: 81}]}]
expect:
  allowed: false
  rules: [port-name]
  messages: ['another port "web"']
---
name: a port name in two containers
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, ports: [{name: web, containerPort: 80}]}, {name: b, image: b, ports: [{name: web, containerPort: 81}]}]
expect:
  allowed: true
  rules: []
---
name: a port name with no letter
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, ports: [{name: "80", containerPort: 80}]}]
expect:
  allowed: false
  rules: [port-name]
  messages: ['at least one letter']
---
name: a port name of 16 characters
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, ports: [{name: prometheus-stats, containerPort: 80}]}]
expect:
  allowed: false
  rules: [port-name]
  messages: ['at most 15']
---
name: a port out of range
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, ports: [{containerPort: 65536}]}]
expect:
  allowed: false
  rules: [port-number]
  messages: ['65535']
---
name: a lower-case protocol
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, ports: [{containerPort: 80, protocol: tcp}]}]
expect:
  allowed: false
  rules: [port-protocol]
  messages: ['use TCP']
---
name: a host port twice
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx, ports: [{containerPort: 80, hostPort: 80}, {containerPort: 81, hostPort: 80}]}]
expect:
  allowed: false
  rules: [host-port]
  messages: ['host port 80']
---
name: an init container may share a host port
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    initContainers: [{name: init, image: a, ports: [{containerPort: 80, hostPort: 80}]}]
    containers: [{name: app, image: nginx, ports: [{containerPort: 80, hostPort: 80}]}]
expect:
  allowed: true
  rules: []
---
name: a mapped port on the host's network
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        hostNetwork: true
        containers: [{name: app, image: nginx, ports: [{containerPort: 80, hostPort: 8080}]}]
expect:
  allowed: false
  rules: [host-port]
  messages: ['must equal containerPort']
---
name: a Deployment that never restarts
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        restartPolicy: Never
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [restart-policy]
  messages: ['must be Always']
---
name: a Job with no restart policy
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: web}
  spec:
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [restart-policy]
  messages: ['OnFailure or Never']
---
name: OnFailure with a podFailurePolicy
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec:
    schedule: "0 * * * *"
    jobTemplate:
      spec:
        podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
        template:
          metadata: {labels: {app: web}}
          spec:
            restartPolicy: OnFailure
            containers: [{name: app, image: nginx}]
expect:
  allowed: false
  rules: [restart-policy]
  messages: ['must be Never']
