# Three replicas that share PostgreSQL and no disk. See docs/reference/containers.md.
#
#   cp deploy/example.env deploy/fleet/.env
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" >>deploy/fleet/.env
#   docker compose -f deploy/fleet/compose.yaml up -d
services:
  server:
    build:
      context: ../..
    deploy:
      replicas: 3
    env_file: .env
    environment:
      CLAWPATCH_LISTEN: 0.0.0.0:8080
      CLAWPATCH_DATABASE_URL: postgres://clawrun:${POSTGRES_PASSWORD:?add it to deploy/fleet/.env}@database/clawrun
    # Any replica answers for all, so each gets a port and none is special.
    ports:
      - 127.0.0.1:8080-8089:8080
    depends_on:
      database:
        condition: service_healthy
    # /state is a volume of each replica's own. It holds only mirrors, work trees and the inbox.
    volumes:
      - ${REPO:-../..}:/repo:ro
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    stop_grace_period: 30s
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: clawrun
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?add it to deploy/fleet/.env}
    volumes:
      - database:/var/lib/postgresql/data
    # Over TCP, because the server that the image starts to set itself up listens only on a socket.
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=clawrun"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:
