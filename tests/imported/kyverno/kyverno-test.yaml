apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata: {name: mutating}
policies: [mutating.yaml]
resources: [resources.yaml]
results:
- {policy: time-zone, isMutatingPolicy: true, kind: Pod, resources: [plain], result: pass, patchedResources: patched.yaml}
- {policy: time-zone, isMutatingPolicy: true, kind: Pod, resources: [tool], result: skip}
- {policy: time-zone, isMutatingPolicy: true, kind: CronJob, resources: [nightly], result: pass, patchedResources: patched.yaml}
- {policy: fewer, isMutatingPolicy: true, kind: Deployment, resources: [web], result: pass, patchedResources: patched.yaml}
