package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/test/harness"
)

const bytesPerToken = 4

// cutter is a server that answers from what it kept of a prompt.
type cutter struct {
	context int
	keep    func(prompt string, bytes int) string
	// count is what the server says, given the tokens that it was sent and those that it kept.
	count func(sent, kept int) int
	// careless is a model that repeats no check word.
	careless    bool
	fingerprint string
	posts       int
}

var keeps = map[string]func(prompt string, bytes int) string{
	"the end":   func(p string, bytes int) string { return p[len(p)-bytes:] },
	"the start": func(p string, bytes int) string { return p[:bytes] },
	"both ends": func(p string, bytes int) string { return p[:bytes/2] + "\n" + p[len(p)-bytes/2:] },
	// This follows completionPromptForRequest in Ollama's source, with a num_keep of 900.
	"as Ollama does": func(p string, bytes int) string { return p[:3600] + "\n" + p[len(p)-(bytes-3600)/2:] },
}

var counts = map[string]func(sent, kept int) int{
	"what it kept":     func(_, kept int) int { return kept },
	"what it was sent": func(sent, _ int) int { return sent },
	"nothing":          func(_, _ int) int { return 0 },
	"always 100":       func(_, _ int) int { return 100 },
	"always 5,000":     func(_, _ int) int { return 5000 },
}

func (c *cutter) serve(w http.ResponseWriter, _ *http.Request, body string) {
	c.posts++
	var request struct{ Messages []struct{ Content string } }
	_ = json.Unmarshal([]byte(body), &request)
	// Like chatPrompt in Ollama's source, it first drops whole messages.
	var sent, kept string
	for i := len(request.Messages) - 1; i >= 0; i-- {
		if sent = request.Messages[i].Content + sent; kept == "" || len(sent) <= c.context*bytesPerToken {
			kept = sent
		}
	}
	if len(kept) > c.context*bytesPerToken {
		kept = c.keep(kept, c.context*bytesPerToken)
	}
	_, words := harness.TakeCheckWords(kept)
	if c.careless {
		words = nil
	}
	fmt.Fprint(w, events(delta(fmt.Sprintf(`"content":%q`, harness.WithCheckWords(`{"a":"answer"}`, words))), finish("stop"),
		fmt.Sprintf(`{"system_fingerprint":%q,"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":100}}`,
			c.fingerprint, c.count(len(sent)/bytesPerToken, len(kept)/bytesPerToken)), "[DONE]"))
}

func codeOf(tokens int) string { return strings.Repeat("return a + b*c;\n", tokens/4) }

func TestACutPromptIsNeverAnswered(t *testing.T) {
	for keepName, keep := range keeps {
		for countName, count := range counts {
			for _, server := range []cutter{{context: 4096}, {context: 16387}, {context: 4096, careless: true}, {context: 16387, careless: true}} {
				if server.careless && countName == "what it was sent" {
					continue // Neither the model nor the server tells.
				}
				server.keep, server.count = keep, count
				client, err := New(serve(t, server.serve))
				harness.Must(t, err)
				for _, percent := range []int{40, 101, 90, 130, 20, 300} {
					prompt := codeOf(server.context * percent / 100)
					_, err := client.Ask(t.Context(), Request{Prompt: prompt, Schema: []byte(testSchema)})
					provable := !server.careless || countName == "what it kept" || len(prompt) < 7000
					if answered := err == nil; answered != (percent < 100 && provable) {
						t.Errorf("%d%% of %d tokens, keeps %s, counts %s, careless: %t: %v", percent, server.context, keepName, countName, server.careless, err)
					} else if !answered {
						wantFailure(t, err, Overflow)
					}
				}
			}
		}
	}
}

func TestCheckWordsCostNoCall(t *testing.T) {
	server := cutter{context: 32768, count: counts["nothing"]}
	if _, _, err := ask(t, serve(t, server.serve), Request{Prompt: codeOf(30000)}); err != nil || server.posts != 1 {
		t.Errorf("%d requests, %v", server.posts, err)
	}
}

func TestAStatedContextIsBelieved(t *testing.T) {
	server := cutter{context: 32768, count: counts["nothing"], careless: true}
	options := serve(t, server.serve)
	_, _, err := ask(t, options, Request{Prompt: codeOf(10000)})
	wantFailure(t, err, Overflow, "CLAWPATCH_GATEWAY_CONTEXT_TOKENS")
	options.Settings.Gateway.ContextTokens = server.context
	if _, _, err := ask(t, options, Request{Prompt: codeOf(10000)}); err != nil {
		t.Error(err)
	}
	server.count = counts["what it kept"]
	_, _, err = ask(t, options, Request{Prompt: codeOf(32600)})
	wantFailure(t, err, Overflow)
}

func TestAShortPromptIsCutByATinyContext(t *testing.T) {
	for _, server := range []cutter{{}, {careless: true, fingerprint: "fp_ollama"}} {
		server.context, server.keep, server.count = 1500, keeps["the end"], counts["what it kept"]
		_, _, err := ask(t, serve(t, server.serve), Request{Prompt: codeOf(1700)})
		wantFailure(t, err, Overflow, "OLLAMA_CONTEXT_LENGTH")
	}
}

func TestAServerCannotDropThePromptOfAConversation(t *testing.T) {
	for _, name := range []string{"what it kept", "nothing"} {
		server := cutter{context: 8192, count: counts[name]}
		request := withTools(Turn{Calls: []ToolCall{{ID: "a", Result: codeOf(3000)}}})
		request.Prompt = codeOf(6000)
		_, _, err := ask(t, serve(t, server.serve), request)
		wantFailure(t, err, Overflow)
	}
}

func TestCheckWordsAreInTheSchemaAndNeverInAnEdit(t *testing.T) {
	client, err := New(serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		wantIn(t, body, `"checkWords":{"type":"string"}},"required":["summary","edits","checkWords"]`, `"properties":{"summary"`)
		var request struct{ Messages []struct{ Content string } }
		_ = json.Unmarshal([]byte(body), &request)
		_, words := harness.TakeCheckWords(request.Messages[0].Content)
		fix := harness.JSONReply(answer.Fix{Edits: []answer.Edit{{Path: "a", Action: answer.CreateFile, NewText: "a\n[check word: " + words[2] + "]\nb\n"}}})
		fmt.Fprint(w, events(delta(fmt.Sprintf(`"content":%q`, harness.WithCheckWords(fix.Content, words))), "[DONE]"))
	}))
	harness.Must(t, err)
	var fix answer.Fix
	_, err = client.Ask(t.Context(), Request{Prompt: codeOf(5000), Schema: answer.SchemaFor[answer.Fix](), Accept: func(reply []byte) (err error) {
		fix, err = answer.Parse[answer.Fix](reply)
		return err
	}})
	if err != nil || fix.Edits[0].NewText != "a\nb\n" {
		t.Errorf("got %+v, %v", fix, err)
	}
}
