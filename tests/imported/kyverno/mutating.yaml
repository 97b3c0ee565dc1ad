apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {name: time-zone}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  matchConditions: [{name: unless, expression: "!('debug' in object.metadata.?labels.orValue({}))"}]
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        Object{spec: Object.spec{containers: object.spec.containers.map(c,
          Object.spec.containers{name: c.name, env: [Object.spec.containers.env{name: 'TZ', value: 'UTC'}]})}}
---
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {name: fewer}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        [JSONPatch{op: 'replace', path: '/spec/replicas', value: 3},
         JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey('a/b'), value: 'c'}]
