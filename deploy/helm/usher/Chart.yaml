apiVersion: v2
name: usher
description: A Kubernetes admission webhook whose policies are WebAssembly components
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.28.0-0"
keywords: [admission, policy, webassembly]
annotations:
  licenses: Apache-2.0
