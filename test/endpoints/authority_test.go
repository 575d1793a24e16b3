package endpoints_test

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func (m *mock) authorityFile(t *testing.T) string {
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: m.server.Certificate().Raw}))})
	return filepath.Join(dir, "ca.pem")
}

func TestAnEndpointWithAPrivateAuthority(t *testing.T) {
	server := startMock(t, httptest.NewTLSServer, (*exchange).complete)
	cli := newCLI(t, harness.Packages(1), server.env()...)
	cli.Run("ci", "--all").WantExit(4).WantStderr("SSL_CERT_FILE")
	wantFindings(t, cli.WithEnv("CI_SERVER_TLS_CA_FILE="+server.authorityFile(t)), 1)
}

func TestAForgeWithAPrivateAuthority(t *testing.T) {
	var reached atomic.Bool
	forge := startMock(t, httptest.NewTLSServer, func(e *exchange) {
		reached.Store(reached.Load() || e.Header.Get("Private-Token") == key)
		e.refuse(http.StatusUnauthorized, `{"message":"401 Unauthorized"}`)
	})
	model := newMock(t, (*exchange).complete)
	cli := changeCLI(t, model.env()...).WithEnv("GITLAB_TOKEN="+key, "CI_API_V4_URL="+forge.url+"/api/v4", "CI_PROJECT_PATH=acme/shop", "CI_MERGE_REQUEST_IID=1",
		"GITHUB_TOKEN="+key, "GITHUB_API_URL="+forge.url, "GITHUB_REPOSITORY=acme/shop", "GITHUB_REF=refs/pull/1/head", "GITEA_TOKEN="+key, "GITEA_URL="+forge.url)
	for _, kind := range []string{"gitlab", "github", "gitea"} {
		if cli.Run("ci", "--since=HEAD~1", "--publish", kind).WantExit(2).WantStderr("SSL_CERT_FILE"); model.calls.Load() != 0 {
			t.Errorf("%s: %d calls were paid for", kind, model.calls.Load())
		}
	}
	cli.WithEnv("CI_SERVER_TLS_CA_FILE="+forge.authorityFile(t)).Run("ci", "--since=HEAD~1", "--publish", "gitlab").WantStderr("401").WantAbsent("SSL_CERT_FILE")
	if !reached.Load() {
		t.Error("GitLab's own authority was not trusted")
	}
}
