package provider

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

func events(chunks ...string) string { return "data: " + strings.Join(chunks, "\n\ndata: ") + "\n\n" }
func delta(fields string) string {
	return `{"choices":[{"delta":{` + fields + `},"finish_reason":null}]}`
}
func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

var longPrompt = strings.Repeat("x", 2*attempt.ShortPromptBytes)

func TestAReplyIsTakenInEitherForm(t *testing.T) {
	plain := events(delta(`"content":"ans"`), delta(`"content":"wer"`), finish("stop"), "[DONE]")
	for name, body := range map[string]string{
		"a stream":                 plain,
		"a whole reply":            completed,
		"OpenRouter's comments":    ": OPENROUTER PROCESSING\n\n" + plain,
		"blank lines, then whole":  "\n \n" + completed,
		"CRLF and a BOM":           "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"Azure's empty first one":  events(`{"choices":[],"prompt_filter_results":[]}`) + plain,
		"a null error":             events(`{"error":null,"usage":null,"choices":[{"delta":{"content":"answer"}}]}`, "[DONE]"),
		"no DONE, no final blank":  strings.TrimSpace(events(delta(`"content":"answer"`), finish("stop"))),
		"reasoning before it":      events(delta(`"reasoning_content":"hm"`)) + plain,
		"a whole reply as a chunk": events(completed),
	} {
		for _, noStream := range []bool{false, true} {
			options := serve(t, func(w http.ResponseWriter, _ *http.Request, request string) {
				if strings.Contains(request, `"stream":true,"stream_options":{"include_usage":true}`) == noStream {
					t.Errorf("sent %s", request)
				}
				fmt.Fprint(w, body)
			})
			options.Settings.Gateway.NoStream = noStream
			if reply, _, err := ask(t, options, Request{}); err != nil || reply != "answer" {
				t.Errorf("%s: got %q, %v", name, reply, err)
			}
		}
	}
}

func TestAStreamThatFailsIsNoAnswerAndIsCounted(t *testing.T) {
	start := events(delta(`"content":"{\"findings\":[]}"`))
	for _, test := range []struct {
		rest  string
		kind  Kind
		words string
	}{
		{"", Failed, "ended before"},
		{`data: {"choices":[{"del`, Failed, "ended before"},
		{events(`{"error":{"code":"server_error","message":"Provider disconnected"},"choices":[{"finish_reason":"error"}]}`), Failed, "HTTP 500"},
		{events(`{"choices":[{"error":{"code":429,"message":"slow"}}]}`), RateLimit, "slow"},
		{events(finish("content_filter"), "[DONE]"), Malformed, "refused"},
	} {
		_, usage, err := ask(t, respond(t, 200, start+test.rest), Request{Prompt: "12345678"})
		if wantFailure(t, err, test.kind, test.words); test.kind != Malformed && (usage.InputTokens != 21 || usage.OutputTokens != 4) {
			t.Errorf("%s: %+v", test.rest, usage)
		}
	}
}

func TestStreamedToolCalls(t *testing.T) {
	piece := func(fields string) string { return delta(`"tool_calls":[{` + fields + `}]`) }
	const first, second = `"function":{"name":"search","arguments":"{\"q\":1}"}`, `"function":{"name":"read_file","arguments":"{}"}`
	for name, chunks := range map[string][]string{
		"OpenAI": {
			piece(`"index":0,"id":"a","function":{"name":"search","arguments":""}`), piece(`"index":0,"function":{"arguments":"{\"q\""}`),
			piece(`"index":1,"id":"b",` + second), piece(`"index":0,"function":{"arguments":":1}"}`),
		},
		"Gemini, without an index": {piece(`"id":"a",` + first), piece(`"id":"b",` + second)},
		"one index and no id":      {piece(`"index":0,` + first), piece(`"index":0,` + second)},
		"one index and one id":     {piece(`"index":0,"id":"a",` + first), piece(`"index":0,"id":"a",` + second)},
	} {
		var got []string
		request := withTools()
		request.AcceptTurn = func(turn Turn) {
			for _, call := range turn.Calls {
				got = append(got, call.Name+call.Arguments)
			}
		}
		_, _, err := ask(t, respond(t, 200, events(chunks...)+events(finish("stop"))), request)
		if diff := cmp.Diff([]string{`search{"q":1}`, "read_file{}"}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestWholeCallsUnderOneIndexAreTakenApart(t *testing.T) {
	piece := func(function string) string {
		return delta(`"tool_calls":[{"index":0,"id":"a","function":{` + function + `}}]`)
	}
	const one, two = `search {"q":1}`, `search {"q":2}`
	for body, want := range map[string][]string{
		events(piece(`"name":"search","arguments":"{\"q\":1}"`), piece(`"arguments":"{\"q\":2}"`)):        {one, two},
		events(piece(`"name":"search","arguments":"{\"q\":1}{\"q\":2}"`)):                                 {one, two},
		events(piece(`"name":"list_files","arguments":""`), piece(`"name":"search","arguments":{"q":2}`)): {"list_files ", two},
	} {
		request := withTools()
		request.AcceptTurn = keepIn(t, &request)
		_, _, err := ask(t, respond(t, 200, body+events(finish("tool_calls"))), request)
		if err != nil || len(request.Turns[0].Calls) != 2 {
			t.Fatalf("%s: got %+v, %v", body, request.Turns, err)
		}
		a, b := request.Turns[0].Calls[0], request.Turns[0].Calls[1]
		if a.ID == b.ID || a.Name+" "+a.Arguments != want[0] || b.Name+" "+b.Arguments != want[1] {
			t.Errorf("%s: got %+v and %+v", body, a, b)
		}
	}
}

func TestOpenRoutersReasoningIsJoinedAndSentBack(t *testing.T) {
	detail := func(field string) string {
		return delta(`"reasoning_details":[{"type":"reasoning.text","index":0,` + field + `}]`)
	}
	var last string
	options := serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		last = body
		fmt.Fprint(w, events(detail(`"text":"a"`), detail(`"text":"b"`), detail(`"signature":"s"`),
			delta(`"tool_calls":[{"id":"a","function":{"name":"search"}}]`), "[DONE]"))
	})
	options.Settings.Name, options.Settings.Model = "openrouter", "anthropic/claude"
	options.Settings.Vendors.OpenRouterURL = options.Settings.Gateway.BaseURL
	request := withTools()
	request.AcceptTurn = func(turn Turn) { request.Turns = []Turn{turn} }
	for range 2 {
		if _, _, err := ask(t, options, request); err != nil {
			t.Fatal(err)
		}
	}
	wantIn(t, last, `[{"type":"reasoning.text","index":0,"text":"ab","signature":"s"}]`, `","cache_control":{"type":"ephemeral"}}]},{"role":"assistant"`)
}

func TestTokensAndCost(t *testing.T) {
	for name, test := range map[string]struct {
		usage string
		want  Usage
	}{
		"OpenAI": {
			`"prompt_tokens":100,"completion_tokens":30,"total_tokens":130,"prompt_tokens_details":{"cached_tokens":80},"completion_tokens_details":{"reasoning_tokens":20}`,
			Usage{InputTokens: 100, CachedTokens: 80, OutputTokens: 30, ReasoningTokens: 20, CostUSD: 20*2 + 80*0.5 + 30*10},
		},
		"Gemini": {
			`"prompt_tokens":20,"completion_tokens":424,"total_tokens":1016`,
			Usage{InputTokens: 20, OutputTokens: 996, ReasoningTokens: 572, CostUSD: 20*2 + 996*10},
		},
		"xAI": {
			`"prompt_tokens":32,"completion_tokens":9,"total_tokens":135,"completion_tokens_details":{"reasoning_tokens":94}`,
			Usage{InputTokens: 32, OutputTokens: 103, ReasoningTokens: 94, CostUSD: 32*2 + 103*10},
		},
		"a reported cost beats the price": {`"prompt_tokens":1,"completion_tokens":1,"cost":7`, Usage{InputTokens: 1, OutputTokens: 1, CostUSD: 7}},
	} {
		options := respond(t, 200, events(delta(`"content":"answer"`), finish("stop"), `{"choices":[],"usage":{`+test.usage+`}}`, "[DONE]"))
		options.Settings.Prices = []string{"other=1/1", "m=2e6/10e6/0.5e6"}
		test.want.Attempts, test.want.Replies = 1, 1
		if _, usage, err := ask(t, options, Request{}); err != nil || !sameCounts(usage, test.want) {
			t.Errorf("%s: %+v, %v", name, usage, err)
		}
	}
}

func TestRefusalsOfStreamingAreLearned(t *testing.T) {
	for field, refusal := range map[string]string{
		`"stream_options"`: `{"object":"error","message":{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"]}]}}`,
		`"stream"`:         `{"error":{"message":"Your organization must be verified to stream this model.","param":"stream"}}`,
	} {
		var bodies []string
		options := serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
			if bodies = append(bodies, body); strings.Contains(body, field) {
				http.Error(w, refusal, http.StatusBadRequest)
				return
			}
			fmt.Fprint(w, completed)
		})
		if _, _, err := ask(t, options, Request{}); err != nil || len(bodies) != 2 || strings.Contains(bodies[1], `"stream"`) == (field == `"stream"`) {
			t.Errorf("%s: sent %q, %v", field, bodies, err)
		}
	}
}

func TestOverflowsInManyWords(t *testing.T) {
	for _, test := range []struct {
		status  int
		message string
		kind    Kind
	}{
		{400, "The input (40000 tokens) is longer than the model's context length (32768 tokens).", Overflow},
		{400, "Input length (40000 tokens) exceeds the maximum allowed length (32762 tokens).", Overflow},
		{400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)", Overflow},
		{400, "You passed 16385 input tokens. However, the model's context length is only 16384 tokens. Please reduce the length of the input prompt.", Overflow},
		{422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4097.", Overflow},
		{500, "the request exceeds the available context size, try increasing it", Overflow},
		{429, "Request too large for gpt-4o in organization org-x on tokens per min (TPM): Limit 30000, Requested 31538.", Overflow},
		{429, "Rate limit reached for gpt-4o on tokens per min (TPM): Limit 30000, Used 29000, Requested 3000.", RateLimit},
		{429, "This request exceeds the rate limit of 20,000 input tokens per minute.", RateLimit},
	} {
		for _, body := range []string{
			`{"error":{"message":"` + test.message + `"}}`,
			`[{"error":{"code":400,"message":"` + test.message + `","status":"INVALID_ARGUMENT"}}]`,
			`{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"` + test.message + `\"}}"}}}`,
			`{"error":{"message":"","metadata":{"raw":"` + test.message + `"}}}`,
		} {
			_, _, err := ask(t, respond(t, test.status, body), Request{Prompt: longPrompt})
			wantFailure(t, err, test.kind, ": "+test.message)
		}
	}
}

func TestAShortPromptTellsAnOverflowFromOtherRefusals(t *testing.T) {
	for _, test := range []struct {
		message string
		limit   int
		kind    Kind
	}{
		{"nein", attempt.ShortPromptBytes, Overflow},
		{"nein", 0, Failed},
		{"filtered by the content management policy", attempt.ShortPromptBytes, Failed},
	} {
		_, _, err := ask(t, serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
			if len(body) > test.limit {
				http.Error(w, test.message, http.StatusBadRequest)
				return
			}
			fmt.Fprint(w, completed)
		}), Request{Prompt: longPrompt})
		wantFailure(t, err, test.kind, test.message)
	}
}

func TestACutOffReplyIsNeverBoughtTwice(t *testing.T) {
	for _, test := range []struct {
		prompt             string
		limit, read, wrote int
		kind               Kind
		words              string
	}{
		{longPrompt, 0, 8000, 192, Overflow, "room for only 192"},
		{longPrompt, 4000, 8000, 192, Overflow, "room for only 192"},
		{longPrompt, 4000, 8000, 4000, Malformed, "raise CLAWPATCH_GATEWAY_MAX_TOKENS"},
		{longPrompt, 0, 2000, 30000, Malformed, "more context"},
		{"short", 0, 200, 56, Malformed, "more context"},
	} {
		options := respond(t, 200, events(delta(`"content":"{"`), finish("length"),
			fmt.Sprintf(`{"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, test.read, test.wrote)))
		options.Settings.Retries, options.Settings.Gateway.MaxTokens = 3, test.limit
		_, usage, err := ask(t, options, Request{Prompt: test.prompt})
		if wantFailure(t, err, test.kind, test.words); usage.Attempts != 1 {
			t.Errorf("%v: %d attempts", err, usage.Attempts)
		}
	}
}
