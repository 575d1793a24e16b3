openapi: 3.0.3
info:
  title: clawrun serve
  version: "1"
  description: >-
    Queues code reviews and reports on them. Titles, reasons and findings come from
    repositories and reviewers, and are plain text.
security:
  - token: []
paths:
  /v1/runs:
    post:
      operationId: submitRun
      summary: Queue a review
      parameters:
        - name: Idempotency-Key
          in: header
          description: A repeat with the same key and request returns the first run, for as long as that run is kept.
          schema: {type: string, maxLength: 255}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Ask"}
      responses:
        "202":
          description: The request is durable.
          headers:
            Location: {required: true, schema: {type: string}}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Run"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "422": {$ref: "#/components/responses/Problem"}
        "429": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
    get:
      operationId: listRuns
      summary: List runs, newest first
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 50}}
        - {name: before, in: query, description: The `next` of the page before., schema: {type: string}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: repo, in: query, schema: {type: string}}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [runs]
                properties:
                  runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
                  next: {type: string, description: Absent on the last page.}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/runs/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getRun
      summary: Get a run with its coverage and findings
      responses:
        "200":
          description: The run.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Run"
                  - required: [reasons, coverage, findings, resolved]
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/runs/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: cancelRun
      summary: Cancel a run
      responses:
        "200":
          description: The run is cancelled, or has `stopping` set while its calls in flight finish.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Run"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/runs/{id}/report:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getReport
      summary: Get a run's report
      parameters:
        - {name: format, in: query, schema: {type: string, enum: [markdown, json, sarif, html, codequality], default: markdown}}
      responses:
        "200":
          description: The report, as `clawrun report` writes it.
          content:
            text/markdown: {}
            application/json: {}
            application/sarif+json: {}
            text/html: {}
        "303":
          description: A browser with no session is sent to the login page.
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/runs/{id}/events:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: followRun
      summary: Follow a run as server-sent events
      parameters:
        - {name: after, in: query, description: Leave out the events up to this `seq`., schema: {type: integer, minimum: 0}}
        - {name: Last-Event-ID, in: header, description: Beats `after`., schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: >-
            A `step` holds an Event, and a `run` holds the Run whenever it changes. The stream ends
            after a `run` with a final status. If it ends earlier, connect again.
          content:
            text/event-stream: {}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/runs/{id}/findings/{finding}/triage:
    parameters:
      - $ref: "#/components/parameters/id"
      - {name: finding, in: path, required: true, schema: {type: string}}
    post:
      operationId: triageFinding
      summary: Record a decision on a finding, for the whole repository
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [status]
              properties:
                status: {$ref: "#/components/schemas/FindingStatus"}
                note: {type: string, maxLength: 16384}
      responses:
        "200":
          description: The finding as it now stands.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Finding"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/repos:
    get:
      operationId: listRepos
      summary: List the repositories that have had a run, with their spend and budgets
      responses:
        "200":
          description: The repositories, by name.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [repos]
                properties:
                  repos: {type: array, items: {$ref: "#/components/schemas/Repo"}}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/repos/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getRepo
      summary: Get a repository with its spend on each of the last 92 days
      responses:
        "200":
          description: The repository.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Repo"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/stats:
    get:
      operationId: getStats
      summary: Get what became of the reviewed changes and their findings
      parameters:
        - {name: since, in: query, schema: {type: string, default: month}, description: "week, month, all, a number of days as in 90d, or a day in UTC as in 2026-03-01."}
        - {name: until, in: query, schema: {type: string, format: date}, description: The last day. The default is today.}
        - {name: repo, in: query, schema: {type: string}, description: The id of one repository.}
        - {name: format, in: query, schema: {type: string, enum: [json, csv], default: json}}
      responses:
        "200":
          description: The figures, in total and split up.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Stats"}
            text/csv:
              schema: {type: string}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/locks:
    get:
      operationId: listLocks
      summary: List the leases on runs and features, with their verdicts
      responses:
        "200":
          description: The locks.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [locks]
                properties:
                  locks: {type: array, items: {$ref: "#/components/schemas/Lock"}}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/webhooks/github:
    post:
      operationId: receiveWebhook
      summary: Receive a delivery from GitHub
      security: []
      parameters:
        - {name: X-Hub-Signature-256, in: header, required: true, schema: {type: string}}
        - {name: X-GitHub-Event, in: header, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json: {}
          application/x-www-form-urlencoded: {}
      responses:
        "200": {$ref: "#/components/responses/Receipt"}
        "202": {$ref: "#/components/responses/Receipt"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "429": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/webhooks/gitlab:
    post:
      operationId: receiveGitLabWebhook
      summary: Receive a delivery from GitLab
      security: []
      parameters:
        - {name: X-Gitlab-Token, in: header, required: true, schema: {type: string}}
        - {name: X-Gitlab-Event, in: header, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json: {}
          application/x-www-form-urlencoded: {}
      responses:
        "200": {$ref: "#/components/responses/Receipt"}
        "202": {$ref: "#/components/responses/Receipt"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "429": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/webhooks/gitea:
    post:
      operationId: receiveGiteaWebhook
      summary: Receive a delivery from Gitea or Forgejo
      security: []
      parameters:
        - {name: X-Gitea-Signature, in: header, required: true, schema: {type: string}}
        - {name: X-Gitea-Event, in: header, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json: {}
          application/x-www-form-urlencoded: {}
      responses:
        "200": {$ref: "#/components/responses/Receipt"}
        "202": {$ref: "#/components/responses/Receipt"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "429": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/openapi.yaml:
    get:
      operationId: getDescription
      summary: Get this description
      security: []
      responses:
        "200":
          description: The description.
          content:
            application/yaml: {}
  /metrics:
    get:
      operationId: getMetrics
      summary: Get this process's Prometheus metrics
      responses:
        "200":
          description: The metrics.
          content:
            text/plain: {}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: getHealth
      summary: Ask whether the process answers
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
  /readyz:
    get:
      operationId: getReadiness
      summary: Ask whether the process can take runs and is not stopping
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
        "503": {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "The value of CLAWPATCH_API_TOKEN, if the server has one."}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
  responses:
    Problem:
      description: The request was refused. 429 and 503 carry Retry-After.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [code, error]
            properties:
              code:
                type: string
                enum: [invalid, unauthorized, bad-signature, unknown-host, cross-site, repo-not-allowed, not-found,
                  method-not-allowed, conflict, too-large, key-reused, queue-full, unavailable]
              error: {type: string, description: The cause and the remedy.}
    Healthy:
      description: All is well.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [status]
            properties:
              status: {type: string, enum: [ok]}
    Receipt:
      description: 202 if the delivery started a run, and 200 if it was ignored.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties:
              id: {type: string, description: The run.}
              ignored: {type: string, description: Why no run was started.}
  schemas:
    Ask:
      type: object
      additionalProperties: false
      required: [repo, head]
      properties:
        repo: {type: string, maxLength: 1000, description: A URL or absolute path that CLAWPATCH_ALLOWED_REPOS lists.}
        head: {type: string, maxLength: 255, description: "A commit id, or a branch, tag or ref, which the first attempt pins."}
        base: {type: string, maxLength: 255, nullable: true, description: "Review only `base...head`. Without it, the whole tree."}
    Status:
      type: string
      description: All but `queued` and `running` are final.
      enum: [queued, running, completed, failed, cancelled, superseded, parked]
    Run:
      type: object
      additionalProperties: false
      required: [id, repo, cloneUrl, head, source, createdAt, status, attempts, stalls, progress, usage, findingCount]
      properties:
        id: {type: string, description: The same across all attempts.}
        repo: {type: string, description: The normalised name.}
        cloneUrl: {type: string}
        head: {type: string}
        base: {type: string}
        source: {type: string, enum: [api, inbox, webhook, comment], description: A pull request whose webhook was missed counts as `webhook`.}
        fresh: {type: boolean, description: A command asked for stored answers to be ignored.}
        continues: {type: string, description: "The run whose review this one goes on with, once a spent budget renews."}
        goesOn: {type: boolean, description: "A day's or a month's budget cut the review of a pull request short, and another run continues it."}
        pullRequest:
          type: object
          additionalProperties: false
          required: [owner, repo, number]
          properties:
            forge: {type: string, enum: [gitlab, gitea], description: Left out for GitHub.}
            mergeCommit: {type: string, description: The commit that a merge queue made of the pull request.}
            owner: {type: string}
            repo: {type: string}
            number: {type: integer}
            title: {type: string}
            author: {type: string}
            branch: {type: string}
            baseBranch: {type: string}
            updatedAt: {type: string, format: date-time}
        createdAt: {type: string, format: date-time}
        status: {$ref: "#/components/schemas/Status"}
        stopping: {type: string, enum: [cancelled, superseded], description: The status that a running run was told to end with.}
        reason: {type: string, description: "Why the run has its status, or why its last attempt did not finish."}
        commit: {type: string, description: The commit that `head` was pinned to.}
        baseCommit: {type: string}
        waitingSince: {type: string, format: date-time, description: Set while the run waits out an outage.}
        failedAt: {type: string, format: date-time, description: When it was last put back after a failure.}
        notBefore: {type: string, format: date-time}
        startedAt: {type: string, format: date-time}
        finishedAt: {type: string, format: date-time}
        attempts: {type: integer}
        stalls: {type: integer, description: Attempts since the last progress.}
        timeouts: {type: integer, description: Attempts that were put back because the reviewer took too long.}
        worker: {type: string}
        helpers: {type: integer, description: Idle replicas that have joined the current attempt.}
        progress:
          type: object
          description: Features to review.
          additionalProperties: false
          required: [done, total]
          properties:
            done: {type: integer}
            total: {type: integer}
        usage:
          type: object
          description: The sum over all attempts.
          additionalProperties: false
          required: [calls, reused, inputTokens, outputTokens]
          properties:
            calls: {type: integer}
            reused: {type: integer}
            inputTokens: {type: integer}
            outputTokens: {type: integer}
            cachedTokens: {type: integer, description: The part of inputTokens that the provider read from its cache.}
            reasoningTokens: {type: integer, description: The part of outputTokens that the model spent on thinking.}
            costUsd: {type: number}
        reviewId: {type: string, description: The id of the review in the repository's own state.}
        partialReviewId: {type: string, description: "An attempt's unfinished review, which is the report of a run that ends with no other."}
        incomplete: {type: boolean, description: The review ended with something in its scope unread.}
        alreadyReviewed: {type: boolean, description: Stored answers settled all of it.}
        verdict: {type: string, enum: [pass, warn, fail], description: Absent until the review has ended.}
        findingCount: {type: integer, description: Unresolved findings when the review ended.}
        published: {type: string, description: The address of the summary comment.}
        reasons: {type: array, items: {type: string}, description: Why that verdict. Only from getRun.}
        coverage: {$ref: "#/components/schemas/Coverage"}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}, description: "Unresolved, worst first. Only from getRun."}
        resolved: {type: array, items: {$ref: "#/components/schemas/Finding"}, description: Triaged or fixed. Only from getRun.}
    Repo:
      type: object
      additionalProperties: false
      required: [id, repo, today, month, budget]
      properties:
        id: {type: string}
        repo: {type: string, description: The normalised name.}
        today: {$ref: "#/components/schemas/Amount"}
        month: {$ref: "#/components/schemas/Amount"}
        spentUntil: {type: string, format: date-time, description: When the budget renews. Only while it is spent.}
        budget:
          type: object
          description: Zero means no limit. Days and months are those of UTC.
          additionalProperties: false
          required: [run, day, month]
          properties:
            run: {$ref: "#/components/schemas/Amount"}
            day: {$ref: "#/components/schemas/Amount"}
            month: {$ref: "#/components/schemas/Amount"}
        days:
          type: array
          description: Oldest first. Only from getRepo.
          items:
            allOf:
              - $ref: "#/components/schemas/Amount"
              - {required: [date], properties: {date: {type: string, format: date}}}
    Amount:
      type: object
      required: [tokens, usd]
      properties:
        tokens: {type: integer}
        usd: {type: number}
    Coverage:
      type: object
      nullable: true
      description: Null until the review has ended. Only from getRun.
      required: [complete, features, files, lines, gaps, skipped]
      properties:
        complete: {type: boolean}
        features: {$ref: "#/components/schemas/Tally"}
        files: {$ref: "#/components/schemas/Tally"}
        lines: {$ref: "#/components/schemas/Tally"}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
        skipped: {type: array, items: {$ref: "#/components/schemas/Gap"}}
    Tally:
      type: object
      required: [reviewed, total]
      properties:
        reviewed: {type: integer}
        total: {type: integer}
    Gap:
      type: object
      required: [reason]
      properties:
        seen: {type: string, enum: [builtin, part], description: "Only the built-in checks read it, or a model read a part."}
        feature: {type: string}
        path: {type: string}
        reason: {type: string}
    FindingStatus:
      type: string
      enum: [open, false-positive, fixed, wont-fix, uncertain]
    Finding:
      type: object
      description: As in `clawrun report --json`, which has more keys than these.
      required: [id, title, severity, category, confidence, status, evidence, reasoning, recommendation]
      properties:
        id: {type: string}
        title: {type: string}
        severity: {type: string, enum: [critical, high, medium, low]}
        category: {type: string}
        confidence: {type: string, enum: [high, medium, low]}
        status: {$ref: "#/components/schemas/FindingStatus"}
        reasoning: {type: string}
        recommendation: {type: string}
        existing: {type: boolean, description: Older than the change.}
        evidence:
          type: array
          items:
            type: object
            required: [path]
            properties:
              path: {type: string}
              startLine: {type: integer, nullable: true}
              endLine: {type: integer, nullable: true}
    Figures:
      type: object
      description: A change counts on the day of its first round, and a finding on the day it was reported.
      required: [changes, fixed, wrong, accepted, mergedOpen, open, overrides, actedOn, verdictSeconds, tokens, usd, tokensPerFixed, usdPerFixed]
      properties:
        changes: {type: integer}
        fixed: {type: integer}
        wrong: {type: integer, description: Dismissed as false-positive.}
        accepted: {type: integer, description: Dismissed as wont-fix.}
        mergedOpen: {type: integer}
        open: {type: integer, description: Open in a change that has not merged.}
        overrides: {type: integer}
        actedOn: {type: number, nullable: true, description: The share of fixed findings among all but the open ones.}
        verdictSeconds: {type: number, nullable: true, description: The median time of a complete round.}
        tokens: {type: integer}
        usd: {type: number}
        tokensPerFixed: {type: number, nullable: true}
        usdPerFixed: {type: number, nullable: true}
    Groups:
      type: array
      items:
        allOf:
          - $ref: "#/components/schemas/Figures"
          - {type: object, required: [name], properties: {name: {type: string}}}
    Stats:
      allOf:
        - $ref: "#/components/schemas/Figures"
        - type: object
          required: [since, until, step, byTime, byRepo, byModel, byCategory, bySeverity]
          properties:
            since: {type: string, format: date}
            until: {type: string, format: date}
            step: {type: string, enum: [day, week, month, quarter, year], description: The length of a period in byTime.}
            byTime: {$ref: "#/components/schemas/Groups"}
            byRepo: {$ref: "#/components/schemas/Groups"}
            byModel: {$ref: "#/components/schemas/Groups"}
            byCategory: {$ref: "#/components/schemas/Groups"}
            bySeverity: {$ref: "#/components/schemas/Groups"}
    Lock:
      type: object
      additionalProperties: false
      required: [name, hostname, pid, ageMs, verdict, rule, reason]
      properties:
        name: {type: string, description: The id of the run or the feature.}
        kind: {type: string, enum: [run, feature]}
        run: {type: string, description: "The run that took the lock, if it is one of this server's."}
        title: {type: string, description: The feature's title.}
        repo: {type: string}
        hostname: {type: string}
        pid: {type: integer}
        ageMs: {type: integer}
        verdict: {type: string, enum: [live, stale]}
        rule: {type: string, enum: [L1, L2, L3, L4]}
        reason: {type: string}
        staleInMs: {type: integer, description: Absent if the lock is stale or age does not decide.}
    Event:
      type: object
      additionalProperties: false
      required: [seq, at, kind, attempt, worker]
      properties:
        seq: {type: integer, description: "Rises within a run, with gaps."}
        at: {type: string, format: date-time}
        kind:
          type: string
          enum: [attempt-start, help-start, work-end, planned, feature-start, feature-done, feature-error,
            lock-wait, lock-reclaimed, stopping, publishing]
        attempt: {type: integer}
        worker: {type: string}
        feature: {type: string}
        title: {type: string}
        findings: {type: integer}
        lock: {$ref: "#/components/schemas/Lock"}
        message: {type: string}
