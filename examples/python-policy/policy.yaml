apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: python-policy
spec:
  module: ./python-policy.wasm
