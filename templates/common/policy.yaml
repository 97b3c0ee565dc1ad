apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: "{{name}}"
spec:
  module: ./{{name}}.wasm
  settings: {}
