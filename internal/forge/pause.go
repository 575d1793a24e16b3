package forge

import (
	"errors"
	"sync"
	"time"
)

// Pause remembers a rate limit that was too long to wait out, so that nothing is sent until it ends.
// Publishers that share a token may share one. The zero value is ready, and is safe for concurrent use.
type Pause struct {
	mu    sync.Mutex
	limit RateLimitError
	until time.Time
}

// check returns what is left of the limit, or nil.
func (p *Pause) check() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	left := p.limit
	if left.Wait = time.Until(p.until); left.Wait <= 0 {
		return nil
	}
	return &left
}

func (p *Pause) note(err error) {
	if limit, ok := errors.AsType[*RateLimitError](err); ok {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.limit, p.until = *limit, time.Now().Add(limit.Wait)
	}
}
