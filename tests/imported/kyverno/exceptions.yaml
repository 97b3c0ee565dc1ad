apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: debugging, namespace: shop}
spec:
  policyRefs: [{kind: ValidatingPolicy, name: excepted}]
  matchConditions: [{name: debug, expression: "'debug' in object.metadata.?labels.orValue({})"}]
---
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: tools, namespace: shop}
spec:
  policyRefs: [{kind: ValidatingPolicy, name: excepted-images}]
  images: ["r.example/tool:1"]
