package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// named writes events as the Messages API does, each under the name of its type.
func named(events ...string) string {
	var out strings.Builder
	for _, event := range events {
		name, _, _ := strings.Cut(strings.TrimPrefix(event, `{"type":"`), `"`)
		fmt.Fprintf(&out, "event: %s\ndata: %s\n\n", name, event)
	}
	return out.String()
}

const (
	messageStart = `{"type":"message_start","message":{"type":"message","role":"assistant","content":[],` +
		`"usage":{"input_tokens":5,"cache_read_input_tokens":100,"cache_creation_input_tokens":20,"output_tokens":1}}}`
	wholeMessage = `{"type":"message","content":[{"type":"text","text":"answer"}],"stop_reason":"end_turn","usage":{"input_tokens":9000,"output_tokens":2}}`
)

func asAnthropic(options Options) Options {
	settings := &options.Settings
	settings.Name, settings.Vendors.AnthropicURL, settings.Claude.Key = config.ProviderAnthropic, settings.Gateway.BaseURL, testKey
	return options
}

func TestAConversationInTheMessagesAPI(t *testing.T) {
	looksUp := named(messageStart, `{"type":"ping"}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"hm"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"sig"}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"toolu_1","name":"search","input":{}}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"query\":"}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"\"x\"}"}}`,
		`{"type":"content_block_stop","index":1}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":30,"output_tokens_details":{"thinking_tokens":7}}}`,
		`{"type":"message_stop"}`)
	var bodies []string
	options := asAnthropic(serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		bodies = append(bodies, body)
		fmt.Fprint(w, []string{looksUp, wholeMessage, wholeMessage, wholeMessage}[len(bodies)-1])
	}))
	options.Settings.Effort, options.Settings.Prices = config.EffortMinimal, []string{"m=1e6/2e6/0/3e6"}
	request := withTools()
	request.AcceptTurn = keepIn(t, &request)
	_, usage, err := ask(t, options, request)
	want := Usage{Attempts: 1, Replies: 1, InputTokens: 125, CachedTokens: 100, CacheWriteTokens: 20, OutputTokens: 30, ReasoningTokens: 7, CostUSD: 5 + 60 + 60}
	if err != nil || !sameCounts(usage, want) {
		t.Fatalf("got %+v, %v", usage, err)
	}
	last := request
	last.MustAnswer = true
	for _, next := range []Request{request, last, {Prompt: "code, then a lane", SharedBytes: 4}} {
		if reply, _, err := ask(t, options, next); err != nil || reply != "answer" {
			t.Fatalf("got %q, %v", reply, err)
		}
	}
	const cached = `"cache_control":{"type":"ephemeral"}`
	wantIn(t, bodies[0], `"max_tokens":32000`, `"stream":true`, `"effort":"low"`, `"thinking":{"type":"adaptive"}`, `"schema":`+testSchema, `"type":"json_schema"`,
		`"input_schema":{"type":"object"}`, `file.\n",`+cached)
	wantIn(t, bodies[1], `{"signature":"sig","thinking":"hm","type":"thinking"},{"id":"toolu_1","input":{"query":"x"},"name":"search","type":"tool_use"}`,
		`"tool_use_id":"toolu_1","is_error":false,`+cached, `"text":"found it"`, `file.\n",`+cached)
	if before, after, _ := strings.Cut(bodies[0], `],"model"`); !strings.HasPrefix(bodies[2], before) || !strings.HasSuffix(bodies[2], after) {
		t.Errorf("the last turn changes more than its messages:\n%s\n%s", bodies[0], bodies[2])
	}
	wantIn(t, bodies[3], `{"text":"code",`+cached, `{"text":", then a lane","type":"text"}`)
}

func TestMessagesFailures(t *testing.T) {
	failure := func(kind, message string) string {
		return `{"type":"error","error":{"type":"` + kind + `","message":"` + message + `"}}`
	}
	for _, test := range []struct {
		status int
		body   string
		kind   Kind
		words  string
	}{
		{401, failure("authentication_error", "invalid x-api-key"), Auth, "ANTHROPIC_API_KEY"},
		{400, failure("invalid_request_error", "prompt is too long: 213462 tokens > 200000 maximum"), Overflow, "213462"},
		{400, failure("invalid_request_error", "Your credit balance is too low to access the Anthropic API."), Quota, "credit"},
		{529, failure("overloaded_error", "Overloaded"), Failed, "request failed"},
		{200, named(messageStart, failure("overloaded_error", "Overloaded")), Failed, "request failed (HTTP 500): Overloaded"},
		{200, named(messageStart, failure("rate_limit_error", "slow")), RateLimit, "slow"},
		{200, named(messageStart), Failed, "ended before"},
		{200, strings.Replace(wholeMessage, "end_turn", "model_context_window_exceeded", 1), Overflow, "cut off"},
		{200, completed, Malformed, "ANTHROPIC_BASE_URL"},
		{200, "<html>", Malformed, "ANTHROPIC_BASE_URL"},
	} {
		_, _, err := ask(t, asAnthropic(respond(t, test.status, test.body)), Request{Prompt: longPrompt})
		wantFailure(t, err, test.kind, test.words)
	}
}

func TestAnOlderClaudeGetsALowerLimitAndNoFormat(t *testing.T) {
	options := asAnthropic(serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		switch {
		case !strings.Contains(body, `"max_tokens":8000`):
			http.Error(w, `{"error":{"message":"max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens"}}`, http.StatusBadRequest)
		case strings.Contains(body, "output_config"):
			http.Error(w, `{"error":{"message":"output_config.format: Extra inputs are not permitted"}}`, http.StatusBadRequest)
		default:
			wantIn(t, body, "JSON Schema")
			fmt.Fprint(w, wholeMessage)
		}
	}))
	if reply, _, err := ask(t, options, Request{Prompt: "review"}); err != nil || reply != "answer" {
		t.Errorf("got %q, %v", reply, err)
	}
}

const (
	interleavedBlocks = `[{"signature":"sig1","thinking":"","type":"thinking"},{"id":"toolu_1","input":{"query":"x"},"name":"search","type":"tool_use"},` +
		`{"data":"secret","type":"redacted_thinking"},{"text":"And more.","type":"text"},{"signature":"sig2","thinking":"hm","type":"thinking"},` +
		`{"id":"toolu_2","input":{},"name":"search","type":"tool_use"}]`
	interleaved = `{"type":"message","role":"assistant","stop_reason":"tool_use","content":` + interleavedBlocks + `}`
)

func TestClaudesBlocksGoBackAsTheyCameAndTheLastTurnReadsTheCache(t *testing.T) {
	var last string
	options := asAnthropic(serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		if last = body; strings.Contains(body, "No more look-ups") {
			fmt.Fprint(w, wholeMessage)
		} else {
			fmt.Fprint(w, interleaved)
		}
	}))
	request := withTools()
	request.AcceptTurn = keepIn(t, &request)
	for turn := range 3 {
		request.MustAnswer = turn == 2
		if _, _, err := ask(t, options, request); err != nil {
			t.Fatal(err)
		}
	}
	parts := strings.Split(last, `{"content":`+interleavedBlocks+`,"role":"assistant"}`)
	if len(parts) != 3 || !strings.Contains(parts[1], "cache_control") || strings.Contains(parts[2], "cache_control") {
		t.Errorf("sent %s", last)
	}
}

func TestATurnThatHoldsASecretKeepsNothingOpaque(t *testing.T) {
	request := withTools()
	request.AcceptTurn = keepIn(t, &request)
	options := asAnthropic(respond(t, 200, strings.Replace(interleaved, "And more.", testKey, 1)))
	for range 2 {
		if _, _, err := ask(t, options, request); err != nil || request.Turns[0].Opaque != nil {
			t.Fatalf("got %+v, %v", request.Turns, err)
		}
	}
}

// The models and the errors follow Anthropic's pages on thinking and effort.
func TestEachClaudeThinksAsItCan(t *testing.T) {
	for _, test := range []struct {
		old     bool
		effort  config.Effort
		want    string
		dropped []Feature
	}{
		{false, "", `32000 {"type":"adaptive"} `, nil},
		{false, config.EffortNone, `32000  low`, nil},
		{false, config.EffortXHigh, `64000 {"type":"adaptive"} xhigh`, nil},
		{true, "", `32000  `, nil},
		{true, config.EffortHigh, `32000 {"budget_tokens":16000,"type":"enabled"} `, []Feature{attempt.FeatureEffort}},
	} {
		var got string
		options := asAnthropic(serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
			var sent struct {
				Limit    int `json:"max_tokens"`
				Thinking json.RawMessage
				Output   struct{ Effort string } `json:"output_config"`
			}
			_ = json.Unmarshal([]byte(body), &sent)
			switch got = fmt.Sprintf("%d %s %s", sent.Limit, sent.Thinking, sent.Output.Effort); {
			case test.old && strings.Contains(got, "adaptive"):
				http.Error(w, `{"error":{"message":"adaptive thinking is not supported on this model"}}`, http.StatusBadRequest)
			case test.old && sent.Output.Effort != "":
				http.Error(w, `{"error":{"message":"output_config.effort: This model does not support the effort parameter."}}`, http.StatusBadRequest)
			default:
				fmt.Fprint(w, wholeMessage)
			}
		}))
		options.Settings.Effort = test.effort
		if _, usage, err := ask(t, options, withTools()); err != nil || got != test.want || !slices.Equal(usage.Origin.Dropped, test.dropped) {
			t.Errorf("%+v: sent %s, and got %+v, %v", test, got, usage, err)
		}
	}
}

func TestARefusalShowsItsCategoryAndIsNotRetried(t *testing.T) {
	options := asAnthropic(respond(t, 200, named(messageStart, `{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":`+
		`{"type":"refusal","category":"reasoning_extraction","explanation":"Not this."}},"usage":{"output_tokens":0}}`, `{"type":"message_stop"}`)))
	options.Settings.Retries = 3
	_, usage, err := ask(t, options, withTools())
	if wantFailure(t, err, Malformed, "refused", "reasoning_extraction", "Not this."); usage.Attempts != 1 {
		t.Errorf("%d attempts", usage.Attempts)
	}
}
