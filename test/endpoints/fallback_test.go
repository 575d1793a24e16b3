package endpoints_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestAFallbackAnswersAndTheFirstModelsReturnCostsNothing(t *testing.T) {
	var back atomic.Bool
	first := newMock(t, func(e *exchange) {
		if back.Load() {
			t.Error("the first model was asked what the fallback had answered")
		}
		e.refuse(http.StatusBadRequest, `{"type":"error","error":{"type":"invalid_request_error","message":"You have reached your specified API usage limits."}}`)
	})
	second := newMock(t, func(e *exchange) {
		if e.body.Model != "gemini-x" || e.Header.Get("Authorization") != "Bearer the-other-key" || e.Header.Get("X-Api-Key") != "" {
			t.Errorf("the fallback got %s with %v", e.body.Model, e.Header)
		}
		e.complete()
	})
	cli := changeCLI(t, "ANTHROPIC_API_KEY="+key, "ANTHROPIC_BASE_URL="+first.url, "CLAWPATCH_MODEL=claude-x",
		"GEMINI_API_KEY=the-other-key", "GOOGLE_GEMINI_BASE_URL="+second.url)
	gate := []string{"ci", "--since=HEAD~1", "--fail-on", "high"}
	cli.Run(gate...).WantExit(5).WantStderr("usage limits")
	cli.WithEnv("CLAWPATCH_FALLBACK=gemini-api:gemini-x").Run(gate...).WantExit(9)
	back.Store(true)
	if cli.Run(gate...).WantExit(9); second.calls.Load() != 1 {
		t.Errorf("%d calls to the fallback", second.calls.Load())
	}
}

func TestAFallbackIsAnEndpointAndAModel(t *testing.T) {
	for _, list := range []string{"codex:gpt-x", "anthropic", "gateway:a, openai:b"} {
		newCLI(t, harness.Packages(1), "CLAWPATCH_FALLBACK="+list).Run("ci", "--all").WantExit(2).WantStderr("CLAWPATCH_FALLBACK", "PROVIDER:MODEL", "gemini-api")
	}
}

func TestTheDoctorTriesAFallbacksKey(t *testing.T) {
	second := newMock(t, func(e *exchange) { e.refuse(http.StatusUnauthorized, `{"error":{"message":"API key not valid."}}`) })
	env := append(harness.NewModel(t).Env(), "CLAWPATCH_FALLBACK=gemini-api:gemini-x", "GEMINI_API_KEY=the-other-key", "GOOGLE_GEMINI_BASE_URL="+second.url)
	newCLI(t, harness.Packages(1), env...).Run("doctor", "--live").WantExit(4).WantStderr("fallback gemini-x", "API key not valid")
}
