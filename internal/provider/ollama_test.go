package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// ollama follows chatPrompt and completionPromptForRequest in Ollama's source, with four bytes to a token.
type ollama struct {
	context, keep int
	// hidden is a proxy that passes on neither /api/ps nor, if anonymous, the fingerprint.
	hidden, anonymous bool
	// thinks is a model that reasons. Given a format, Ollama asks it again with its thoughts as the last message.
	thinks bool
	posts  int
}

func (o *ollama) serve(w http.ResponseWriter, r *http.Request, body string) {
	if r.Method == http.MethodGet {
		if r.URL.Path != "/api/ps" || o.hidden {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `{"models":[{"name":"other:latest","context_length":131072},{"name":"m:latest","context_length":%d}]}`, o.context)
		return
	}
	o.posts++
	var request struct{ Messages []struct{ Content string } }
	_ = json.Unmarshal([]byte(body), &request)
	var tokens int
	var thoughts string
	if o.thinks {
		thoughts = events(delta(`"reasoning":"hm"`))
		if strings.Contains(body, "response_format") && !strings.Contains(body, `"max_tokens":1,`) {
			request.Messages = append(request.Messages, struct{ Content string }{strings.Repeat("hmm ", 50)})
		}
	}
	for first := range request.Messages {
		tokens = 0
		for _, message := range request.Messages[first:] {
			tokens += len(message.Content) / 4
		}
		if tokens <= o.context {
			break
		}
	}
	if tokens > o.context-1 {
		tokens = o.context - (o.context-o.keep)/2
	}
	fingerprint := "fp_ollama"
	if o.anonymous {
		fingerprint = ""
	}
	fmt.Fprint(w, thoughts, events(delta(`"content":"answer"`), finish("stop"),
		fmt.Sprintf(`{"system_fingerprint":%q,"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":100}}`, fingerprint, tokens), "[DONE]"))
}

func TestOllamaNeverPassesACutPrompt(t *testing.T) {
	for name, server := range map[string]ollama{
		"by default":        {context: 32768, keep: 5},
		"a thinking model":  {context: 32768, keep: 5, thinks: true},
		"an odd context":    {context: 30001, keep: 900},
		"behind a proxy":    {context: 32768, keep: 5, hidden: true},
		"with a stated one": {context: 32768, keep: 5, hidden: true, anonymous: true},
	} {
		options := serve(t, server.serve)
		if server.anonymous {
			options.Settings.Gateway.ContextTokens = server.context
		}
		for _, order := range [][]int{{2048, 16384, 16387, 20480, 29000, 32700, 32768, 33000, 90000}, {90000, 33000, 29000, 2048}} {
			client, err := New(options)
			if err != nil {
				t.Fatal(err)
			}
			for _, tokens := range order {
				_, err := client.Ask(t.Context(), Request{Prompt: strings.Repeat("code", tokens), Schema: []byte("{}")})
				if tokens+100 > server.context && (tokens >= server.context-1 || !server.hidden || server.anonymous) {
					wantFailure(t, err, Overflow, "OLLAMA_CONTEXT_LENGTH")
				} else if err != nil {
					t.Errorf("%s: %d tokens: %v", name, tokens, err)
				}
			}
		}
	}
}

func TestOllamaIsAskedOnceForAPromptWithinHalfItsContext(t *testing.T) {
	server := ollama{context: 32768}
	if _, _, err := ask(t, serve(t, server.serve), Request{Prompt: strings.Repeat("code", 16000)}); err != nil || server.posts != 1 {
		t.Errorf("%d requests, %v", server.posts, err)
	}
}

func TestOllamaCannotDropThePromptOfAConversation(t *testing.T) {
	server := ollama{context: 8192}
	request := withTools(Turn{Calls: []ToolCall{{ID: "a", Result: strings.Repeat("code", 3000)}}})
	request.Prompt = strings.Repeat("code", 6000)
	_, _, err := ask(t, serve(t, server.serve), request)
	wantFailure(t, err, Overflow)
}
