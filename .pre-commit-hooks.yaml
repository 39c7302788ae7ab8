# A change to an action or to one flow can break another file, so the whole project is checked.
- id: flow-check
  name: flow-check
  description: Check Flow documents against the project's own actions.
  entry: flow-check --quiet --force-exclude
  language: python
  files: '\.(flow|py|[cm]?[jt]s|[jt]sx|md|markdown|json|toml)$'
  pass_filenames: false
  # pre-commit hides what a passing hook prints, such as the actions that went unchecked.
  verbose: true

- id: flow-fmt
  name: flow fmt
  description: Format Flow documents.
  entry: flow fmt --in-place --force-exclude
  language: python
  files: '\.flow$'
  exclude: '\.(js|jsx|mjs|cjs|json)\.flow$'
