apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policies.usher.dev
spec:
  group: usher.dev
  scope: Cluster
  names:
    kind: Policy
    listKind: PolicyList
    plural: policies
    singular: policy
    categories:
    - usher
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Module
      type: string
      jsonPath: ".spec.module"
    - name: Mode
      type: string
      jsonPath: ".spec.mode"
    - name: Ready
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
    - name: Stale
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Stale\")].status"
    - name: Effective
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Effective\")].status"
    - name: Age
      type: date
      jsonPath: ".metadata.creationTimestamp"
    - name: Digest
      type: string
      jsonPath: ".status.moduleDigest"
      priority: 1
    - name: Message
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].message"
      priority: 1
    schema:
      openAPIV3Schema:
        description: A policy that Usher runs on admission requests.
        type: object
        required:
        - spec
        properties:
          spec:
            description: Which module runs, on what, and with what consequence.
            type: object
            properties:
              module:
                description: "`builtin:NAME`, `oci://HOST/REPOSITORY@DIGEST` (or `:TAG`), `configmap://NAME/KEY` or, in a file, the path of a `.wasm` file."
                type: string
              signature:
                description: Requires a cosign signature of an `oci://` module.
                type: object
                properties:
                  publicKey:
                    description: The text of `cosign.pub` or, in a file, its path.
                    type: string
                required:
                - publicKey
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - rule: "size(dyn(self)) == (has(self.publicKey) ? 1 : 0)"
                  message: it has an unknown field; expected only publicKey
              mode:
                description: What the policy's edits and violations do.
                type: string
                enum:
                - enforce
                - warn
                - audit
                default: enforce
              onError:
                description: What happens to a request when the policy fails on it.
                type: string
                enum:
                - deny
                - allow
                default: deny
              existing:
                description: Whether an update may keep a violation that the object already had.
                type: string
                enum:
                - tolerate
                - deny
                - strict
                default: tolerate
              priority:
                description: Lower runs first. Ties go by name.
                type: integer
                format: int32
              match:
                description: Narrows the requests that the module asks for.
                type: object
                properties:
                  kinds:
                    description: "`Kind`, `group/Kind`, or `group/version/Kind` to be sent that version."
                    type: array
                    items:
                      type: string
                  names:
                    description: Object names. An object with no name yet goes by its `generateName`.
                    type: array
                    items:
                      type: string
                  namespaces:
                    description: Namespaces to include.
                    type: array
                    items:
                      type: string
                  excludeNamespaces:
                    description: Namespaces to leave out.
                    type: array
                    items:
                      type: string
                  namespaceSelector:
                    description: Labels of the request's Namespace.
                    type: object
                    properties:
                      matchLabels:
                        description: Labels that must have these values.
                        type: object
                        additionalProperties:
                          type: string
                      matchExpressions:
                        description: Further requirements.
                        type: array
                        items:
                          description: A condition on one label.
                          type: object
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: How it is compared.
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              description: The values for `In` and `NotIn`.
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                          x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-validations:
                    - rule: "size(dyn(self)) == (has(self.matchLabels) ? 1 : 0) + (has(self.matchExpressions) ? 1 : 0)"
                      message: it has an unknown field; expected only matchLabels, matchExpressions
                  objectSelector:
                    description: Labels of the object or of the stored object.
                    type: object
                    properties:
                      matchLabels:
                        description: Labels that must have these values.
                        type: object
                        additionalProperties:
                          type: string
                      matchExpressions:
                        description: Further requirements.
                        type: array
                        items:
                          description: A condition on one label.
                          type: object
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: How it is compared.
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              description: The values for `In` and `NotIn`.
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                          x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-validations:
                    - rule: "size(dyn(self)) == (has(self.matchLabels) ? 1 : 0) + (has(self.matchExpressions) ? 1 : 0)"
                      message: it has an unknown field; expected only matchLabels, matchExpressions
                  users:
                    description: The requester's user name.
                    type: array
                    items:
                      type: string
                  groups:
                    description: One of the requester's groups.
                    type: array
                    items:
                      type: string
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - rule: "size(dyn(self)) == (has(self.kinds) ? 1 : 0) + (has(self.names) ? 1 : 0) + (has(self.namespaces) ? 1 : 0) + (has(self.excludeNamespaces) ? 1 : 0) + (has(self.namespaceSelector) ? 1 : 0) + (has(self.objectSelector) ? 1 : 0) + (has(self.users) ? 1 : 0) + (has(self.groups) ? 1 : 0)"
                  message: it has an unknown field; expected only kinds, names, namespaces, excludeNamespaces, namespaceSelector, objectSelector, users, groups
              exceptions:
                description: Violations that are let through.
                type: array
                items:
                  description: Lets some requests break some rules.
                  type: object
                  properties:
                    match:
                      description: Who or what is excepted. `{}` is every request.
                      type: object
                      properties:
                        kinds:
                          description: "`Kind`, `group/Kind`, or `group/version/Kind` to be sent that version."
                          type: array
                          items:
                            type: string
                        names:
                          description: Object names. An object with no name yet goes by its `generateName`.
                          type: array
                          items:
                            type: string
                        namespaces:
                          description: Namespaces to include.
                          type: array
                          items:
                            type: string
                        excludeNamespaces:
                          description: Namespaces to leave out.
                          type: array
                          items:
                            type: string
                        namespaceSelector:
                          description: Labels of the request's Namespace.
                          type: object
                          properties:
                            matchLabels:
                              description: Labels that must have these values.
                              type: object
                              additionalProperties:
                                type: string
                            matchExpressions:
                              description: Further requirements.
                              type: array
                              items:
                                description: A condition on one label.
                                type: object
                                properties:
                                  key:
                                    description: The label.
                                    type: string
                                  operator:
                                    description: How it is compared.
                                    type: string
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  values:
                                    description: The values for `In` and `NotIn`.
                                    type: array
                                    items:
                                      type: string
                                required:
                                - key
                                - operator
                                x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-preserve-unknown-fields: true
                        objectSelector:
                          description: Labels of the object or of the stored object.
                          type: object
                          properties:
                            matchLabels:
                              description: Labels that must have these values.
                              type: object
                              additionalProperties:
                                type: string
                            matchExpressions:
                              description: Further requirements.
                              type: array
                              items:
                                description: A condition on one label.
                                type: object
                                properties:
                                  key:
                                    description: The label.
                                    type: string
                                  operator:
                                    description: How it is compared.
                                    type: string
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  values:
                                    description: The values for `In` and `NotIn`.
                                    type: array
                                    items:
                                      type: string
                                required:
                                - key
                                - operator
                                x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-preserve-unknown-fields: true
                        users:
                          description: The requester's user name.
                          type: array
                          items:
                            type: string
                        groups:
                          description: One of the requester's groups.
                          type: array
                          items:
                            type: string
                      x-kubernetes-preserve-unknown-fields: true
                    rules:
                      description: |-
                        Rule ids, in which `*` matches any run of characters. None means every
                        rule, and also that a mutator does not run.
                      type: array
                      items:
                        type: string
                    reason:
                      description: Why. It is recorded with each use.
                      type: string
                    expires:
                      description: An RFC 3339 time, or the last day (UTC) on which the exception holds.
                      type: string
                  required:
                  - match
                  - reason
                  x-kubernetes-preserve-unknown-fields: true
              delegation:
                description: Lets teams make exceptions in their own namespaces, with Exception objects.
                type: object
                properties:
                  rules:
                    description: The rules that they may except, in which `*` matches any run of characters.
                    type: array
                    items:
                      type: string
                  maxDuration:
                    description: How far from now their `expires` may be, such as `30d`.
                    type: string
                required:
                - rules
                - maxDuration
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - rule: "size(dyn(self)) == (has(self.rules) ? 1 : 0) + (has(self.maxDuration) ? 1 : 0)"
                  message: it has an unknown field; expected only rules, maxDuration
              intendedGaps:
                description: |-
                  Subresources that are meant to go round the policy's rules, so that
                  `usher config check` does not report them.
                type: array
                items:
                  description: A subresource that changes what a rule reads without an ordinary update.
                  type: string
                  enum:
                  - scale
                  - ephemeralcontainers
                  - resize
              controllers:
                description: |-
                  The users whose Pods, Jobs and ReplicaSets keep their owners' exceptions
                  and old violations. By default, those of kube-controller-manager.
                type: array
                items:
                  type: string
              limits:
                description: What one evaluation may use.
                type: object
                properties:
                  timeout:
                    description: A call's own running time. Waiting for a turn or for a lookup does not count.
                    type: string
                  memory:
                    description: All of the instance's memories and tables together.
                    type: string
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - rule: "size(dyn(self)) == (has(self.timeout) ? 1 : 0) + (has(self.memory) ? 1 : 0)"
                  message: it has an unknown field; expected only timeout, memory
              lookups:
                description: Where the policy may look up other objects.
                type: object
                properties:
                  namespaces:
                    description: Namespace names, in which `*` matches any run of characters.
                    type: array
                    items:
                      type: string
                  registries:
                    description: The registries that may be asked about images, each `HOST[:PORT]`. Here too `*` matches any run.
                    type: array
                    items:
                      type: string
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - rule: "size(dyn(self)) == (has(self.namespaces) ? 1 : 0) + (has(self.registries) ? 1 : 0)"
                  message: it has an unknown field; expected only namespaces, registries
              settings:
                description: The module's own settings.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - module
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - rule: "size(dyn(self)) == (has(self.module) ? 1 : 0) + (has(self.signature) ? 1 : 0) + (has(self.mode) ? 1 : 0) + (has(self.onError) ? 1 : 0) + (has(self.existing) ? 1 : 0) + (has(self.priority) ? 1 : 0) + (has(self.match) ? 1 : 0) + (has(self.exceptions) ? 1 : 0) + (has(self.delegation) ? 1 : 0) + (has(self.intendedGaps) ? 1 : 0) + (has(self.controllers) ? 1 : 0) + (has(self.limits) ? 1 : 0) + (has(self.lookups) ? 1 : 0) + (has(self.settings) ? 1 : 0)"
              message: it has an unknown field; expected only module, signature, mode, onError, existing, priority, match, exceptions, delegation, intendedGaps, controllers, limits, lookups, settings
          status:
            description: What became of the spec.
            type: object
            properties:
              observedGeneration:
                description: The generation that was last loaded, or that failed to load.
                type: integer
                format: int64
              moduleDigest:
                description: The SHA-256 digest of the module that is in force.
                type: string
              conditions:
                description: |-
                  `Ready`: this spec is in force. `Stale`: an earlier version is, in its place.
                  `Effective`: each of its rules can do what it says.
                type: array
                items:
                  description: One aspect of a Policy's state.
                  type: object
                  properties:
                    type:
                      description: "`Ready`, `Stale` or `Effective`."
                      type: string
                    status:
                      description: "`True`, `False` or `Unknown`."
                      type: string
                    reason:
                      description: Why, in one word.
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The generation that it speaks of.
                      type: integer
                      format: int64
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                      format: date-time
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
        x-kubernetes-preserve-unknown-fields: true
        x-kubernetes-validations:
        - rule: "size(dyn(self)) == (has(self.apiVersion) ? 1 : 0) + (has(self.kind) ? 1 : 0) + (has(self.metadata) ? 1 : 0) + (has(self.spec) ? 1 : 0) + (has(self.status) ? 1 : 0)"
          message: it has an unknown field; expected only apiVersion, kind, metadata, spec, status
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadkinds.usher.dev
spec:
  group: usher.dev
  scope: Cluster
  names:
    kind: WorkloadKind
    listKind: WorkloadKindList
    plural: workloadkinds
    singular: workloadkind
    categories:
    - usher
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Group
      type: string
      jsonPath: ".spec.group"
    - name: Kind
      type: string
      jsonPath: ".spec.kind"
    - name: Template
      type: string
      jsonPath: ".spec.podTemplate"
    - name: Age
      type: date
      jsonPath: ".metadata.creationTimestamp"
    schema:
      openAPIV3Schema:
        description: Has Usher judge the pod template of a custom kind.
        type: object
        required:
        - spec
        properties:
          spec:
            description: A custom kind that has a pod template.
            type: object
            properties:
              group:
                description: The API group, such as `argoproj.io`.
                type: string
                pattern: "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"
              kind:
                description: The kind, such as `Rollout`.
                type: string
                pattern: "^[A-Z][A-Za-z0-9]*$"
              podTemplate:
                description: |-
                  The field that holds the template's `metadata` and `spec`, such as
                  `spec.template`. It is `.` if the object's own `spec` is a pod spec.
                type: string
                pattern: "^(\\.|\\.?[A-Za-z][\\w-]*(\\.[A-Za-z][\\w-]*)*)$"
              controllers:
                description: |-
                  The users who make objects from the template, so that its exceptions and
                  old violations carry over to those. `*` matches any run of characters.
                type: array
                items:
                  type: string
            required:
            - group
            - kind
            - podTemplate
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - rule: "size(dyn(self)) == (has(self.group) ? 1 : 0) + (has(self.kind) ? 1 : 0) + (has(self.podTemplate) ? 1 : 0) + (has(self.controllers) ? 1 : 0)"
              message: it has an unknown field; expected only group, kind, podTemplate, controllers
        x-kubernetes-preserve-unknown-fields: true
        x-kubernetes-validations:
        - rule: "size(dyn(self)) == (has(self.apiVersion) ? 1 : 0) + (has(self.kind) ? 1 : 0) + (has(self.metadata) ? 1 : 0) + (has(self.spec) ? 1 : 0)"
          message: it has an unknown field; expected only apiVersion, kind, metadata, spec
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: exceptions.usher.dev
spec:
  group: usher.dev
  scope: Namespaced
  names:
    kind: Exception
    listKind: ExceptionList
    plural: exceptions
    singular: exception
    categories:
    - usher
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Policy
      type: string
      jsonPath: ".spec.policy"
    - name: Expires
      type: string
      jsonPath: ".spec.expires"
    - name: Reason
      type: string
      jsonPath: ".spec.reason"
    - name: Age
      type: date
      jsonPath: ".metadata.creationTimestamp"
    schema:
      openAPIV3Schema:
        description: Lets objects in its namespace break rules that a Policy delegates.
        type: object
        required:
        - spec
        properties:
          spec:
            description: Lets objects in its own namespace break some rules of one Policy, for a time.
            type: object
            properties:
              policy:
                description: The name of a Policy that has `delegation`.
                type: string
              rules:
                description: Rule ids. None means all that the Policy delegates.
                type: array
                items:
                  type: string
              match:
                description: Which objects of the namespace. By default, all.
                type: object
                properties:
                  kinds:
                    description: "`Kind`, `group/Kind`, or `group/version/Kind` to be sent that version."
                    type: array
                    items:
                      type: string
                  names:
                    description: Object names. An object with no name yet goes by its `generateName`.
                    type: array
                    items:
                      type: string
                  namespaces:
                    description: Namespaces to include.
                    type: array
                    items:
                      type: string
                  excludeNamespaces:
                    description: Namespaces to leave out.
                    type: array
                    items:
                      type: string
                  namespaceSelector:
                    description: Labels of the request's Namespace.
                    type: object
                    properties:
                      matchLabels:
                        description: Labels that must have these values.
                        type: object
                        additionalProperties:
                          type: string
                      matchExpressions:
                        description: Further requirements.
                        type: array
                        items:
                          description: A condition on one label.
                          type: object
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: How it is compared.
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              description: The values for `In` and `NotIn`.
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                          x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-validations:
                    - rule: "size(dyn(self)) == (has(self.matchLabels) ? 1 : 0) + (has(self.matchExpressions) ? 1 : 0)"
                      message: it has an unknown field; expected only matchLabels, matchExpressions
                  objectSelector:
                    description: Labels of the object or of the stored object.
                    type: object
                    properties:
                      matchLabels:
                        description: Labels that must have these values.
                        type: object
                        additionalProperties:
                          type: string
                      matchExpressions:
                        description: Further requirements.
                        type: array
                        items:
                          description: A condition on one label.
                          type: object
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: How it is compared.
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              description: The values for `In` and `NotIn`.
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                          x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-validations:
                    - rule: "size(dyn(self)) == (has(self.matchLabels) ? 1 : 0) + (has(self.matchExpressions) ? 1 : 0)"
                      message: it has an unknown field; expected only matchLabels, matchExpressions
                  users:
                    description: The requester's user name.
                    type: array
                    items:
                      type: string
                  groups:
                    description: One of the requester's groups.
                    type: array
                    items:
                      type: string
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - rule: "size(dyn(self)) == (has(self.kinds) ? 1 : 0) + (has(self.names) ? 1 : 0) + (has(self.namespaces) ? 1 : 0) + (has(self.excludeNamespaces) ? 1 : 0) + (has(self.namespaceSelector) ? 1 : 0) + (has(self.objectSelector) ? 1 : 0) + (has(self.users) ? 1 : 0) + (has(self.groups) ? 1 : 0)"
                  message: it has an unknown field; expected only kinds, names, namespaces, excludeNamespaces, namespaceSelector, objectSelector, users, groups
              reason:
                description: Why. It is recorded with each use.
                type: string
              expires:
                description: An RFC 3339 time, or the last day (UTC) on which it holds.
                type: string
            required:
            - policy
            - reason
            - expires
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - rule: "size(dyn(self)) == (has(self.policy) ? 1 : 0) + (has(self.rules) ? 1 : 0) + (has(self.match) ? 1 : 0) + (has(self.reason) ? 1 : 0) + (has(self.expires) ? 1 : 0)"
              message: it has an unknown field; expected only policy, rules, match, reason, expires
        x-kubernetes-preserve-unknown-fields: true
        x-kubernetes-validations:
        - rule: "size(dyn(self)) == (has(self.apiVersion) ? 1 : 0) + (has(self.kind) ? 1 : 0) + (has(self.metadata) ? 1 : 0) + (has(self.spec) ? 1 : 0)"
          message: it has an unknown field; expected only apiVersion, kind, metadata, spec
