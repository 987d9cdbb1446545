- id: usher
  name: usher
  description: Judge Kubernetes manifests. Needs usher on PATH.
  entry: usher check
  language: system
  args: [.]
  types_or: [yaml, json]
  # A changed file can conflict with one that did not change, so the hook checks whole folders.
  pass_filenames: false
