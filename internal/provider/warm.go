package provider

import (
	"context"
	"sync"

	"github.com/clawrun/clawrun/internal/text"
)

// warmer lets the first question with a prefix go ahead of the others. A prefix is in the cache
// only once a reply to it has begun, and calls that start together would each pay to write it.
type warmer struct {
	mu sync.Mutex
	// cached holds, by a prefix's digest, a channel that is closed when the others may go.
	cached map[string]chan struct{}
}

// wait returns when a question may start. The caller calls begun once its reply begins, or it gives up.
func (w *warmer) wait(ctx context.Context, prefix string) (begun func()) {
	digest := text.DigestOf(prefix)
	w.mu.Lock()
	cached, found := w.cached[digest]
	if !found {
		cached = make(chan struct{})
		if w.cached == nil {
			w.cached = map[string]chan struct{}{}
		}
		w.cached[digest] = cached
	}
	w.mu.Unlock()
	if !found {
		return sync.OnceFunc(func() { close(cached) })
	}
	select {
	case <-cached:
	case <-ctx.Done():
	}
	return func() {}
}

// progress passes the signs of an attempt on to its watch, and to those who wait for its prefix.
type progress struct {
	*watch
	begun func()
}

func (p progress) Heard() {
	p.watch.Heard()
	p.begun()
}
