# Add to .gitlab-ci.yml. The job's image needs `usher`, and `kustomize` or `helm` if the repository does.
manifests:
  script: usher check . -o junit > usher.xml
  artifacts:
    when: always
    reports: {junit: usher.xml}
