# Checks Flow documents, and shows the findings in merge requests as a Code Quality report.
# Set FLOW_LSP_SOURCE to where pip finds flow-lsp: git+https://HOST/GROUP/flow-lsp.git@REVISION

flow-check:
  stage: test
  image: python:3.12 # The slim image lacks git and a C compiler.
  script:
    - python -m venv "$HOME/flow-lsp"
    - '"$HOME/flow-lsp/bin/pip" install --quiet "${FLOW_LSP_SOURCE:?set it to the repository of flow-lsp}"'
    - |
      # The arguments are split at spaces, and never read as shell code or as a pattern.
      set -f
      # shellcheck disable=SC2086
      set -- ${FLOW_CHECK_ARGUMENTS:-}
      "$HOME/flow-lsp/bin/flow-check" --format=gitlab --output=flow-quality.json "$@" || true
      "$HOME/flow-lsp/bin/flow-check" --quiet "$@"
  artifacts:
    when: always
    reports:
      codequality: flow-quality.json
