// Package limiter shares a limit on calls in flight between repositories.
package limiter

import (
	"context"
	"slices"
	"sync"
)

// Limiter hands each free slot to the waiting repository that holds the fewest,
// and among those to the one that was served longest ago.
type Limiter struct {
	mu      sync.Mutex
	free    int
	shares  map[string]*share
	waiting []*waiter
	grants  int
}

// share is the standing of one repository that holds or wants a slot.
type share struct{ held, wanted, lastGrant int }

type waiter struct {
	*share
	granted chan struct{}
}

// New returns a limiter with that many slots.
func New(slots int) *Limiter { return &Limiter{free: slots, shares: map[string]*share{}} }

// Acquire waits for a slot.
func (l *Limiter) Acquire(ctx context.Context, repo string) (release func(), err error) {
	l.mu.Lock()
	if l.shares[repo] == nil {
		l.shares[repo] = &share{}
	}
	w := &waiter{share: l.shares[repo], granted: make(chan struct{})}
	w.wanted++
	l.waiting = append(l.waiting, w)
	l.grant()
	l.mu.Unlock()

	release = sync.OnceFunc(func() { l.leave(repo, w) })
	select {
	case <-w.granted:
		return release, nil
	case <-ctx.Done():
		release()
		return nil, context.Cause(ctx)
	}
}

func (l *Limiter) leave(repo string, w *waiter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.waiting, w); i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	} else {
		w.held--
		l.free++
	}
	if w.wanted--; w.wanted == 0 {
		delete(l.shares, repo)
	}
	l.grant()
}

func (l *Limiter) grant() {
	for ; l.free > 0 && len(l.waiting) > 0; l.free-- {
		next := 0
		for i, w := range l.waiting {
			if best := l.waiting[next]; w.held < best.held || w.held == best.held && w.lastGrant < best.lastGrant {
				next = i
			}
		}
		w := l.waiting[next]
		l.waiting = slices.Delete(l.waiting, next, next+1)
		l.grants++
		w.held, w.lastGrant = w.held+1, l.grants
		close(w.granted)
	}
}
