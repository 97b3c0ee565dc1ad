name: an apply configuration merges a keyed list
settings:
  documents:
  - kind: MutatingAdmissionPolicy
    spec:
      matchConstraints:
        resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
      mutations:
      - patchType: ApplyConfiguration
        applyConfiguration:
          expression: "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'b', workingDir: '/srv'}]}}"
  - {kind: MutatingAdmissionPolicyBinding, spec: {policyName: p}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: a}, {name: b, image: b}]}}
expect:
  object: {spec: {containers: [{name: a}, {name: b, workingDir: /srv}]}}
