#!/usr/bin/env bash
# Writes the paths and cache keys that the action's other steps use.
set -euo pipefail

if [[ $COMMAND != review && $COMMAND != respond && $COMMAND != build ]]; then
  echo "error: the input command takes review, respond or build" >&2
  exit 2
fi

case "$FORMAT" in
  markdown) extension=md ;;
  json | sarif | html) extension=$FORMAT ;;
  *)
    echo "error: the input format takes markdown, json, sarif or html" >&2
    exit 2
    ;;
esac

cd "$GITHUB_ACTION_PATH/../.."
source_digest=$(find go.mod go.sum cmd internal state workflow -type f | LC_ALL=C sort | xargs cat | git hash-object --stdin)
scope=$(printf '%s\n' "$GITHUB_WORKFLOW" "$GITHUB_JOB" "$ROOT" "$STATE_KEY" | git hash-object --stdin)

# Nothing lies in the checkout, where a pull request could put files of its own.
folder=$RUNNER_TEMP/clawrun
mkdir -p "$folder/$scope"
cat >>"$GITHUB_OUTPUT" <<END
source-digest=$source_digest
scope=$scope
binary=$folder/clawrun
state=$folder/$scope/state
END
if [[ $COMMAND == review ]]; then echo "report=$folder/$scope/report.$extension" >>"$GITHUB_OUTPUT"; fi
