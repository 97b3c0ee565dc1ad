# Each scenario is a policy for the objects of its name, by default Deployments, with one binding that
# denies. A trial is what the API server does, and an object that is merged into its kind's shorthand.
# It is an update if the scenario has a stored object.
shorthands:
  Deployment:
    apiVersion: apps/v1
    metadata: {namespace: prod}
    spec:
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}
  ConfigMap: {apiVersion: v1, metadata: {namespace: prod}}
  Secret: {apiVersion: v1, metadata: {namespace: prod}}
  Namespace: {apiVersion: v1, metadata: {}}
  PriorityClass: {apiVersion: scheduling.k8s.io/v1, metadata: {}, value: 1}
  Scale: {apiVersion: autoscaling/v1, metadata: {namespace: prod}}
  Widget: {apiVersion: usher.test/v1, metadata: {namespace: prod}}
  HorizontalPodAutoscaler:
    metadata: {namespace: prod}
    spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
stored:
- {apiVersion: v1, kind: Namespace, metadata: {name: prod, labels: {tier: prod}, annotations: {most: "2"}}}
- {apiVersion: v1, kind: Namespace, metadata: {name: dev}}
- {apiVersion: v1, kind: Namespace, metadata: {name: other}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: low, namespace: prod, labels: {limits: "yes"}}, data: {most: "2"}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: high, namespace: prod, labels: {limits: "yes"}}, data: {most: "5"}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.usher.test}
  spec:
    group: usher.test
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer}
                plain: {type: array, items: {type: string}}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                parts:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [id]
                  items: {type: object, required: [id], properties: {id: {type: string}, count: {type: integer}}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: quotas.usher.test}
  spec:
    group: usher.test
    scope: Cluster
    names: {kind: Quota, plural: quotas}
    versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {least: {type: integer, default: 1}}}}}
- {apiVersion: usher.test/v1, kind: Quota, metadata: {name: all}, most: 2}
- {apiVersion: usher.test/v1, kind: Widget, metadata: {name: first, namespace: prod}}
---
name: messages
policy:
  variables: [{name: count, expression: object.spec.replicas}, {name: unused, expression: object.absent}]
  validations:
  - {expression: variables.count != 2}
  - {expression: variables.count != 3, message: " not three "}
  - {expression: variables.count != 4, message: unused, messageExpression: "'not ' + string(variables.count)"}
  - {expression: variables.count != 5, message: it failed, messageExpression: string(object.absent)}
  - {expression: variables.count != 6, message: it had two lines, messageExpression: "'a\\nb'"}
  - {expression: variables.count != 7, message: it was blank, messageExpression: "' '"}
trials:
- allowed: {kind: Deployment}
- denied: {kind: Deployment, spec: {replicas: 2}}
- denied: {kind: Deployment, spec: {replicas: 3}}
- denied: {kind: Deployment, spec: {replicas: 4}}
- denied: {kind: Deployment, spec: {replicas: 5}}
- denied: {kind: Deployment, spec: {replicas: 6}}
- denied: {kind: Deployment, spec: {replicas: 7}}
---
name: actions
policy:
  validations: [{expression: object.spec.replicas < 2, message: too many}, {expression: object.spec.replicas < 3, message: far too many}]
bindings:
- {validationActions: [Warn, Audit], matchResources: {objectSelector: {matchLabels: {mode: warn}}}}
- {validationActions: [Audit], matchResources: {objectSelector: {matchLabels: {mode: audit}}}}
- {validationActions: [Deny], matchResources: {objectSelector: {matchExpressions: [{key: mode, operator: DoesNotExist}]}}}
trials:
- warned: {kind: Deployment, metadata: {labels: {mode: warn}}, spec: {replicas: 3}}
- allowed: {kind: Deployment, metadata: {labels: {mode: audit}}, spec: {replicas: 3}}
- denied: {kind: Deployment, spec: {replicas: 3}}
---
name: unbound
policy: {validations: [{expression: "false"}]}
bindings: []
trials: [allowed: {kind: Deployment}]
---
name: failing
policy: {validations: [{expression: object.spec.paused == true}]}
bindings:
- {validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {tier: prod}}}}
- {validationActions: [Warn], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: dev}}}}
trials:
- error: {kind: Deployment}
- warned: {kind: Deployment, metadata: {namespace: dev}}
- allowed: {kind: Deployment, metadata: {namespace: other}}
---
name: ignored
policy:
  failurePolicy: Ignore
  validations: [{expression: object.spec.paused == true}, {expression: object.spec.replicas < 2, message: too many}]
trials: [allowed: {kind: Deployment}, denied: {kind: Deployment, spec: {replicas: 2}}]
---
name: conditions
policy:
  matchConditions: [{name: a, expression: object.spec.paused == true}, {name: b, expression: object.spec.replicas > 1}]
  validations: [{expression: "false"}]
trials:
- allowed: {kind: Deployment}
- error: {kind: Deployment, spec: {replicas: 2}}
- denied: {kind: Deployment, spec: {replicas: 2, paused: true}}
---
name: namespace-object
policy:
  matchConditions: [{name: a, expression: namespaceObject == null}]
  validations: [{expression: "object.spec.replicas <= int(namespaceObject.metadata.annotations.most)"}]
trials:
- allowed: {kind: Deployment}
- denied: {kind: Deployment, spec: {replicas: 3}}
- error: {kind: Deployment, metadata: {namespace: dev}}
---
name: params
policy:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  validations: [{expression: object.spec.replicas <= int(params.data.most), messageExpression: "'over ' + params.metadata.name"}]
bindings: [{validationActions: [Warn], paramRef: {name: low, parameterNotFoundAction: Deny}}]
trials:
- allowed: {kind: Deployment}
- warned: {kind: Deployment, spec: {replicas: 3}}
- error: {kind: Deployment, metadata: {namespace: dev}}
---
name: selected-params
policy:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  validations: [{expression: object.spec.replicas <= int(params.data.most), messageExpression: "'over ' + params.metadata.name"}]
bindings:
- {validationActions: [Warn], paramRef: {namespace: prod, selector: {matchLabels: {limits: "yes"}}, parameterNotFoundAction: Deny}}
- {validationActions: [Deny], paramRef: {name: absent, parameterNotFoundAction: Allow}}
trials:
- warned: {kind: Deployment, metadata: {namespace: dev}, spec: {replicas: 3}}
- warned: {kind: Deployment, spec: {replicas: 6}}
---
name: cluster-params
policy:
  paramKind: {apiVersion: usher.test/v1, kind: Quota}
  validations: [{expression: "params != null && object.spec.replicas <= params.most && params.least == 1", messageExpression: "params == null ? 'none' : string(params.kind)"}]
bindings:
- {validationActions: [Deny], paramRef: {name: all, parameterNotFoundAction: Deny}}
- {validationActions: [Warn], matchResources: {objectSelector: {matchLabels: {bare: "yes"}}}}
trials:
- allowed: {kind: Deployment}
- denied: {kind: Deployment, spec: {replicas: 3}}
- warned: {kind: Deployment, metadata: {labels: {bare: "yes"}}}
---
name: needless-params
policy: {validations: [{expression: "false"}]}
bindings: [{validationActions: [Deny], paramRef: {name: absent, parameterNotFoundAction: Deny}}]
trials: [denied: {kind: Deployment}]
---
name: params-nowhere
rule: {apiGroups: [scheduling.k8s.io], resources: [priorityclasses]}
policy: {paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "true"}]}
bindings: [{validationActions: [Deny], paramRef: {name: low, parameterNotFoundAction: Allow}}]
trials: [error: {kind: PriorityClass}]
---
name: annotations
policy: {auditAnnotations: [{key: paused, valueExpression: string(object.spec.paused)}]}
bindings: [{validationActions: [Audit]}]
trials: [error: {kind: Deployment}, allowed: {kind: Deployment, spec: {paused: true}}]
---
name: old-violation
stored: [{kind: Deployment, metadata: {labels: {checked: "yes"}}, spec: {replicas: 3}}]
rule: {operations: ["*"]}
policy:
  matchConstraints: {objectSelector: {matchLabels: {checked: "yes"}}}
  validations:
  - {expression: "object != null", messageExpression: "'keep ' + oldObject.metadata.name"}
  - {expression: "object == null || object.spec.replicas < 3"}
trials:
- denied: {kind: Deployment, metadata: {annotations: {note: a}}, spec: {replicas: 3}}
- allowed: {kind: Deployment}
- {denied: {kind: Deployment}, delete: true}
---
name: scaling
stored: [{kind: Deployment}]
rule: {resources: [deployments/scale]}
policy: {validations: [{expression: object.spec.replicas < 3, messageExpression: string(object.kind) + request.subResource}]}
trials:
- allowed: {kind: Deployment, spec: {replicas: 3}}
- {denied: {kind: Scale, spec: {replicas: 3}}, subresource: scale}
---
name: wildcards
rule: {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], scope: Namespaced}
policy:
  matchConstraints:
    excludeResourceRules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [configmaps]}]
  validations: [{expression: "false", messageExpression: request.resource.resource}]
trials: [denied: {kind: Widget}, denied: {kind: Secret}, allowed: {kind: ConfigMap}, allowed: {kind: PriorityClass}, allowed: {kind: Namespace}]
---
name: own-labels
rule: {apiGroups: ["", scheduling.k8s.io], resources: [namespaces, priorityclasses]}
policy:
  matchConstraints: {namespaceSelector: {matchLabels: {tier: prod}}}
  validations: [{expression: "namespaceObject != null"}]
trials: [allowed: {kind: Namespace}, denied: {kind: Namespace, metadata: {labels: {tier: prod}}}, denied: {kind: PriorityClass}]
---
name: secret-keys
rule: {apiGroups: [""], resources: [secrets]}
policy: {validations: [{expression: "!has(object.data.password) && object.data.all(key, size(key) > 1)"}]}
trials: [allowed: {kind: Secret, data: {token: YQ==}}, denied: {kind: Secret, stringData: {password: a}}]
---
name: equivalent
rule: {apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers]}
policy: {validations: [{expression: "object.spec.metrics[0].resource.target.averageUtilization < 70", messageExpression: request.requestKind.version}]}
trials:
- denied: {kind: HorizontalPodAutoscaler, apiVersion: autoscaling/v2}
- denied: {kind: HorizontalPodAutoscaler, apiVersion: autoscaling/v1}
- allowed: {kind: HorizontalPodAutoscaler, apiVersion: autoscaling/v1, spec: {targetCPUUtilizationPercentage: 50}}
---
name: exact
rule: {apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers]}
policy: {matchConstraints: {matchPolicy: Exact}, validations: [{expression: "false"}]}
trials:
- denied: {kind: HorizontalPodAutoscaler, apiVersion: autoscaling/v2}
- allowed: {kind: HorizontalPodAutoscaler, apiVersion: autoscaling/v1}
---
name: unserved
rule: {apiVersions: [v1beta1]}
policy: {validations: [{expression: "false"}]}
trials: [allowed: {kind: Deployment}]
---
name: custom
rule: {apiGroups: [usher.test], resources: [widgets]}
policy: {validations: [{expression: object.spec.size < 3}]}
trials: [allowed: {kind: Widget, spec: {size: 1}}, denied: {kind: Widget, spec: {size: 3}}]
---
name: apply-fields
policy:
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'a/b': object.metadata.name}}, spec: Object.spec{replicas: 4}}"}}
trials:
- changed: {kind: Deployment}
- changed: {kind: Deployment, metadata: {labels: {own: x}}, spec: {paused: true}}
---
name: apply-each
policy:
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{template: Object.spec.template{spec: Object.spec.template.spec{containers: object.spec.template.spec.containers.map(c, Object.spec.template.spec.containers{name: c.name, env: [Object.spec.template.spec.containers.env{name: 'TZ', value: 'UTC'}], ports: [Object.spec.template.spec.containers.ports{containerPort: 80, name: c.name}]})}}}}"}}
trials:
- changed: {kind: Deployment}
- changed: {kind: Deployment, spec: {template: {spec: {containers: [{name: a, image: a, env: [{name: A}, {name: TZ, value: x}, {name: B}], ports: [{containerPort: 80, protocol: UDP}, {containerPort: 80}]}]}}}}
- error: {kind: Deployment, spec: {template: {spec: {containers: [{name: a, image: a, env: [{name: A}, {name: A}]}]}}}}
---
name: apply-order
policy:
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{template: Object.spec.template{spec: Object.spec.template.spec{containers: object.metadata.annotations.order.split('').map(n, Object.spec.template.spec.containers{name: n, image: 'new'})}}}}"}}
trials:
- changed: {kind: Deployment, metadata: {annotations: {order: x}}, spec: {template: {spec: {containers: [{name: a, image: a}, {name: b, image: b}, {name: c, image: c}]}}}}
- changed: {kind: Deployment, metadata: {annotations: {order: xb}}, spec: {template: {spec: {containers: [{name: a, image: a}, {name: b, image: b}, {name: c, image: c}]}}}}
- changed: {kind: Deployment, metadata: {annotations: {order: bx}}, spec: {template: {spec: {containers: [{name: a, image: a}, {name: b, image: b}, {name: c, image: c}]}}}}
- changed: {kind: Deployment, metadata: {annotations: {order: ca}}, spec: {template: {spec: {containers: [{name: a, image: a}, {name: b, image: b}, {name: c, image: c}]}}}}
- changed: {kind: Deployment, metadata: {annotations: {order: cxa}}, spec: {template: {spec: {containers: [{name: a, image: a}, {name: b, image: b}, {name: c, image: c}]}}}}
- changed: {kind: Deployment, metadata: {annotations: {order: xcya}}, spec: {template: {spec: {containers: [{name: a, image: a}, {name: b, image: b}, {name: c, image: c}]}}}}
- changed: {kind: Deployment, metadata: {annotations: {order: bxay}}, spec: {template: {spec: {containers: [{name: a, image: a}, {name: b, image: b}, {name: c, image: c}]}}}}
- changed: {kind: Deployment, metadata: {annotations: {order: axc}}, spec: {template: {spec: {containers: [{name: a, image: a}, {name: b, image: b}, {name: c, image: c}]}}}}
- changed: {kind: Deployment, metadata: {annotations: {order: cba}}, spec: {template: {spec: {containers: [{name: a, image: a}, {name: b, image: b}, {name: c, image: c}]}}}}
---
name: atomic-list
policy:
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{template: Object.spec.template{spec: Object.spec.template.spec{tolerations: [Object.spec.template.spec.tolerations{key: 'a', operator: 'Exists'}]}}}}"}}
trials:
- error: {kind: Deployment}
---
name: atomic-map
policy:
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{template: Object.spec.template{spec: Object.spec.template.spec{nodeSelector: {'a': 'b'}}}}}"}}
trials:
- error: {kind: Deployment}
---
name: atomic-item
policy:
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{template: Object.spec.template{spec: Object.spec.template.spec{imagePullSecrets: [Object.spec.template.spec.imagePullSecrets{name: 'a'}]}}}}"}}
trials:
- error: {kind: Deployment}
---
name: apply-set
policy:
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{finalizers: ['a.io/b', 'a.io/c']}}"}}
trials:
- changed: {kind: Deployment, metadata: {finalizers: [a.io/z, a.io/c]}}
---
name: apply-null
policy:
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{paused: null}}"}}
trials:
- error: {kind: Deployment}
---
name: misspelt
policy:
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{replica: 4}}"}}
trials:
- error: {kind: Deployment}
---
name: misnamed
policy:
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.status{replicas: 4}}"}}
trials:
- error: {kind: Deployment}
---
name: mistyped
policy:
  mutations:
  - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/replicas', value: 'four'}]"}}
trials:
- error: {kind: Deployment}
---
name: custom-lists
rule: {apiGroups: [usher.test], resources: [widgets]}
policy:
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{tags: ['b'], parts: [Object.spec.parts{id: 'a', count: 2}]}}"}}
trials:
- changed: {kind: Widget}
- changed: {kind: Widget, spec: {tags: [a], parts: [{id: z}, {id: a, count: 1}]}}
---
name: custom-atomic
rule: {apiGroups: [usher.test], resources: [widgets]}
policy:
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{plain: ['b']}}"}}
trials:
- error: {kind: Widget}
---
name: patch
policy:
  mutations:
  - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey('a/b'), value: 'c'}, JSONPatch{op: 'replace', path: '/metadata/labels/new', value: 'd'}, JSONPatch{op: 'move', from: '/metadata/labels/own', path: '/metadata/labels/moved'}]"}}
trials:
- error: {kind: Deployment}
- changed: {kind: Deployment, metadata: {labels: {own: x}}}
---
name: patch-lists
policy:
  mutations:
  - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/template/spec/containers/0', value: {'name': 'x', 'image': 'x'}}, JSONPatch{op: 'remove', path: '/spec/template/spec/containers/-2'}, JSONPatch{op: 'add', path: '/spec/template/spec/containers/-', value: Object.spec.template.spec.containers{name: 'y', image: 'y'}}]"}}
trials:
- changed: {kind: Deployment, spec: {template: {spec: {containers: [{name: a, image: a}, {name: b, image: b}, {name: c, image: c}]}}}}
---
name: patch-test
policy:
  mutations:
  - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/paused', value: true}, JSONPatch{op: 'test', path: '/metadata/labels/own', value: 'x'}]"}}
trials:
- error: {kind: Deployment}
- allowed: {kind: Deployment, metadata: {labels: {other: x}}}
- allowed: {kind: Deployment, metadata: {labels: {own: z}}}
- changed: {kind: Deployment, metadata: {labels: {own: x}}}
---
name: in-turn
policy:
  failurePolicy: Ignore
  variables: [{name: count, expression: size(object.spec.template.spec.containers)}]
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{template: Object.spec.template{spec: Object.spec.template.spec{containers: [Object.spec.template.spec.containers{name: 'x', image: 'x'}]}}}}"}}
  - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'remove', path: '/spec/absent'}]"}}
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'pull': string(object.spec.template.spec.containers[1].imagePullPolicy), 'was': string(variables.count)}}}"}}
trials:
- changed: {kind: Deployment}
---
name: with-params
bindings: [{paramRef: {name: high, parameterNotFoundAction: Deny}}]
policy:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConditions: [{name: few, expression: object.spec.replicas < int(params.data.most)}]
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{replicas: int(params.data.most)}}"}}
trials:
- changed: {kind: Deployment}
- allowed: {kind: Deployment, spec: {replicas: 9}}
- error: {kind: Deployment, metadata: {namespace: dev}}
---
name: twice
policy:
  reinvocationPolicy: IfNeeded
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{replicas: object.spec.replicas + 1}}"}}
trials:
- changed: {kind: Deployment}
---
name: validated-after-mutation
for: twice
policy: {validations: [{expression: object.spec.replicas == 3}]}
---
name: generations
stored: [{kind: Deployment, spec: {replicas: 3}}]
policy:
  matchConditions: [{name: new-spec, expression: "oldObject == null || object.metadata.generation != oldObject.metadata.generation"}]
  validations: [{expression: "object.spec.replicas < 3 && namespaceObject.status.phase == 'Active'"}]
trials:
- allowed: {kind: Deployment, metadata: {labels: {a: b}}, spec: {replicas: 3}}
- allowed: {kind: Deployment, spec: {replicas: 2}}
- denied: {kind: Deployment, spec: {replicas: 7}}
---
name: sent-labels
policy:
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'team': 'a'}}}"}}
trials: [changed: {kind: Deployment}]
---
name: sent-labels-later
for: sent-labels
policy:
  matchConstraints: {objectSelector: {matchExpressions: [{key: team, operator: DoesNotExist}]}}
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'unowned': 'yes'}}}"}}
