# Reviews each merge request. Include this file, and set these CI/CD variables:
#   CLAWRUN_IMAGE    the image that you built from clawrun's Dockerfile and pushed
#   OPENAI_BASE_URL, GATEWAY_API_KEY (masked) and CLAWPATCH_MODEL
#   GITLAB_TOKEN (masked), for comments and dismissals: a project access token with the scope api

# Without workflow rules, your own jobs would stay in a branch pipeline. The merge request's pipeline would hold
# only the review, and it alone gates the merge. With them, every job that has no rules of its own runs in both kinds.
# Your own workflow:rules replace these, and must then allow merge request pipelines.
workflow:
  rules:
    # An open merge request has a pipeline already. A protected branch keeps its own, which may deploy.
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_COMMIT_REF_PROTECTED != "true"
      when: never
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - when: always

# GitLab refuses a commit status that has the name of a job, so do not call this one clawrun.
clawrun-review:
  stage: test
  image:
    name: $CLAWRUN_IMAGE
    entrypoint: [""]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  # The deadline comes first, then the script's timeout, then the job's: a job
  # that reaches its own timeout uploads no cache.
  timeout: 30m
  variables:
    REVIEW_DEADLINE: 20m
    RUNNER_SCRIPT_TIMEOUT: 25m
    REVIEW_FAIL_ON: high
    CLAWPATCH_PROVIDER: gateway
    # GitLab caches only what lies in the project's folder. Anywhere but under .git,
    # one push could commit files that the cache would hand to the next as state.
    CLAWPATCH_STATE_DIR: $CI_PROJECT_DIR/.git/clawrun-state
    # A fetch would keep what other jobs left under .git.
    GIT_STRATEGY: clone
    GIT_DEPTH: "0"
  cache:
    key: clawrun-$CI_MERGE_REQUEST_IID
    paths: [.git/clawrun-state/]
    # Also after a failed gate and a cancelled job.
    when: always
  script:
    # A merged-results pipeline has the target's newer commits too, and only there is its SHA set.
    - >-
      clawrun ci --since "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      --fail-on "$REVIEW_FAIL_ON" --deadline "$REVIEW_DEADLINE"
      --format html --output clawrun-report.html ${GITLAB_TOKEN:+--publish=gitlab}
  after_script:
    - clawrun report --format codequality --output clawrun-quality.json
  artifacts:
    when: always
    expose_as: clawrun report
    paths: [clawrun-report.html]
    reports:
      codequality: clawrun-quality.json
    expire_in: 30 days
