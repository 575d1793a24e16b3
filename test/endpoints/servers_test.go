package endpoints_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// The server that takes one call at a time is tested in package provider, on a simulated clock.

func TestALongPromptIsSplitAndAllOfItRead(t *testing.T) {
	const contextTokens, bytesPerToken = 16384, 4
	refusing := func(status int, body string) func(*exchange) { return func(e *exchange) { e.refuse(status, body) } }
	for name, tooLong := range map[string]func(*exchange){
		"Ollama keeps the end": func(e *exchange) {
			kept := contextTokens - (contextTokens-5)/2
			e.prompt = e.prompt[len(e.prompt)-kept*bytesPerToken:]
			e.completeWith("stop", "fp_ollama", kept)
		},
		"a proxy keeps the start, and counts nothing": func(e *exchange) {
			e.prompt = e.prompt[:contextTokens*bytesPerToken]
			e.completeWith("stop", "", 0)
		},
		"a proxy keeps the end, and counts it all": func(e *exchange) {
			sent := len(e.prompt) / bytesPerToken
			e.prompt = e.prompt[len(e.prompt)-contextTokens*bytesPerToken:]
			e.completeWith("stop", "", sent)
		},
		"OpenAI's tokens per minute": refusing(429, `{"error":{"message":"Request too large for m in organization org-x on tokens per min (TPM): `+
			`Limit 16384, Requested 25000.","type":"tokens","code":"rate_limit_exceeded"}}`),
		"vLLM":   refusing(400, `{"error":{"message":"This model's maximum context length is 16384 tokens.","type":"BadRequestError","code":400}}`),
		"SGLang": refusing(400, `{"object":"error","message":"The input (25000 tokens) is longer than the model's context length (16384 tokens)."}`),
		"OpenRouter": refusing(400, `{"error":{"message":"Provider returned error","code":400,"metadata":{"raw":`+
			`"{\"type\":\"error\",\"error\":{\"message\":\"prompt is too long: 25000 tokens > 16384 maximum\"}}"}}}`),
		"Together":        refusing(422, "{\"error\":{\"message\":\"Input validation error: `inputs` tokens + `max_new_tokens` must be <= 16385.\"}}"),
		"no words at all": refusing(400, ""),
		"a full context":  func(e *exchange) { e.completeWith("length", "", contextTokens-100) },
	} {
		t.Run(name, func(t *testing.T) {
			fingerprint := ""
			if strings.HasPrefix(name, "Ollama") {
				fingerprint = "fp_ollama"
			}
			server := newMock(t, func(e *exchange) {
				switch tokens := len(e.prompt) / bytesPerToken; {
				case tokens >= contextTokens:
					tooLong(e)
				default:
					e.completeWith("stop", fingerprint, tokens)
				}
			})
			wantFindings(t, newCLI(t, longFeature(), server.env()...), 1)
			// The whole and two halves, and a tiny one after a refusal in unknown words.
			if calls := server.calls.Load(); calls < 3 || calls > 4 {
				t.Errorf("%d calls", calls)
			}
		})
	}
}

func TestAQuestionAboutOneFindingShowsLessCodeIfItIsTooLong(t *testing.T) {
	var refused atomic.Int64
	server := newMock(t, func(e *exchange) {
		switch {
		case len(e.prompt) > 50_000:
			refused.Add(1)
			e.refuse(400, `{"error":{"message":"This model's maximum context length is 12500 tokens.","code":400}}`)
		case strings.Contains(e.prompt, "false-positive"):
			_, words := harness.TakeCheckWords(e.prompt)
			fmt.Fprintf(e.out, `{"choices":[{"message":{"content":%q},"finish_reason":"stop"}]}`,
				harness.WithCheckWords(`{"outcome":"open","reasoning":"still there"}`, words))
		default:
			e.complete()
		}
	})
	cli := newCLI(t, longFeature(), server.env()...)
	wantFindings(t, cli, 1)
	for _, args := range [][]string{{"ci", "--all", "--verify"}, {"revalidate", "--all"}} {
		refusedBefore := refused.Load()
		cli.Run(args...).WantExit(0).WantAbsent("too long")
		calls := server.calls.Load()
		if cli.Run(args...).WantExit(0); refused.Load() != refusedBefore+1 || server.calls.Load() != calls {
			t.Errorf("%v: %d refusals, and %d calls in the repeat", args, refused.Load()-refusedBefore, server.calls.Load()-calls)
		}
	}
	cli.Run("report", "--json").WantStdout(`"outcome": "confirmed"`)
	cli.Run("revalidate", "--all", "--json").WantStdout("still there")
}

func TestLookUpsWorkWhereChatCompletionsWouldLoseThem(t *testing.T) {
	const arguments = `"name":"list_files","arguments":"{}"`
	for name, handle := range map[string]func(*exchange){
		"OpenAI wants its Responses API": func(e *exchange) {
			switch {
			case e.URL.Path != "/v1/responses":
				e.refuse(400, `{"error":{"message":"Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. `+
					`To use function tools, use /v1/responses or set reasoning_effort to 'none'.","param":"reasoning_effort"}}`)
			case len(e.body.Input) == 1:
				e.responseWith(`{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"gAAAA"},{"type":"function_call","call_id":"c",` + arguments + `}`)
			case !strings.Contains(string(e.raw), "gAAAA"):
				e.refuse(http.StatusNotFound, `{"error":{"message":"Item with id 'rs_1' not found."}}`)
			default:
				e.response()
			}
		},
		"vLLM's grammar allows no call": func(e *exchange) {
			if len(e.body.Messages) == 1 && len(e.body.Tools) > 0 && e.body.Format == nil {
				fmt.Fprint(e.out, `{"choices":[{"message":{"tool_calls":[{"id":"c","function":{`+arguments+`}}]},"finish_reason":"tool_calls"}]}`)
			} else {
				e.complete()
			}
		},
	} {
		var served atomic.Bool
		server := newMock(t, func(e *exchange) {
			served.Store(len(e.body.Messages) > 1 && strings.Contains(string(e.raw), "README.md"))
			handle(e)
		})
		if changeCLI(t, server.env()...).Run("ci", "--since=HEAD~1", "--fail-on", "high").WantExit(9); !served.Load() {
			t.Errorf("%s: the answer rests on no look-up", name)
		}
	}
}

func TestAReplyThatIsNotStreamedIsRefused(t *testing.T) {
	for _, status := range []int{http.StatusGatewayTimeout, 524, http.StatusBadRequest} {
		server := newMock(t, func(e *exchange) {
			if e.body.Stream {
				e.complete()
			} else {
				e.refuse(status, "")
			}
		})
		if wantFindings(t, newCLI(t, harness.Packages(1), server.env()...), 1); server.calls.Load() != 1 {
			t.Errorf("HTTP %d: %d calls", status, server.calls.Load())
		}
	}
}

func TestAHungEndpointStopsTheRunEarly(t *testing.T) {
	for _, limit := range []string{"CLAWPATCH_GATEWAY_SILENCE_MS=200", "CLAWPATCH_PROVIDER_TIMEOUT_MS=200"} {
		server := newMock(t, func(e *exchange) { <-e.Context().Done() })
		newCLI(t, harness.Packages(24), server.env()...).WithEnv(limit).Run("ci", "--all", "--jobs", "4").WantExit(4).WantStderr("timed out")
		if server.calls.Load() > 6 {
			t.Errorf("%s: %d calls", limit, server.calls.Load())
		}
	}
}

func TestOpenRoutersPaymentErrors(t *testing.T) {
	for _, temporary := range []bool{true, false} {
		server := newMock(t, func(e *exchange) {
			if e.number > 1 {
				e.complete()
				return
			}
			if temporary {
				e.out.Header().Set("Retry-After", "1")
			}
			e.refuse(http.StatusPaymentRequired, `{"error":{"code":402,"message":"","metadata":{"raw":"the real cause"}}}`)
		})
		cli := newCLI(t, harness.Packages(1), "OPENROUTER_API_KEY="+key, "OPENROUTER_BASE_URL="+server.url, "CLAWPATCH_MODEL=a/b")
		if temporary {
			wantFindings(t, cli, 1)
		} else {
			cli.Run("ci", "--all").WantExit(5).WantStderr("the real cause")
		}
	}
}
