apiVersion: policies.kyverno.io/v1alpha1
kind: ValidatingPolicy
metadata: {name: controllers-too}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  validations:
  - {expression: "object.spec.containers.all(c, !c.image.endsWith(':latest'))", message: pin the tag}
---
apiVersion: policies.kyverno.io/v1beta1
kind: ValidatingPolicy
metadata: {name: labels-of-the-template}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  validationActions: [Audit]
  validations:
  - expression: "'owner' in object.metadata.?labels.orValue({})"
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: only-cronjobs}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  autogen: {podControllers: {controllers: [cronjobs]}}
  validationActions: [Warn]
  validations:
  - {expression: "false", messageExpression: "'it runs ' + object.spec.containers[0].name"}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: selected}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
    objectSelector: {matchLabels: {app: web}}
  validations: [{expression: "false", message: selected}]
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: conditional}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  matchConditions: [{name: host, expression: has(object.spec.hostNetwork)}]
  validations: [{expression: "false", message: on the host}]
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: first-failure}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
  variables: [{name: most, expression: "3"}]
  validations:
  - {expression: "true"}
  - {expression: object.spec.replicas <= variables.most, message: too many}
  - {expression: "false", message: never reached}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: failing}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
  validations: [{expression: object.spec.template.spec.missing == 1}]
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: excepted}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  validations: [{expression: "false", message: not excepted}]
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: excepted-images}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  validations:
  - expression: object.spec.containers.all(c, c.image in exceptions.allowedImages)
    message: not an allowed image
