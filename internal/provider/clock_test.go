package provider

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// streaming is an endpoint on synctest's clock. It serves as many calls at once as it has slots, in order of arrival.
type streaming struct {
	scripted
	slots chan struct{}
	// pauses gives the silence before each piece of a reply.
	pauses          func(call int64) []time.Duration
	calls, inFlight atomic.Int64
	lastCrowd       atomic.Int64
}

func (s *streaming) Call(ctx context.Context, request Request) (attempt.Reply, *Error) {
	call := s.calls.Add(1)
	s.lastCrowd.Store(s.inFlight.Add(1))
	defer s.inFlight.Add(-1)
	request.Progress.Sent()
	time.Sleep(time.Millisecond) // The request is on its way.
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return attempt.Reply{}, attempt.TransportFailure(ctx.Err())
	}
	for _, pause := range s.pauses(call) {
		select {
		case <-time.After(pause):
			request.Progress.Heard()
		case <-ctx.Done():
			return attempt.Reply{}, attempt.TransportFailure(ctx.Err())
		}
	}
	return attempt.Reply{Text: []byte("ok")}, nil
}

func newStreaming(t *testing.T, settings config.Provider, slots int, pauses ...time.Duration) (*Client, *streaming) {
	client, _ := newScripted(t, settings, succeed)
	server := &streaming{slots: make(chan struct{}, slots), pauses: func(int64) []time.Duration { return pauses }}
	client.reviewer = server
	return client, server
}

const never = 1000 * time.Hour

func minutes(count int) []time.Duration {
	pauses := make([]time.Duration, count)
	for i := range pauses {
		pauses[i] = time.Minute
	}
	return pauses
}

func TestSilenceIsTheFailureAndNotLength(t *testing.T) {
	for name, test := range map[string]struct {
		timeout time.Duration
		pauses  []time.Duration
		ends    time.Duration
		words   string
	}{
		"a long reply":                {0, minutes(40), 40 * time.Minute, ""},
		"an endless one":              {0, minutes(100), time.Hour, "after 1h0m0s"},
		"a stall":                     {0, []time.Duration{time.Minute, never}, 6 * time.Minute, "5m0s of silence"},
		"the user's timeout":          {150 * time.Second, minutes(40), 150 * time.Second, "after 2m30s"},
		"silence within that timeout": {20 * time.Minute, []time.Duration{15 * time.Minute}, 15 * time.Minute, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := newStreaming(t, config.Provider{Retries: 1, Timeout: test.timeout}, 1, test.pauses...)
			started := time.Now()
			_, err := client.Ask(t.Context(), Request{})
			if test.words != "" {
				wantFailure(t, err, Timeout, test.words)
			}
			if took := time.Since(started).Round(time.Second); took != test.ends || test.words == "" && err != nil {
				t.Errorf("%s: %v after %v", name, err, took)
			}
		})
	}
}

func TestAServerThatTakesOneCallAtATimeAnswersAll(t *testing.T) {
	for _, timeout := range []time.Duration{0, 5 * time.Minute} {
		for _, pauses := range [][]time.Duration{{2 * time.Minute}, minutes(4)} {
			synctest.Test(t, func(t *testing.T) {
				client, server := newStreaming(t, config.Provider{Timeout: timeout}, 1, pauses...)
				if failures := askMany(t, client, 8, 24); failures > 0 || server.calls.Load() != 24 || server.lastCrowd.Load() > 4 {
					t.Errorf("%d failures, %d calls, and %d in flight at the end", failures, server.calls.Load(), server.lastCrowd.Load())
				}
			})
		}
	}
}

func TestModelsOnOneServerWaitInOneQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queues Queues
		_, server := newStreaming(t, config.Provider{}, 1, minutes(8)...)
		var asking sync.WaitGroup
		for _, model := range []string{"small", "large"} {
			client, err := New(Options{Settings: config.Provider{Model: model, Gateway: config.Gateway{BaseURL: "http://unused.invalid"}}, Queues: &queues})
			if err != nil {
				t.Fatal(err)
			}
			client.reviewer = server
			asking.Go(func() {
				if failures := askMany(t, client, 1, 3); failures > 0 {
					t.Errorf("%s: %d failures", model, failures)
				}
			})
		}
		asking.Wait()
	})
}

func TestOneHungCallAmongOthersTimesOutAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := newStreaming(t, config.Provider{}, 8)
		server.pauses = func(call int64) []time.Duration {
			if call <= 4 {
				return []time.Duration{never}
			}
			return []time.Duration{10 * time.Second}
		}
		if failures := askMany(t, client, 8, 400); failures != 4 || server.lastCrowd.Load() < 2 || client.throttle.limit < 8 {
			t.Errorf("%d failures, and a limit of %d", failures, client.throttle.limit)
		}
	})
}

func TestAHungEndpointStopsTheRun(t *testing.T) {
	for workers, want := range map[int]time.Duration{1: 15 * time.Minute, 2: 10 * time.Minute, 8: 5 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := newStreaming(t, config.Provider{Retries: 1}, 8, never)
			started := time.Now()
			if failures := askMany(t, client, workers, 200); failures != 200 || time.Since(started).Round(time.Second) != want {
				t.Errorf("%d workers: %d failures in %v", workers, failures, time.Since(started))
			}
		})
	}
}

func (*streaming) Traits() attempt.Traits { return attempt.Traits{MarksCache: true} }

func TestQuestionsThatShareAPrefixWaitForTheFirstToBeCached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := newStreaming(t, config.Provider{}, 8, time.Second, time.Minute)
		var group sync.WaitGroup
		for _, prompt := range []string{"code, lane 1", "code, lane 2", "code, lane 3", "other code"} {
			group.Go(func() { _, _ = client.Ask(t.Context(), Request{Prompt: prompt, SharedBytes: 4}) })
		}
		for _, want := range []int64{2, 4} {
			if time.Sleep(time.Second * 3 / 4); server.inFlight.Load() != want {
				t.Errorf("%d calls are in flight, want %d", server.inFlight.Load(), want)
			}
		}
		group.Wait()
	})
}
