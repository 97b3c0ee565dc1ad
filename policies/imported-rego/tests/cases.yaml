name: each result of `violation` is a finding
settings:
  documents:
  - {kind: MaxReplicas, spec: {parameters: {most: 3}}}
  - kind: ConstraintTemplate
    spec:
      crd: {spec: {names: {kind: MaxReplicas}}}
      targets:
      - target: admission.k8s.gatekeeper.sh
        rego: |
          package maxreplicas
          violation[{"msg": "too many"}] { input.review.object.spec.replicas > input.parameters.most }
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 4}}
expect: {allowed: false, rules: [violation]}
