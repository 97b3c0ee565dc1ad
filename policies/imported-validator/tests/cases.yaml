name: a binding's action decides, and the finding points at what was read
settings:
  documents:
  - kind: ValidatingAdmissionPolicy
    spec:
      matchConstraints:
        resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]
      validations: [{expression: object.spec.replicas <= 3, message: too many}]
  - {kind: ValidatingAdmissionPolicyBinding, spec: {policyName: p, validationActions: [Warn]}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 4}}
expect: {allowed: true, rules: [validation-0]}
