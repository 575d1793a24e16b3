package endpoints_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestAKeyAndAModelAreEnough(t *testing.T) {
	for _, test := range []struct{ keyVariable, urlVariable, model, path, header string }{
		{"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "claude-x", "/v1/messages", "X-Api-Key"},
		{"AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", "ours", "/openai/v1/responses", "Api-Key"},
		{"GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "gemini-x", "/v1beta/openai/chat/completions", "Authorization"},
		{"AWS_BEARER_TOKEN_BEDROCK", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "us.anthropic.claude-x", "/anthropic/v1/messages", "X-Api-Key"},
		{"AWS_BEARER_TOKEN_BEDROCK", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "openai.gpt-oss", "/openai/v1/chat/completions", "Authorization"},
		{"OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "a/b", "/chat/completions", "Authorization"},
	} {
		t.Run(test.model, func(t *testing.T) {
			wantKey := key
			if test.header == "Authorization" {
				wantKey = "Bearer " + key
			}
			server := newMock(t, func(e *exchange) {
				switch {
				case e.URL.Path != test.path || e.body.Model != test.model || e.Header.Get(test.header) != wantKey:
					t.Errorf("got %s for %s with %v", e.URL, e.body.Model, e.Header)
				case strings.HasSuffix(test.path, "/messages"):
					e.message()
				case strings.HasSuffix(test.path, "/responses"):
					e.response()
				default:
					e.complete()
				}
			})
			cli := newCLI(t, harness.Packages(2), test.keyVariable+"="+key, test.urlVariable+"="+server.url)
			cli.Run("ci", "--all").WantExit(0).WantStderr(test.keyVariable, "set CLAWPATCH_MODEL").WantAbsent(key)
			wantFindings(t, cli, 2, "--model", test.model)
			if server.calls.Load() != 2 {
				t.Errorf("%d calls", server.calls.Load())
			}
		})
	}
}

func TestExtraHeadersAreSentAndNeverShown(t *testing.T) {
	const token = "tenant-token"
	server := newMock(t, func(e *exchange) {
		e.refuse(http.StatusForbidden, "who is "+strings.TrimPrefix(e.Header.Get("X-Tenant"), "Bearer ")+" of "+e.Header.Get("X-Team")+"?")
	})
	project := harness.NewRepo(t, harness.Packages(1))
	cli := harness.NewCLI(t, project.Dir, server.env()...).WithEnv("CLAWPATCH_GATEWAY_HEADERS=X-Tenant: Bearer " + token + "\r\nx-team: ops\n")
	cli.Run("ci", "--all").WantExit(4).WantStderr("who is [redacted] of ops?").WantAbsent(token)
	cli.Run("doctor", "--json").WantAbsent(token)
	for path, content := range harness.ReadTree(t, project.StateDir()) {
		if strings.Contains(content, token) {
			t.Errorf("%s holds the header's value", path)
		}
	}
}

func TestACheapLaneReadsAndAStrongModelVerifies(t *testing.T) {
	cheap := newMock(t, func(e *exchange) {
		if e.body.Model != "small" || e.Header.Get("Authorization") != "Bearer the-lanes-key" || e.Header.Get("X-Run") != "" {
			t.Errorf("the lane's endpoint got %s with %v", e.body.Model, e.Header)
		}
		e.complete()
	})
	strong := newMock(t, func(e *exchange) {
		if !strings.Contains(e.answer(), "confirmed") || e.Header.Get("X-Run") == "" {
			t.Errorf("the strong model was asked for %s with %v", e.answer(), e.Header)
		}
		e.message()
	})
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{
		"c.json": `{"lanes": [{"name": "read", "baseUrl": "` + cheap.url + `", "model": "small", "apiKeyEnv": "CHEAP"}]}`,
	})
	cli := newCLI(t, harness.Packages(2), "ANTHROPIC_API_KEY="+key, "ANTHROPIC_BASE_URL="+strong.url, "CLAWPATCH_MODEL=claude-x",
		"OPENAI_API_KEY="+key, "CLAWPATCH_GATEWAY_HEADERS=X-Run: 1", "CLAWPATCH_CONFIG="+filepath.Join(dir, "c.json"))
	cli.Run("ci", "--all", "--lanes", "read").WantExit(2).WantStderr("CHEAP")
	wantFindings(t, cli.WithEnv("CHEAP=the-lanes-key"), 2, "--lanes", "read", "--verify")
	if cheap.calls.Load() != 2 || strong.calls.Load() != 2 {
		t.Errorf("%d cheap and %d strong calls", cheap.calls.Load(), strong.calls.Load())
	}
}

func TestEachCommandSaysThatAKeyLacksItsModel(t *testing.T) {
	server := newMock(t, (*exchange).message)
	cli := newCLI(t, harness.Packages(1), "ANTHROPIC_API_KEY="+key, "ANTHROPIC_BASE_URL="+server.url)
	wantFindings(t, cli, 1, "--model", "claude-x")
	const advice = "ANTHROPIC_API_KEY is set but no model is"
	cli.Run("doctor").WantExit(0).WantStdout(advice)
	cli.Run("revalidate", "--all").WantExit(4).WantStderr(advice)
	cli.Run("map", "--source", "agent").WantExit(2).WantStderr(advice)
}

func TestTheVerifyLaneMakesTheSecondPassAndDoctorTriesIt(t *testing.T) {
	cheap := newMock(t, (*exchange).complete)
	strong := newMock(t, func(e *exchange) {
		if e.Header.Get("X-Api-Key") != "the-lanes-key" || e.body.Model != "large" {
			e.refuse(http.StatusUnauthorized, `{"type":"error","error":{"type":"authentication_error","message":"invalid x-api-key"}}`)
			return
		}
		e.message()
	})
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{
		"c.json": `{"lanes": [{"name": "verify", "provider": "anthropic", "baseUrl": "` + strong.url + `", "model": "large", "apiKeyEnv": "STRONG"}]}`,
	})
	cli := newCLI(t, harness.Packages(2), cheap.env()...).WithEnv("CLAWPATCH_CONFIG=" + filepath.Join(dir, "c.json"))
	cli.Run("ci", "--all", "--verify").WantExit(2).WantStderr("lane verify", "STRONG")
	wantFindings(t, cli, 2)
	withKey := cli.WithEnv("STRONG=the-lanes-key")
	if wantFindings(t, withKey, 2, "--verify"); cheap.calls.Load() != 2 || strong.calls.Load() != 2 {
		t.Errorf("%d cheap and %d strong calls", cheap.calls.Load(), strong.calls.Load())
	}

	cli.Run("doctor").WantExit(0).WantStdout("[warn] lane-verify", "STRONG")
	withKey.Run("doctor", "--live").WantExit(0).WantStdout("[ok] lane-verify-live", "[ok] lane-verify-streaming")
	cli.WithEnv("STRONG=another-key").Run("doctor", "--live").WantExit(4).WantStdout("[ok] live", "[fail] lane-verify-live", "apiKeyEnv")
}
