package provider

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

const (
	testKey    = "made-up-key-0123456789"
	testSchema = `{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"string"}}}`
	completed  = `{"choices":[{"finish_reason":"stop","message":{"content":"answer"}}],"usage":{"prompt_tokens":11,"completion_tokens":3}}`
)

// ask returns the reply that was accepted.
func ask(t *testing.T, options Options, request Request) (reply string, usage Usage, err error) {
	t.Helper()
	client, err := New(options)
	if err != nil {
		return "", Usage{}, err
	}
	request.Schema, request.SchemaName = []byte(testSchema), "review"
	request.Accept = func(text []byte) error { reply = string(text); return nil }
	usage, err = client.Ask(t.Context(), request)
	return reply, usage, err
}

func sameCounts(got, want Usage) bool {
	got.Origin = Origin{}
	return reflect.DeepEqual(got, want)
}

func serve(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, body string)) Options {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		handle(w, r, string(body))
	}))
	t.Cleanup(server.Close)
	return Options{Settings: config.Provider{Model: "m", Gateway: config.Gateway{BaseURL: server.URL + "/v1", Key: testKey}}}
}

func respond(t *testing.T, status int, body string) Options {
	return serve(t, func(w http.ResponseWriter, _ *http.Request, _ string) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

func TestGatewayRequest(t *testing.T) {
	options := serve(t, func(w http.ResponseWriter, r *http.Request, body string) {
		if r.URL.String() != "/v1/chat/completions?api-version=1" || r.Header.Get("Authorization") != "Bearer "+testKey {
			t.Errorf("%s with %v", r.URL, r.Header)
		}
		for _, want := range []string{`"model":"m"`, `"content":"é?"`, `"strict":true`, `"schema":` + testSchema, `"reasoning_effort":"low"`} {
			if !strings.Contains(body, want) {
				t.Errorf("%s lacks %s", body, want)
			}
		}
		w.Header().Set("x-litellm-response-cost", "0.25")
		fmt.Fprint(w, completed)
	})
	options.Settings.Gateway.BaseURL += "/?api-version=1"
	options.Settings.Gateway.OpenAIKey, options.Settings.Effort = "the-other-key", config.EffortLow
	reply, usage, err := ask(t, options, Request{Prompt: "é?"})
	if want := (Usage{Attempts: 1, Replies: 1, InputTokens: 11, OutputTokens: 3, CostUSD: 0.25}); err != nil || reply != "answer" || !sameCounts(usage, want) {
		t.Errorf("got %q, %+v, %v", reply, usage, err)
	}
}

func TestGatewayNeedsNoKeyAndReadsNoVariable(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "ambient")
	t.Setenv("OPENAI_ORG_ID", "ambient")
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: ambient")
	options := serve(t, func(w http.ResponseWriter, r *http.Request, body string) {
		if r.Header["Authorization"] != nil || strings.Contains(fmt.Sprint(r.Header), "ambient") || strings.Contains(body, `"model"`) {
			t.Errorf("sent %v, %s", r.Header, body)
		}
		fmt.Fprint(w, `{"choices":[{"message":{"content":[{"type":"thinking"},{"type":"text","text":"answer"}]}}]}`)
	})
	options.Settings.Gateway.Key, options.Settings.Model = "", ""
	if reply, _, err := ask(t, options, Request{}); err != nil || reply != "answer" {
		t.Errorf("got %q, %v", reply, err)
	}
}

func TestGatewayFailures(t *testing.T) {
	for _, test := range []struct {
		status int
		body   string
		kind   Kind
		words  string
	}{
		{401, `{"error":{"message":"rate limit? no: bad key ` + testKey + `"}}`, Auth, "[redacted]"},
		{429, `{"error":{"message":"auth.py: unauthorized, rate limit exceeded"}}`, RateLimit, "auth.py"},
		{429, `{"error":{"message":"pay","type":"insufficient_quota","code":"insufficient_quota"}}`, Quota, "pay"},
		{400, `{"error":{"message":"Budget has been exceeded!","type":"budget_exceeded","param":null,"code":"400"}}`, Quota, "Budget"},
		{400, `{"error":{"message":"long","code":"context_length_exceeded"}}`, Overflow, "long"},
		{400, `{"object":"error","message":"'max_tokens' is too large. This model's maximum context length is 8192 tokens","code":400}`, Overflow, "8192"},
		{400, `{"error":{"code":400,"message":"try increasing it","type":"exceed_context_size_error"}}`, Overflow, "increasing"},
		{400, `{"error":{"message":"litellm.ContextWindowExceededError: no"}}`, Overflow, "litellm"},
		{400, `[{"error":{"code":400,"message":"API key not valid.","status":"INVALID_ARGUMENT"}}]`, Auth, "not valid"},
		{400, `[{"error":{"code":400,"message":"Please pass a valid API key","status":"INVALID_ARGUMENT"}}]`, Auth, "valid API key"},
		{404, `{"error":"model 'm' not found"}`, Failed, "model 'm' not found"},
		{502, "<html>\x1b[2JBad\ngateway</html>", Failed, "request failed (HTTP 502): <html>[2JBad gateway"},
		{200, `{"error":{"message":"upstream","code":429}}`, RateLimit, "upstream"},
		{200, `<html>`, Malformed, "OPENAI_BASE_URL"},
		{200, `{"choices":[]}`, Malformed, "no choice"},
		{200, `{"choices":[{"message":{"content":null}}]}`, Malformed, "empty"},
		{200, `{"choices":[{"message":{"content":"{}","refusal":"No."}}]}`, Malformed, "refused"},
		{200, strings.Replace(completed, "stop", "length", 1), Malformed, "cut off"},
		{400, spendCap, Quota, "regain access"},
		{429, geminiLimit("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), Quota, "the day's quota"},
		{200, completed + strings.Repeat(" ", 2*answer.MaxReplyBytes), Malformed, "longer than"},
	} {
		_, _, err := ask(t, respond(t, test.status, test.body), Request{Prompt: strings.Repeat("code ", 100)})
		wantFailure(t, err, test.kind, test.words)
	}
}

const spendCap = `{"type":"error","error":{"type":"invalid_request_error",` +
	`"message":"You have reached your specified workspace API usage limits. You will regain access on 2026-04-01 at 00:00 UTC."}}`

func geminiLimit(quota string) string {
	return `[{"error":{"code":429,"message":"You exceeded your current quota.","status":"RESOURCE_EXHAUSTED","details":[
		{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "` + quota + `"}]},
		{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "57.5s"}]}}]`
}

func TestGeminisDelayIsARetryAfter(t *testing.T) {
	body := geminiLimit("GenerateRequestsPerMinutePerProjectPerModel-FreeTier")
	for _, body := range []string{body, fmt.Sprintf(`{"error":{"message":%q}}`, body)} {
		_, _, err := ask(t, respond(t, 429, body), Request{})
		if failed := wantFailure(t, err, RateLimit); failed.RetryAfter != 57500*time.Millisecond || failed.StopsRun() {
			t.Errorf("got %+v", failed)
		}
	}
}

func TestGatewayBrokenConnectionAndSilence(t *testing.T) {
	options := serve(t, func(http.ResponseWriter, *http.Request, string) { panic(http.ErrAbortHandler) })
	options.Settings.Gateway.BaseURL += "?key=in-the-query"
	_, _, err := ask(t, options, Request{})
	if wantFailure(t, err, Failed, "request failed"); strings.Contains(err.Error(), "in-the-query") {
		t.Error(err)
	}

	options = serve(t, func(_ http.ResponseWriter, r *http.Request, _ string) { <-r.Context().Done() })
	options.Settings.Timeout = 20 * time.Millisecond
	_, _, err = ask(t, options, Request{})
	wantFailure(t, err, Timeout, "timed out")
}

func TestGatewayMakesOneRequestAnAttempt(t *testing.T) {
	for _, status := range []int{http.StatusTemporaryRedirect, http.StatusServiceUnavailable} {
		var requests atomic.Int64
		_, _, err := ask(t, serve(t, func(w http.ResponseWriter, r *http.Request, _ string) {
			requests.Add(1)
			http.Redirect(w, r, "/elsewhere", status)
		}), Request{})
		if wantFailure(t, err, Failed); requests.Load() != 1 {
			t.Errorf("HTTP %d: %d requests", status, requests.Load())
		}
	}
}

func TestGatewayLearnsAPlainerDialect(t *testing.T) {
	var requests atomic.Int64
	options := serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		requests.Add(1)
		for _, field := range []string{"max_tokens", "response_format"} {
			if strings.Contains(body, `"`+field+`"`) {
				http.Error(w, `{"error":{"message":"Unsupported parameter","param":"`+field+`"}}`, http.StatusBadRequest)
				return
			}
		}
		if !strings.Contains(body, `"max_completion_tokens":500`) || !strings.Contains(body, `\"properties\"`) {
			t.Errorf("the limit or the schema was lost: %s", body)
		}
		fmt.Fprint(w, completed)
	})
	options.Settings.Gateway.MaxTokens = 500
	client, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []int64{4, 5} {
		usage, err := client.Ask(t.Context(), Request{Schema: []byte(testSchema)})
		if err != nil || requests.Load() != want || !slices.Equal(usage.Origin.Dropped, []Feature{attempt.FeatureSchema}) {
			t.Errorf("%d requests, want %d: %v", requests.Load(), want, err)
		}
	}
}

func TestTheLastFailedRepliesAreKeptRedacted(t *testing.T) {
	options := respond(t, 200, "sorry "+testKey+" hunter2")
	options.Redact = func(s string) string { return strings.ReplaceAll(s, "hunter2", "***") }
	shared := t.TempDir()
	options.FailureDir = filepath.Join(t.TempDir(), "provider-failures")
	if err := errors.Join(os.Symlink(shared, options.FailureDir), os.WriteFile(filepath.Join(shared, "0.txt"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	var last Error
	for range keptFailures + 5 {
		_, _, err := ask(t, options, Request{})
		last = wantFailure(t, err, Malformed, options.FailureDir)
	}
	kept, err := os.ReadFile(last.SavedAt)
	if err != nil || !strings.Contains(string(kept), "sorry [redacted] ***") {
		t.Errorf("kept %q, %v", kept, err)
	}
	if entries, _ := os.ReadDir(shared); len(entries) != keptFailures+1 || entries[0].Name() != "0.txt" {
		t.Errorf("the directory holds %v", entries)
	}
}

func TestIdentityFollowsTheAnswerAndNotTheKey(t *testing.T) {
	identity := func(change func(*config.Provider)) string {
		settings := config.Provider{Gateway: config.Gateway{BaseURL: "http://a.invalid/v1"}}
		change(&settings)
		client, err := New(Options{Settings: settings})
		if err != nil {
			t.Fatal(err)
		}
		return client.Identity()
	}
	seen := map[string]bool{}
	for _, change := range []func(*config.Provider){
		func(*config.Provider) {},
		func(p *config.Provider) { p.Gateway.BaseURL = "http://b.invalid/v1" },
		func(p *config.Provider) { p.Gateway.Model = "m" },
		func(p *config.Provider) { p.Effort = config.EffortHigh },
		func(p *config.Provider) { p.Gateway.MaxTokens = 9 },
		func(p *config.Provider) { p.Name, p.Command.Line = config.ProviderCommand, "a" },
		func(p *config.Provider) { p.Name, p.Command.Line = config.ProviderCommand, "b" },
	} {
		seen[identity(change)] = true
	}
	rekeyed := identity(func(p *config.Provider) { p.Gateway.Key, p.Gateway.BaseURL = testKey, "http://a.invalid/v1/?key=k" })
	if len(seen) != 7 || !seen[rekeyed] {
		t.Errorf("%d identities, and a new key keeps its own: %t", len(seen), seen[rekeyed])
	}
}
