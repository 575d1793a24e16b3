package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/test/harness"
)

const callsTools = `{"choices":[{"finish_reason":"tool_calls","message":{"content":null,"reasoning_content":"hm","tool_calls":[
	{"id":"a","type":"function","function":{"name":"search","arguments":"{\"query\":\"x\"}"},"extra_content":{"google":{"thought_signature":"sig"}}},
	{"type":"function","function":{"name":"read_file","arguments":"{broken"}}]}}]}`

func withTools(turns ...Turn) Request {
	return Request{Prompt: "review", Turns: turns, Tools: []Tool{{Name: "search", Description: "Finds.", Parameters: []byte(`{"type":"object"}`)}}}
}

func wantIn(t *testing.T, body string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(body, part) {
			t.Errorf("%s lacks %s", body, part)
		}
	}
}

var searched = Turn{Calls: []ToolCall{{ID: "a", Name: "search", Arguments: "{}", Result: "found it"}}}

func TestATurnIsStoredAndSentAgain(t *testing.T) {
	var bodies []string
	options := serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		bodies = append(bodies, body)
		fmt.Fprint(w, []string{callsTools, completed}[len(bodies)-1])
	})
	var stored []byte
	request := withTools()
	request.AcceptTurn = func(turn Turn) { stored, _ = json.Marshal(turn) }
	if reply, _, err := ask(t, options, request); err != nil || reply != "" {
		t.Fatalf("got %q, %v", reply, err)
	}
	var turn Turn
	if err := json.Unmarshal(stored, &turn); err != nil {
		t.Fatal(err)
	}
	want := []ToolCall{{ID: "a", Name: "search", Arguments: `{"query":"x"}`}, {ID: "t0000c001", Name: "read_file", Arguments: "{broken"}}
	if diff := cmp.Diff(want, turn.Calls); diff != "" {
		t.Fatal(diff)
	}
	turn.Calls[0].Result, turn.Calls[1].Result = "one", "two"
	request = withTools(turn)
	request.MustAnswer = true
	if reply, _, err := ask(t, options, request); err != nil || reply != "answer" || turn.Calls[1].Result != "two" {
		t.Fatalf("got %q, %v, and the turn is now %+v", reply, err, turn)
	}
	wantIn(t, bodies[0], `"name":"search"`, `"parameters":{"type":"object"}`, `"json_schema"`)
	wantIn(t, bodies[1], `"extra_content":{"google":{"thought_signature":"sig"}}`, `"reasoning_content":"hm"`, `"arguments":"{}"`,
		`{"role":"tool","content":"one","tool_call_id":"a"}`, `two\n\nNo more look-ups`, `"tool_choice":"none"`)
}

func TestAModelThatWillNotStopLookingLosesItsTools(t *testing.T) {
	options := serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		if strings.Contains(body, `"tools"`) {
			fmt.Fprint(w, callsTools)
			return
		}
		wantIn(t, body, "found it")
		fmt.Fprint(w, completed)
	})
	request := withTools(searched)
	request.MustAnswer, request.AcceptTurn = true, func(Turn) { t.Error("a turn was accepted") }
	_, _, err := ask(t, options, request)
	wantFailure(t, err, Malformed, "look-ups")
	options.Settings.Retries = 1
	if reply, usage, err := ask(t, options, request); err != nil || reply != "answer" || usage.Attempts != 2 {
		t.Errorf("got %q, %+v, %v", reply, usage, err)
	}
}

func TestRefusedToolsAreRemembered(t *testing.T) {
	for _, test := range []struct {
		server, refusal string
		status          int
		// onlyWithFormat takes tools, but not beside a response format.
		onlyWithFormat bool
	}{
		{"Ollama", "registry.ollama.ai/library/gemma:2b does not support tools", 400, false},
		{"vLLM", `\"auto\" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set`, 400, false},
		{"llama.cpp", "tools param requires --jinja flag", 500, false},
		{"OpenRouter", "No endpoints found that support tool use.", 404, false},
		{"one that gives no reason", "Extra inputs are not permitted", 422, false},
		{"Gemini", "Function calling with a response mime type: 'application/json' is unsupported", 400, true},
		{"Groq", "json mode cannot be combined with tool/function calling", 400, true},
	} {
		var bodies []string
		client, err := New(serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
			bodies = append(bodies, body)
			if strings.Contains(body, `"tools"`) && (!test.onlyWithFormat || strings.Contains(body, `"response_format"`)) {
				http.Error(w, `{"error":{"message":"`+test.refusal+`"}}`, test.status)
				return
			}
			fmt.Fprint(w, completed)
		}))
		if err != nil {
			t.Fatal(err)
		}
		request := withTools()
		request.Schema = []byte(testSchema)
		for _, want := range []int{2, 3} {
			if _, err := client.Ask(t.Context(), request); err != nil || len(bodies) != want {
				t.Fatalf("%s: %d requests, want %d: %v", test.server, len(bodies), want, err)
			}
		}
		if strings.Contains(bodies[2], `"tools"`) != test.onlyWithFormat || !strings.Contains(bodies[2], "properties") {
			t.Errorf("%s was sent %s", test.server, bodies[2])
		}
	}
}

func TestAConversationWithTheScriptedModel(t *testing.T) {
	model := harness.NewModel(t)
	model.Handle("", harness.LookUp(harness.Search("x"), harness.ReadLines("a.go"), harness.Search("never")))
	options := Options{Settings: config.Provider{Gateway: config.Gateway{BaseURL: model.URL(), Key: harness.ModelKey}}}
	request := withTools()
	request.AcceptTurn = func(turn Turn) {
		turn.Calls[0].Result = "=== file: a.go ===\n1| // BUG(high): seen\n"
		request.Turns = append(request.Turns, turn)
		request.MustAnswer = len(request.Turns) == 2
	}
	var reply string
	for range 3 {
		var err error
		reply, _, err = ask(t, options, request)
		harness.Must(t, err)
	}
	last := model.Calls()[2]
	if strings.Count(reply, `"seen"`) != 1 || last.MayLookUp() || last.Results[1].ToolCall != harness.ReadLines("a.go") {
		t.Errorf("got %s after %+v", reply, last)
	}
}
