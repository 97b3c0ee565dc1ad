# For https://pre-commit.com. It runs the `usher` that is on PATH.
- id: usher-check
  name: usher check
  description: Checks Kubernetes manifests, kustomizations and charts as the cluster would.
  language: system
  entry: usher check --quiet
  # A patch means nothing alone, so the whole tree is checked.
  args: [.]
  pass_filenames: false
  files: \.(ya?ml|json|tpl)$
