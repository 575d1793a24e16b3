package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/test/harness"
)

// chatRequest is what the scripted endpoints read of a chat completion's request.
type chatRequest struct {
	Messages []struct{ Content string }
	Tools    []json.RawMessage
}

func (r *chatRequest) prompt() string {
	var prompt strings.Builder
	for _, message := range r.Messages {
		prompt.WriteString(message.Content + "\n")
	}
	return prompt.String()
}

// chatEndpoint replies to each request with the choice that answer makes.
func chatEndpoint(answer func(*chatRequest) object) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request chatRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		choice := answer(&request)
		if _, words := harness.TakeCheckWords(request.prompt()); len(words) > 0 {
			message := choice["message"].(object)
			message["content"] = harness.WithCheckWords(message["content"].(string), words)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(object{"choices": []object{choice}}) // The caller reports a reply that is cut off.
	}
}

func textChoice(content string) object {
	return object{"finish_reason": "stop", "message": object{"role": "assistant", "content": content}}
}

func jsonChoice[T object | []object](content T) object {
	text, _ := json.Marshal(content) // It holds only strings and numbers.
	return textChoice(string(text))
}

func gatewayEnv(url string) []string {
	return []string{"CLAWPATCH_PROVIDER=gateway", "OPENAI_BASE_URL=" + url, "GATEWAY_API_KEY=scripted", "CLAWPATCH_MODEL=scripted"}
}

// reviewAtEndpoint has a program review a commit with a new state, and an endpoint that finds nothing and looks nothing up.
// The endpoint is the program's proxy too, so that a request for another host ends there and fails the row.
func (b *bench) reviewAtEndpoint(ctx context.Context, p program, checkout, commit string, flags ...string) (s sample, prompts []string, err error) {
	t, err := b.newTrial(p, checkout)
	if err != nil {
		return s, nil, err
	}
	var mu sync.Mutex
	var otherHost string
	chat := chatEndpoint(func(request *chatRequest) object {
		mu.Lock()
		prompts = append(prompts, request.prompt())
		mu.Unlock()
		if p.name == ocrName {
			return answerOCR(request)
		}
		return jsonChoice(review(nil, 0))
	})
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host == "" {
			chat(w, r)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		otherHost = r.URL.Host
		http.Error(w, "the bench reaches no other host", http.StatusForbidden)
	}))
	t = t.with("HTTP_PROXY="+endpoint.URL, "HTTPS_PROXY="+endpoint.URL)
	if p.name == ocrName {
		s, err = t.reviewWithOCR(ctx, endpoint.URL, commit)
	} else {
		s, err = t.with(gatewayEnv(endpoint.URL)...).measure(ctx, append([]string{"review", "-q", "--since", commit + "^"}, flags...)...)
	}
	endpoint.Close() // It waits for the handlers.
	if otherHost != "" {
		err = fmt.Errorf("%s asked for %s", p.name, otherHost)
	}
	s.calls = len(prompts)
	return s, prompts, err
}
