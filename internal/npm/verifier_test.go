package npm

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

func finding(title, reasoning string) answer.Finding {
	return answer.Finding{
		Title: title, Reasoning: reasoning, Category: state.CategoryBuildRelease,
		Evidence: []state.Evidence{{Path: "web/package.json"}},
	}
}

func serve(t *testing.T, handler http.HandlerFunc) (*Verifier, *atomic.Int32) {
	t.Helper()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return NewVerifier(server.URL + "/npm/"), &requests
}

func registry(w http.ResponseWriter, r *http.Request) {
	manifest, found := map[string]string{
		"/npm/left-pad/1.3.0":          `{"name": "left-pad", "version": "1.3.0"}`,
		"/npm/@acme%2Fui/2.0.0-beta.1": `{"name": "@acme/ui", "version": "2.0.0-beta.1"}`,
	}[r.URL.EscapedPath()]
	if !found {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = fmt.Fprint(w, manifest)
}

const claim = "left-pad@1.3.0 is unpublished"

func TestRefutesAPublishedVersion(t *testing.T) {
	verifier, requests := serve(t, registry)
	for _, f := range []answer.Finding{
		finding(claim, ""),
		finding("Pinned dependency `left-pad@1.3.0` does not exist on npm.", "web/package.json pins left-pad to 1.3.0, so `npm ci` fails with ETARGET."),
		finding("left-pad version 1.3.0 has never been published", "There is no such version in the registry."),
		finding("Non-existent package @acme/ui@2.0.0-beta.1", "It can’t be installed."),
	} {
		if reason, refuted := verifier.Refutes(t.Context(), f); !refuted || !strings.Contains(reason, "is published") {
			t.Errorf("%q: got %q, %v", f.Title, reason, refuted)
		}
	}
	if got := requests.Load(); got != 2 {
		t.Errorf("%d requests for 2 releases", got)
	}
}

func TestKeepsAFindingThatClaimsAnythingElse(t *testing.T) {
	verifier, requests := serve(t, registry)
	security, python, uncited := finding(claim, ""), finding(claim, ""), finding(claim, "")
	security.Category, python.Evidence[0].Path, uncited.Evidence = state.CategorySecurity, "requirements.txt", nil
	for _, f := range []answer.Finding{
		security, python, uncited,
		finding(claim+" and the build fails", ""),
		finding(claim+", vulnerable", ""),
		finding(claim, "Its install script also uploads the environment."),
		finding(claim, "It is not published in our private registry."),
		finding(claim, "right-pad@9.9.9 does not exist."),
		finding(claim, "The lockfile pins 1.2.0."),
		finding("left-pad@1.3.0 breaks the build", ""),
		finding("left-pad@1.3.0 is not pinned", ""),
		finding("left-pad@^1.3.0 is unpublished", ""),
		finding("left-pad@1.3.0.1 is unpublished", ""),
		finding("package version 1.3.0 is unpublished", ""),
		finding("../left-pad@1.3.0 is unpublished", ""),
		finding("Lockfile for left-pad@1.3.0 does not exist", ""),
		finding("left-pad@1.3.0 requires an unpublished dependency", ""),
	} {
		if _, refuted := verifier.Refutes(t.Context(), f); refuted {
			t.Errorf("refuted %q (%q)", f.Title, f.Reasoning)
		}
	}
	if got := requests.Load(); got != 0 {
		t.Errorf("%d requests, though no claim could be refuted", got)
	}
}

func TestKeepsAFindingThatTheRegistryDoesNotRefute(t *testing.T) {
	const manifest = `{"name": "left-pad", "version": "1.3.0"}`
	reply := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = fmt.Fprint(w, body)
		}
	}
	for name, handler := range map[string]http.HandlerFunc{
		"not found":     reply(http.StatusNotFound, ""),
		"server error":  reply(http.StatusInternalServerError, manifest),
		"login page":    reply(http.StatusOK, "<html>"),
		"other version": reply(http.StatusOK, `{"name": "left-pad", "version": "1.2.0"}`),
		"cut off":       reply(http.StatusOK, manifest[:len(manifest)-1]),
		"too large":     reply(http.StatusOK, strings.Repeat(" ", maxManifestBytes)+manifest),
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/elsewhere" {
				http.Redirect(w, r, "/elsewhere", http.StatusFound)
				return
			}
			_, _ = fmt.Fprint(w, manifest)
		},
	} {
		verifier, requests := serve(t, handler)
		if _, refuted := verifier.Refutes(t.Context(), finding(claim, "")); refuted || requests.Load() != 1 {
			t.Errorf("%s: refuted %v after %d requests", name, refuted, requests.Load())
		}
	}
}

func TestCancellingEndsALookup(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	verifier, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if _, refuted := verifier.Refutes(ctx, finding(claim, "")); refuted {
		t.Error("refuted without an answer")
	}
}
