name: flow-check
description: Check Flow documents against the project's own actions.

inputs:
  paths:
    description: Files and folders to check, one a line.
    default: .
  arguments:
    description: Further arguments of flow-check, one a line, such as `--baseline=known.json`.
    default: ""
  strict:
    description: With `true`, warnings fail the check, and so do actions that are found nowhere.
    default: "false"
  sarif-file:
    description: Also write a SARIF log to this file, for code scanning.
    default: ""
  python-version:
    description: The Python that runs the checker, 3.11 or later. The job's own is left alone.
    default: "3.12"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    # Inputs reach the script as variables, so that none of them is ever read as shell code.
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        FLOW_PATHS: ${{ inputs.paths }}
        FLOW_ARGUMENTS: ${{ inputs.arguments }}
        FLOW_STRICT: ${{ inputs.strict }}
        FLOW_SARIF_FILE: ${{ inputs.sarif-file }}
      run: bash "$GITHUB_ACTION_PATH/check.sh"
