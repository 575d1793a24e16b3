#!/usr/bin/env bash
# Turns the action's inputs into a command line, and becomes that command.
set -euo pipefail

# add_value FLAG VALUE adds the flag unless the value is empty.
add_value() {
  if [[ -n $2 ]]; then args+=("$1=$2"); fi
}

# add_switch INPUT VALUE FLAG adds the flag if the value is true.
add_switch() {
  case "$2" in
    true) args+=("$3") ;;
    false) ;;
    *)
      echo "error: the input $1 takes true or false" >&2
      exit 2
      ;;
  esac
}

if [[ $COMMAND == respond ]]; then
  args=(respond)
else
  args=(ci "--format=$FORMAT" "--output=$REPORT")
  if [[ -n $SINCE ]]; then
    args+=("--since=$SINCE")
  elif [[ $UPSTREAM_EVENT == pull_request* && $PUBLISH == true ]]; then
    args+=(--pull-request) # A workflow_run event names no base.
  else
    args+=(--all)
  fi
  add_switch gate-by-status "$GATE_BY_STATUS" --gate-by-status
fi
args+=("--root=$ROOT" "--state-dir=$STATE")
add_value --fail-on "$FAIL_ON"
add_value --lanes "$LANES"
add_value --max-calls "$MAX_CALLS"
add_value --max-tokens "$MAX_TOKENS"
add_value --max-cost "$MAX_COST"
add_value --deadline "$DEADLINE"
add_switch verify "$VERIFY" --verify
add_switch publish "$PUBLISH" --publish=github

# GitHub sends a second signal 7.5 seconds after it cancels a step.
export CLAWPATCH_SHUTDOWN_GRACE_MS=${CLAWPATCH_SHUTDOWN_GRACE_MS:-5000}
exec "$BINARY" "${args[@]}"
