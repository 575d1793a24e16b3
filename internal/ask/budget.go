package ask

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/clawrun/clawrun/internal/provider"
)

// ErrBudget is wrapped by the error of a call that a budget refused.
var ErrBudget = errors.New("over budget")

// Budget decides whether a call may start. It may be kept in memory or in a store,
// and is safe for concurrent use.
type Budget interface {
	// Reserve takes one call, with an estimate of its tokens.
	Reserve(ctx context.Context, tokens int) error
	// Settle replaces that estimate with what the call used. With no attempts, the call was never made.
	Settle(ctx context.Context, estimated int, used provider.Usage)
}

// ApproxTokens estimates the tokens in a text of this many bytes.
func ApproxTokens(bytes int) int { return (bytes + 3) / 4 }

// RunBudget bounds what one run may ask. A call starts only if it fits, and after the first
// that does not, none starts: a cheap, safe feature never overtakes a risky one.
type RunBudget struct {
	// Zero means no limit.
	MaxCalls, MaxTokens int

	mu            sync.Mutex
	calls, tokens int
	spent         error
}

// IsLimited reports whether the budget can run out.
func (b *RunBudget) IsLimited() bool { return b.MaxCalls > 0 || b.MaxTokens > 0 }

// Reserve implements [Budget].
func (b *RunBudget) Reserve(_ context.Context, tokens int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.spent != nil:
	case b.MaxCalls > 0 && b.calls >= b.MaxCalls:
		b.spent = fmt.Errorf("%w: --max-calls %d is spent", ErrBudget, b.MaxCalls)
	case b.MaxTokens > 0 && b.tokens+tokens > b.MaxTokens:
		b.spent = fmt.Errorf("%w: the next call needs about %d tokens, and %d of --max-tokens %d are left",
			ErrBudget, tokens, max(0, b.MaxTokens-b.tokens), b.MaxTokens)
	default:
		b.calls, b.tokens = b.calls+1, b.tokens+tokens
	}
	return b.spent
}

// Settle implements [Budget]. The estimate stands if the provider counted no tokens.
func (b *RunBudget) Settle(_ context.Context, estimated int, used provider.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if counted := used.InputTokens + used.OutputTokens; counted > 0 {
		b.tokens += counted - estimated
	} else if used.Attempts == 0 {
		b.calls, b.tokens = b.calls-1, b.tokens-estimated
	}
}

// Exhausted says why no more calls may start, or returns nil.
func (b *RunBudget) Exhausted() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}
