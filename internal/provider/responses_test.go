package provider

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
	"github.com/clawrun/clawrun/test/harness"
)

// The items and events follow the types in OpenAI's own Go library.
const (
	reasoningItem = `{"id":"rs_1","type":"reasoning","summary":[],"encrypted_content":"gAAAA"}`
	commentItem   = `{"id":"msg_1","type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Looking."}]}`
	callItem      = `{"id":"fc_1","type":"function_call","call_id":"call_1","name":"search","arguments":"{\"query\":\"x\"}","status":"completed"}`
	answerItem    = `{"id":"msg_2","type":"message","role":"assistant","content":[{"type":"output_text","text":"answer","annotations":[]}]}`
	responseUsage = `"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":60},"output_tokens":30,"output_tokens_details":{"reasoning_tokens":20}}`
	wholeResponse = `{"object":"response","status":"completed","error":null,"incomplete_details":null,"output":[` + answerItem + `],` + responseUsage + `}`
)

func streamOf(items ...string) string {
	all := []string{`{"type":"response.created","response":{"status":"in_progress","output":[]}}`}
	for _, item := range items {
		all = append(all, `{"type":"response.output_item.added","item":{"type":"reasoning"}}`, `{"type":"response.output_item.done","item":`+item+`}`)
	}
	return named(append(all, `{"type":"response.completed","response":{"status":"completed","output":[`+strings.Join(items, ",")+`],`+responseUsage+`}}`)...)
}

func asAzure(options Options, path string) Options {
	settings := &options.Settings
	settings.Name, settings.Vendors.AzureURL, settings.Vendors.AzureKey = config.ProviderAzure, strings.TrimSuffix(settings.Gateway.BaseURL, "/v1")+path, testKey
	return options
}

func TestAConversationInTheResponsesAPI(t *testing.T) {
	var bodies []string
	options := asAzure(serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		bodies = append(bodies, body)
		fmt.Fprint(w, []string{streamOf(reasoningItem, commentItem, callItem), wholeResponse}[len(bodies)-1])
	}), "")
	options.Settings.Effort = config.EffortHigh
	request := withTools()
	request.AcceptTurn = keepIn(t, &request)
	_, usage, err := ask(t, options, request)
	if want := (Usage{Attempts: 1, Replies: 1, InputTokens: 100, CachedTokens: 60, OutputTokens: 30, ReasoningTokens: 20}); err != nil || !sameCounts(usage, want) {
		t.Fatalf("got %+v, %v", usage, err)
	}
	request.MustAnswer = true
	if reply, usage, err := ask(t, options, request); err != nil || reply != "answer" || usage.Origin.String() != "azure:m" || usage.Origin.Dropped != nil {
		t.Fatalf("got %q, %+v, %v", reply, usage, err)
	}
	wantIn(t, bodies[0], `"input":[{"content":"review\nYou have tools.","role":"user"}],"store":false,"include":["reasoning.encrypted_content"]`,
		`{"type":"function","name":"search","description":"Finds.","parameters":{"type":"object"},"strict":false}`, `"reasoning":{"effort":"high"}`,
		`"text":{"format":{"type":"json_schema","name":"review","strict":true,"schema":`+testSchema)
	added := "," + reasoningItem + "," + commentItem + "," + callItem +
		`,{"call_id":"call_1","output":"found it\n\nNo more look-ups are possible. Give your answer now.","type":"function_call_output"}`
	if strings.Replace(bodies[1], added, "", 1) != bodies[0] {
		t.Errorf("the last turn is not the first with the items added:\n%s\n%s", bodies[0], bodies[1])
	}
}

func TestAnErrorThatNamesTheResponsesAPILeadsThere(t *testing.T) {
	for message, status := range map[string]int{
		"Function tools with reasoning_effort are not supported for gpt-5.4 in /v1/chat/completions. Please use /v1/responses instead.": 400,
		"This model is only supported in v1/responses and not in v1/chat/completions.":                                                  404,
	} {
		var paths []string
		options := serve(t, func(w http.ResponseWriter, r *http.Request, body string) {
			if paths = append(paths, r.URL.Path); r.URL.Path != "/v1/responses" {
				http.Error(w, `{"error":{"message":"`+message+`","type":"invalid_request_error","param":"reasoning_effort"}}`, status)
				return
			}
			wantIn(t, body, `"tools"`, `"effort":"low"`)
			fmt.Fprint(w, streamOf(answerItem))
		})
		options.Settings.Effort = config.EffortLow
		client, err := New(options)
		harness.Must(t, err)
		for range 2 {
			if usage, err := client.Ask(t.Context(), withTools()); err != nil || usage.Origin.Dropped != nil {
				t.Errorf("got %+v, %v", usage, err)
			}
		}
		if len(paths) != 3 {
			t.Errorf("asked %v", paths)
		}
	}
}

func TestAProxyWithoutTheResponsesAPIKeepsItsToolsAndSaysWhatItLost(t *testing.T) {
	options := serve(t, func(w http.ResponseWriter, r *http.Request, body string) {
		switch {
		case r.URL.Path == "/v1/responses":
			http.NotFound(w, r)
		case strings.Contains(body, "reasoning_effort"):
			http.Error(w, "Function tools with reasoning_effort are not supported for gpt-5.4 in /v1/chat/completions. Please use /v1/responses instead.", 400)
		default:
			fmt.Fprint(w, completed)
		}
	})
	options.Settings.Effort = config.EffortLow
	if _, usage, err := ask(t, options, withTools()); err != nil || !slices.Equal(usage.Origin.Dropped, []Feature{attempt.FeatureEffort}) {
		t.Errorf("got %+v, %v", usage, err)
	}
}

func TestAModelThatDoesNotReason(t *testing.T) {
	options := asAzure(serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		switch {
		case strings.Contains(body, `"include"`):
			http.Error(w, `{"error":{"message":"Encrypted content is not supported with this model.","param":"include"}}`, 400)
		case strings.Contains(body, `"reasoning"`):
			http.Error(w, `{"error":{"message":"Unsupported parameter: 'reasoning.effort' is not supported with this model.","param":"reasoning.effort"}}`, 400)
		default:
			fmt.Fprint(w, wholeResponse)
		}
	}), "")
	options.Settings.Effort = config.EffortLow
	if _, usage, err := ask(t, options, withTools()); err != nil || !slices.Equal(usage.Origin.Dropped, []Feature{attempt.FeatureEffort}) {
		t.Errorf("got %+v, %v", usage, err)
	}
}

func TestAzuresAddresses(t *testing.T) {
	const dated, deployment = "?api-version=2025-04-01-preview", "/openai/deployments/m/chat/completions"
	for _, test := range []struct{ given, served string }{
		{"/", "/openai/v1/responses"},
		{"/openai/v1/responses", "/openai/v1/responses"},
		{"/openai/responses" + dated, "/openai/responses" + dated},
		{"/openai/responses/", "/openai/responses"},
		{"", "/openai/v1/chat/completions"},
		{deployment + dated, deployment + dated},
		{deployment + dated, "/openai/v1/responses"},
	} {
		options := asAzure(serve(t, func(w http.ResponseWriter, r *http.Request, _ string) {
			switch isChat := strings.HasSuffix(r.URL.Path, "/completions"); {
			case r.URL.String() == test.served && isChat:
				fmt.Fprint(w, completed)
			case r.URL.String() == test.served:
				fmt.Fprint(w, wholeResponse)
			case isChat:
				http.Error(w, "This model is only supported in v1/responses and not in v1/chat/completions.", 400)
			default:
				http.Error(w, `{"error":{"code":"404","message":"Resource not found"}}`, 404)
			}
		}), test.given)
		if reply, _, err := ask(t, options, Request{}); err != nil || reply != "answer" {
			t.Errorf("%+v: got %q, %v", test, reply, err)
		}
	}
}

func TestResponsesFailures(t *testing.T) {
	incomplete := func(reason string) string {
		return named(`{"type":"response.incomplete","response":{"status":"incomplete","incomplete_details":{"reason":"` + reason + `"},"output":[` + answerItem + `]}}`)
	}
	for _, test := range []struct {
		body  string
		kind  Kind
		words string
	}{
		{named(`{"type":"response.output_item.done","item":` + answerItem + `}`), Failed, "ended before"},
		{named(`{"type":"response.failed","response":{"status":"failed","error":{"code":"rate_limit_exceeded","message":"slow"}}}`), RateLimit, "slow"},
		{named(`{"type":"error","code":"server_error","message":"oops","param":null}`), Failed, "HTTP 500): oops"},
		{named(`{"type":"error","error":{"type":"insufficient_quota","code":"insufficient_quota","message":"pay"}}`), Quota, "pay"},
		{named(`{"type":"error","error":{"type":"invalid_request_error","code":"context_length_exceeded","message":"long"}}`), Overflow, "long"},
		{incomplete("max_output_tokens"), Overflow, "cut off"},
		{incomplete("content_filter"), Malformed, "content_filter"},
		{streamOf(`{"type":"message","content":[{"type":"refusal","refusal":"No."}]}`), Malformed, "refused: No."},
		{streamOf(reasoningItem), Malformed, "empty"},
		{strings.Replace(wholeResponse, "completed", "in_progress", 1), Malformed, "gave up"},
		{"<html>", Malformed, "AZURE_OPENAI_ENDPOINT"},
	} {
		_, _, err := ask(t, asAzure(respond(t, 200, test.body), ""), Request{Prompt: longPrompt})
		wantFailure(t, err, test.kind, test.words)
	}
}
