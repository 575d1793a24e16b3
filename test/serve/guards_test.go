package serve

import (
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestUnsafeOrMistakenSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	cli := harness.NewCLI(t, harness.TempDir(t), servetest.AnyPort)
	for setting, want := range map[string]string{
		"CLAWPATCH_LISTEN=0.0.0.0:0":        "CLAWPATCH_API_TOKEN",
		"CLAWPATCH_LISTEN=:0":               "CLAWPATCH_API_TOKEN",
		"CLAWPATCH_LISTEN=localhost":        "host:port",
		"CLAWPATCH_ALLOWED_REPOS=acme/shop": "entry 1",
		"CLAWPATCH_GITHUB_APP_ID=7":         "CLAWPATCH_GITHUB_APP_KEY",
		"CLAWPATCH_LANES=securty":           "security",
		"CLAWPATCH_DATABASE_URL=mysql://x":  "postgres://",
	} {
		cli.WithEnv(setting).Run("serve").WantExit(2).WantStderr(want)
	}
}

func TestWithoutATokenOtherSitesAndNamesAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "CLAWPATCH_ALLOWED_HOSTS=review.test")
	server := r.start()
	ask := servetest.Ask(r.repo.Dir, "main", "")
	server.Do(post, "/v1/runs", ask, "Sec-Fetch-Site: cross-site").Want(http.StatusForbidden, "cross-site")
	server.Do(post, "/v1/runs", ask, "Origin: http://elsewhere.test").Want(http.StatusForbidden, "cross-site")
	server.Do(get, "/v1/runs", "", "Host: rebound.test:8080").Want(http.StatusForbidden, "CLAWPATCH_ALLOWED_HOSTS")
	for _, host := range []string{"localhost:8080", "[::1]:8080", "Review.test"} {
		server.Do(get, "/v1/runs", "", "Host: "+host).Want(http.StatusOK, `"runs":[]`)
	}
	server.Do(get, "/readyz", "", "Host: pod.test").Want(http.StatusOK)

	check := r.cli.WithEnv("CLAWPATCH_LISTEN=" + strings.TrimPrefix(server.URL, "http://"))
	check.Run("healthcheck").WantExit(0)
	r.cli.WithEnv("CLAWPATCH_LISTEN=nonsense").Run("healthcheck").WantExit(1)
}

func TestTheTokenIsRequiredAndCanBeRotated(t *testing.T) {
	t.Parallel()
	secrets := harness.TempDir(t)
	harness.WriteFiles(t, secrets, harness.Files{"token": "first-made-up-token\n"})
	server := newRig(t, 1, "CLAWPATCH_API_TOKEN_FILE="+filepath.Join(secrets, "token")).start()
	for _, path := range []string{"/v1/runs", "/v1/runs/x", "/v1/runs/x/events", "/v1/runs/x/report", "/v1/locks", "/v1/stats", "/metrics"} {
		server.Do(get, path, "").Want(http.StatusUnauthorized)
		server.Do(get, path, "", "Authorization: Bearer wrong").Want(http.StatusUnauthorized)
	}
	for _, path := range []string{"/v1/runs", "/v1/runs/x/cancel", "/v1/runs/x/findings/y/triage"} {
		server.Do(post, path, "{}").Want(http.StatusUnauthorized)
	}
	server.Get("/healthz")
	server.Get("/v1/openapi.yaml")
	server.Token = "first-made-up-token"
	server.Get("/v1/runs")

	harness.WriteFiles(t, secrets, harness.Files{"token": "second-made-up-token\n"})
	harness.Eventually(t, "the old token to be refused", func() bool { return server.Do(get, "/v1/runs", "").Status == http.StatusUnauthorized })
	server.Token = "second-made-up-token"
	server.Get("/v1/runs")
	server.Kill().WantAbsent("made-up-token")
}

func TestAClientThatNeverEndsItsHeadersIsDropped(t *testing.T) {
	server := newRig(t, 1).start()
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(server.URL, "http://"))
	harness.Must(t, err)
	defer connection.Close()
	_, err = io.WriteString(connection, "GET /healthz HTTP/1.1\r\n")
	harness.Must(t, err)
	server.Get("/healthz")
	t.Parallel() // Only now, so that the server's patience runs out during other tests.
	harness.Must(t, connection.SetReadDeadline(time.Now().Add(harness.Patience)))
	_, err = io.ReadAll(connection)
	harness.Must(t, err)
}
