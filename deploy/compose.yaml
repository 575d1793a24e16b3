# Reviews one checkout and keeps the state on a volume:
#
#   REPO=/path/to/checkout docker compose -f deploy/compose.yaml run --rm review
#
# Without REPO it reviews this repository. See docs/deploying.md.
services:
  review:
    build:
      context: ..
    command: ["ci", "--all"]
    # Each is passed on if it is set. With none, the built-in checks run.
    environment:
      - OPENAI_BASE_URL
      - OPENAI_API_KEY
      - GATEWAY_API_KEY
      - CLAWPATCH_PROVIDER
      - CLAWPATCH_MODEL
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
    stop_grace_period: 15s

volumes:
  state:
