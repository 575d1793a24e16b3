package workflow

import (
	"errors"
	"fmt"
	"sync"
)

var errBudget = errors.New("over budget")

// budget bounds what a run may ask. A call starts only if it fits, and after the first
// that does not, none starts: a cheap, safe feature never overtakes a risky one.
type budget struct {
	maxCalls, maxTokens int

	mu            sync.Mutex
	calls, tokens int
	spent         error
}

// approxTokens estimates the tokens in a text of this many bytes.
func approxTokens(bytes int) int { return (bytes + 3) / 4 }

func (b *budget) isLimited() bool { return b.maxCalls > 0 || b.maxTokens > 0 }

// reserve takes one call with an estimate of its tokens.
func (b *budget) reserve(tokens int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.spent != nil:
	case b.maxCalls > 0 && b.calls >= b.maxCalls:
		b.spent = fmt.Errorf("%w: --max-calls %d is spent", errBudget, b.maxCalls)
	case b.maxTokens > 0 && b.tokens+tokens > b.maxTokens:
		b.spent = fmt.Errorf("%w: the next call needs about %d tokens, and %d of --max-tokens %d are left",
			errBudget, tokens, max(0, b.maxTokens-b.tokens), b.maxTokens)
	default:
		b.calls, b.tokens = b.calls+1, b.tokens+tokens
	}
	return b.spent
}

// settle replaces an estimate with what the provider counted, if it counted.
func (b *budget) settle(estimated, counted int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if counted > 0 {
		b.tokens += counted - estimated
	}
}

// exhausted says why no more calls may start, or returns nil.
func (b *budget) exhausted() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}
