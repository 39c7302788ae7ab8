#!/usr/bin/env bash
# Installs flow-lsp from the checkout that holds this action, and runs flow-check.
set -euo pipefail

environment="$RUNNER_TEMP/flow-lsp"
PATH="$environment/bin:$environment/Scripts:$PATH"
if [[ ! -d "$environment" ]]; then
  "$PYTHON" -m venv "$environment"
  python -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH/../.."
fi

arguments=()
add_lines() {
  local line
  while read -r line; do
    if [[ -n "$line" ]]; then arguments+=("$line"); fi
  done <<<"$1"
}

add_lines "$FLOW_ARGUMENTS"
if [[ "$FLOW_STRICT" == true ]]; then arguments+=(--strict); fi
arguments+=(--)
add_lines "$FLOW_PATHS"

if [[ -n "$FLOW_SARIF_FILE" ]]; then
  # Findings must not stop the run that annotates them.
  flow-check --format=sarif "--output=$FLOW_SARIF_FILE" "${arguments[@]}" || [[ $? == 1 ]]
fi
flow-check --format=github "${arguments[@]}"
