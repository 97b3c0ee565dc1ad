# Allows images from one registry, and warns about those that are not pinned.
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: trusted-images
spec:
  module: builtin:images
  settings:
    allow: [registry.example.com/]
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: pinned-images
spec:
  module: builtin:images
  mode: warn
  settings:
    denyLatest: true
