# The server, with its settings in deploy/.env (see docs/reference/containers.md):
#
#   cp deploy/example.env deploy/.env    # then fill in CLAWPATCH_API_TOKEN, and keep the ENV_FILE line
#   docker compose -f deploy/compose.yaml up -d
#
# Or one review of one checkout, by default this repository:
#
#   REPO=/path/to/checkout docker compose -f deploy/compose.yaml run --rm review
x-clawrun: &clawrun
  build:
    context: ..
  volumes:
    - ${REPO:-..}:/repo:ro
    - state:/state
  read_only: true
  tmpfs:
    - /tmp
  cap_drop:
    - ALL
  security_opt:
    - no-new-privileges:true
  # Longer than CLAWPATCH_SHUTDOWN_GRACE_MS (8 s), so that leases are released before the kill.
  stop_grace_period: 30s

services:
  server:
    <<: *clawrun
    # .env names itself in ENV_FILE. Named here, it would have to exist for the review service too.
    env_file: ${ENV_FILE:-example.env}
    environment:
      CLAWPATCH_LISTEN: 0.0.0.0:8080
    # To reach it from other machines, put a proxy with TLS in front.
    ports:
      - 127.0.0.1:8080:8080
    restart: unless-stopped

  review:
    <<: *clawrun
    profiles: [review]
    command: ["ci", "--all"]
    # Each is passed on if it is set. With none, the built-in checks run.
    environment:
      - OPENAI_BASE_URL
      - OPENAI_API_KEY
      - GATEWAY_API_KEY
      - ANTHROPIC_API_KEY
      - ANTHROPIC_BASE_URL
      - AZURE_OPENAI_API_KEY
      - AZURE_OPENAI_ENDPOINT
      - GEMINI_API_KEY
      - AWS_BEARER_TOKEN_BEDROCK
      - AWS_REGION
      - OPENROUTER_API_KEY
      - CLAWPATCH_GATEWAY_HEADERS
      - CLAWPATCH_PROVIDER
      - CLAWPATCH_MODEL
      - CLAWPATCH_FALLBACK
      - CLAWPATCH_LANGUAGE
    healthcheck:
      disable: true

volumes:
  state:
