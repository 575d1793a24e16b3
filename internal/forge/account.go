package forge

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Account is what all the publishers with one token share: its rate limit, the pace of its writes and its login.
// It is safe for concurrent use.
type Account struct {
	// lastWrite is taken out for as long as a write is under way.
	lastWrite chan time.Time

	mu    sync.Mutex
	login string
	limit RateLimitError
	until time.Time
}

// NewAccount returns an account that has sent nothing.
func NewAccount() *Account {
	a := &Account{lastWrite: make(chan time.Time, 1)}
	a.lastWrite <- time.Time{}
	return a
}

// Write sends one write at a time, no sooner than gap after the last, and none during a rate limit.
func (a *Account) Write(ctx context.Context, gap time.Duration, now func() time.Time, sleep SleepFunc, send func() error) error {
	var last time.Time
	select {
	case last = <-a.lastWrite:
		defer func() { a.lastWrite <- last }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if wait := last.Add(gap).Sub(now()); wait > 0 {
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
	err := a.checkLimit()
	if err == nil {
		err = send()
		last = now()
	}
	return err
}

// checkLimit returns what is left of the limit, or nil.
func (a *Account) checkLimit() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	left := a.limit
	left.Wait, left.WaitKnown = time.Until(a.until), true
	if left.Wait <= 0 {
		return nil
	}
	return &left
}

// noteLimit keeps everyone from sending for a time, if err is a rate limit.
func (a *Account) noteLimit(err error, wait time.Duration) {
	if limit, ok := errors.AsType[*RateLimitError](err); ok {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.limit, a.until = *limit, time.Now().Add(wait)
	}
}

// knownLogin returns the login, which it first sets unless that is empty.
func (a *Account) knownLogin(learned string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if learned != "" {
		a.login = learned
	}
	return a.login
}
