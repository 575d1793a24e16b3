package provider

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/test/harness"
)

// newChain returns a client with a fallback for each outcome after the first.
func newChain(t *testing.T, outcomes ...func(int) *Error) (*Client, []*scripted) {
	client, first := newScripted(t, config.Provider{Retries: 1, Fallback: []string{"gateway:b", "gateway:c"}[:len(outcomes)-1]}, outcomes[0])
	reviewers := []*scripted{first}
	for next := client.fallback; next != nil; next = next.fallback {
		reviewer := &scripted{outcome: outcomes[len(reviewers)], begun: time.Now()}
		next.reviewer, reviewers = reviewer, append(reviewers, reviewer)
	}
	return client, reviewers
}

func TestOnlyAnOutageOrASpentQuotaLeadsToAFallback(t *testing.T) {
	for status, firstCalls := range map[int]int{503: 4, 429: 7, 402: 1, 401: 0, 404: 0, 413: 0} {
		synctest.Test(t, func(t *testing.T) {
			client, reviewers := newChain(t, always(status), always(401), succeed)
			usage, err := client.Ask(t.Context(), Request{})
			if firstCalls == 0 {
				if err == nil || usage.Attempts != 1 {
					t.Errorf("HTTP %d: %+v, %v", status, usage, err)
				}
				return
			}
			if err != nil || !usage.Origin.Fallback || usage.Attempts != firstCalls+2 || usage.TurnedAway != firstCalls+1 {
				t.Errorf("HTTP %d: %+v, %v", status, usage, err)
			}
			if askMany(t, client, 4, 20) > 0 || len(reviewers[0].starts) != firstCalls || len(reviewers[1].starts) != 1 {
				t.Errorf("HTTP %d: the run went back to a reviewer that is down", status)
			}
		})
	}
}

func TestAHungReviewerLeadsToAFallback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := newChain(t, succeed, succeed)
		client.reviewer = &streaming{slots: make(chan struct{})}
		started := time.Now()
		if failures := askMany(t, client, 4, 20); failures > 0 || time.Since(started) > 6*time.Minute {
			t.Errorf("%d failures after %v", failures, time.Since(started))
		}
	})
}

func TestWhenFallbacksFailToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := newChain(t, always(402), always(401))
		for range 2 {
			_, err := client.Ask(t.Context(), Request{})
			if failed := wantFailure(t, err, Quota, "HTTP 402", "HTTP 401"); !failed.StopsRun() || strings.Count(err.Error(), "fallback") != 1 {
				t.Error(err)
			}
		}
		client, _ = newChain(t, always(402), always(413))
		_, err := client.Ask(t.Context(), Request{Prompt: longPrompt})
		if failed := wantFailure(t, err, Overflow); failed.StopsRun() {
			t.Error("a prompt that is too long for the fallback is not split")
		}
		client, reviewers := newChain(t, always(402), succeed)
		_, err = client.Ask(t.Context(), Request{Edit: true, Dir: "/"})
		if wantFailure(t, err, Quota); len(reviewers[1].starts) > 0 {
			t.Error("an edit went to the fallback")
		}
	})
}

func TestAConversationMovesToAnotherVendor(t *testing.T) {
	var claudeCalls int
	options := asAnthropic(serve(t, func(w http.ResponseWriter, r *http.Request, _ string) {
		if claudeCalls++; claudeCalls > 1 || r.Header.Get("X-Team") == "" {
			http.Error(w, spendCap, http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, interleaved)
	}))
	var bodies []string
	options.Settings.Gateway = serve(t, func(w http.ResponseWriter, r *http.Request, body string) {
		if sent := fmt.Sprint(r.Header, body); strings.Contains(sent, testKey) || strings.Contains(sent, "X-Team") ||
			strings.Contains(sent, "sig1") || strings.Contains(sent, "toolu_") || r.Header.Get("Authorization") != "Bearer the-other-key" {
			t.Errorf("the fallback was sent %s", sent)
		}
		bodies = append(bodies, body)
		fmt.Fprint(w, []string{callsTools, completed}[len(bodies)-1])
	}).Settings.Gateway
	options.Settings.Gateway.Key, options.Settings.Gateway.Headers = "the-other-key", "X-Team: ops"
	alone, err := New(options)
	harness.Must(t, err)

	options.Settings.Fallback, options.Settings.Prices = []string{"gateway:qwen3:8b"}, []string{"m=5/5"}
	_, err = New(options)
	wantFailure(t, err, Unavailable, "no price for the fallback qwen3:8b")
	options.Settings.Prices = append(options.Settings.Prices, "qwen3:8b=1e6/0")
	client, err := New(options)
	harness.Must(t, err)

	request := withTools()
	request.AcceptTurn = keepIn(t, &request)
	var usage Usage
	for _, want := range []string{"anthropic:m", "gateway:qwen3:8b", "gateway:qwen3:8b"} {
		if usage, err = client.Ask(t.Context(), request); err != nil || usage.Origin.String() != want || usage.Origin.Dropped != nil {
			t.Fatalf("got %+v, %v", usage, err)
		}
	}
	wantIn(t, bodies[0], `"tools"`, `and got:\nfound it`)
	wantIn(t, bodies[1], strings.Split(bodies[0], `}],"`)[0], `"reasoning_content":"hm"`)
	if usage.CostUSD != 11 || client.Identity() != alone.Identity() {
		t.Errorf("the cost is %v, or the fallback changed the identity", usage.CostUSD)
	}
}

func TestAFallbackWithoutItsKeyFailsAtOnce(t *testing.T) {
	options := respond(t, 200, completed)
	options.Settings.Fallback = []string{"anthropic:claude-x"}
	_, err := New(options)
	wantFailure(t, err, Unavailable, "CLAWPATCH_FALLBACK", "ANTHROPIC_API_KEY")
}
