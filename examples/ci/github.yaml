# Save as .github/workflows/manifests.yaml. The runner needs `usher` on its PATH.
name: manifests
on: [push, pull_request]
jobs:
  check:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      security-events: write
      # In a private repository, the upload has to read the workflow's run.
      actions: read
    steps:
      - uses: actions/checkout@v4
      - run: usher check . -o github
      - if: ${{ !cancelled() }}
        run: usher check . -o sarif > usher.sarif
      - if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v4
        with: {sarif_file: usher.sarif}
