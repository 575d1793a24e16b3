package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
	"github.com/clawrun/clawrun/test/harness"
)

const callsTools = `{"choices":[{"finish_reason":"tool_calls","message":{"content":null,"reasoning_content":"hm","tool_calls":[
	{"id":"a","type":"function","function":{"name":"search","arguments":"{\"query\":\"x\"}"},"extra_content":{"google":{"thought_signature":"sig"}}},
	{"type":"function","function":{"name":"read_file","arguments":"{broken"}}]}}]}`

func withTools(turns ...Turn) Request {
	return Request{Prompt: "review", ToolNote: "You have tools.", Turns: turns, Tools: []Tool{{Name: "search", Description: "Finds.", Parameters: []byte(`{"type":"object"}`)}}}
}

// keepIn gives each call of a turn its result, and adds the turn to the request by way of its stored form.
func keepIn(t *testing.T, request *Request) func(Turn) {
	return func(turn Turn) {
		for i := range turn.Calls {
			turn.Calls[i].Result = "found it"
		}
		stored, _ := json.Marshal(append(request.Turns, turn))
		request.Turns = nil
		harness.Must(t, json.Unmarshal(stored, &request.Turns))
	}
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
	wantIn(t, bodies[0], `"name":"search"`, `"parameters":{"type":"object"}`, "JSON Schema", "You have tools.")
	if before, after, _ := strings.Cut(bodies[0], `],"tools"`); !strings.HasPrefix(bodies[1], before) || !strings.HasSuffix(bodies[1], `],"tools"`+after) {
		t.Errorf("the last turn changes more than its messages:\n%s\n%s", bodies[0], bodies[1])
	}
	wantIn(t, bodies[1], `"extra_content":{"google":{"thought_signature":"sig"}}`, `"reasoning_content":"hm"`, `"arguments":"{}"`,
		`{"role":"tool","content":"one","tool_call_id":"a"}`, `two\n\nNo more look-ups`)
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
	if reply, usage, err := ask(t, options, request); err != nil || reply != "answer" || usage.Attempts != 2 || usage.Origin.Dropped != nil {
		t.Errorf("got %q, %+v, %v", reply, usage, err)
	}
}

func TestRefusedToolsAreRemembered(t *testing.T) {
	for _, test := range []struct {
		server, refusal string
		status          int
	}{
		{"Ollama", "registry.ollama.ai/library/gemma:2b does not support tools", 400},
		{"vLLM", `\"auto\" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set`, 400},
		{"llama.cpp", "tools param requires --jinja flag", 500},
		{"OpenRouter", "No endpoints found that support tool use.", 404},
		{"one that gives no reason", "Extra inputs are not permitted", 422},
	} {
		var bodies []string
		client, err := New(serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
			bodies = append(bodies, body)
			if strings.Contains(body, `"tools"`) {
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
			usage, err := client.Ask(t.Context(), request)
			if err != nil || len(bodies) != want || !slices.Equal(usage.Origin.Dropped, []Feature{attempt.FeatureTools}) {
				t.Fatalf("%s: %d requests, want %d: %v", test.server, len(bodies), want, err)
			}
		}
		if strings.Contains(bodies[2], "tools") || !strings.Contains(bodies[2], "json_schema") {
			t.Errorf("%s was sent %s", test.server, bodies[2])
		}
	}
}

func TestAnUnreadableReplyIsAskedForInAPlainerForm(t *testing.T) {
	for message, dropped := range map[string][]Feature{
		`"content":"<tool_call>{\"name\":\"search\",\"arguments\":{}}</tool_call>"`: {attempt.FeatureTools},
		`"content":"","reasoning_content":"{\"a\":1}"`:                              {attempt.FeatureTools, attempt.FeatureSchema},
	} {
		options := serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
			if strings.Contains(body, "tools") || strings.Contains(body, "response_format") && len(dropped) == 2 {
				fmt.Fprint(w, events(delta(message), finish("stop")))
			} else {
				fmt.Fprint(w, completed)
			}
		})
		options.Settings.Retries = 1
		client, err := New(options)
		harness.Must(t, err)
		request := withTools()
		request.Schema, request.Accept = []byte(testSchema), func(reply []byte) error {
			if string(reply) != "answer" {
				return errors.New("no answer")
			}
			return nil
		}
		if usage, err := client.Ask(t.Context(), request); err != nil || usage.Attempts != 2 || !slices.Equal(usage.Origin.Dropped, dropped) {
			t.Errorf("%s: got %+v, %v", message, usage, err)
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
