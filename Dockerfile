ARG GO_IMAGE=golang:1.26-trixie
ARG BASE_IMAGE=debian:trixie-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY . .
ARG VERSION=""
# go build fetches only the modules that the binary needs, and not those of the tests.
RUN CGO_ENABLED=0 go build -ldflags "-s -w ${VERSION:+-X main.version=$VERSION}" -o /out/clawrun ./cmd/clawrun

FROM ${BASE_IMAGE}
# A base that brings git, such as one with a coding agent, is left as it is.
# A checkout that keeps its refs in reftable needs git 2.45, which Debian has from trixie on.
RUN command -v git >/dev/null || { \
      apt-get update && \
      apt-get install -y --no-install-recommends ca-certificates git openssh-client && \
      rm -rf /var/lib/apt/lists/*; }
COPY --from=build /out/clawrun /usr/local/bin/clawrun
# /state is setgid and group-writable, so that a redeploy under another uid of group 65532 can use it.
RUN ln -s clawrun /usr/local/bin/clawpatch && \
    echo 'clawrun:x:65532:65532::/home/clawrun:/bin/sh' >>/etc/passwd && \
    echo 'clawrun:x:65532:' >>/etc/group && \
    mkdir -p /repo /state /home/clawrun && \
    chown 65532:65532 /state /home/clawrun && \
    chmod 2770 /state
USER 65532:65532
ENV CLAWPATCH_STATE_DIR=/state
VOLUME /state
WORKDIR /repo
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["clawrun", "healthcheck"]
ENTRYPOINT ["clawrun"]
CMD ["serve"]
