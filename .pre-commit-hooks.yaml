- id: clawrun
  name: clawrun review of the staged change
  description: Fails on a finding of high severity, or if part of the change was not reviewed.
  entry: clawrun review --staged --fail-on high --quiet
  language: golang
  stages: [pre-commit]
  # The change is one question, and a deletion is a change too.
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.2.0

- id: clawrun-push
  name: clawrun review of the pushed commits
  description: Fails on a finding of high severity, or if part of the change was not reviewed.
  # pre-commit names no range when the whole history is pushed.
  # A range that ends in the branch's name, not its commit, keeps the branch's dismissals.
  entry: >-
    sh -c 'if [ -n "$PRE_COMMIT_FROM_REF" ];
    then what="--range=$PRE_COMMIT_FROM_REF..${PRE_COMMIT_LOCAL_BRANCH:-$PRE_COMMIT_TO_REF}"; else what=--all; fi;
    exec clawrun review "$what" --fail-on high --quiet "$@"' clawrun
  language: golang
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.2.0
