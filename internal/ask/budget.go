package ask

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/text"
)

// ErrBudget is wrapped by the error of a call that a budget refused.
var ErrBudget = errors.New("over budget")

// ApproxTokens estimates the tokens in a text of this many bytes.
func ApproxTokens(bytes int) int { return (bytes + 3) / 4 }

// Estimate is what a call's input is expected to cost. Its reply cannot be foreseen.
type Estimate struct {
	Tokens int
	// USD is known only if Priced, which says that the operator gave the model a price. That may be zero.
	USD    float64
	Priced bool
}

// EstimateFor prices a call to client with this many tokens of input.
func EstimateFor(client *provider.Client, tokens int) Estimate {
	usd, priced := client.InputCost(tokens)
	return Estimate{Tokens: tokens, USD: usd, Priced: priced}
}

// Bill returns what a call cost. Where the provider did not say, the estimate stands.
func (e Estimate) Bill(used provider.Usage) Estimate {
	counted := Estimate{Tokens: max(0, used.InputTokens) + max(0, used.OutputTokens), USD: max(0, used.CostUSD)}
	switch {
	case counted.Tokens == 0 && counted.USD == 0 && used.Attempts <= used.TurnedAway:
		return Estimate{Priced: true}
	case counted.Tokens == 0:
		if counted.Tokens = e.Tokens; counted.USD == 0 {
			counted.USD = e.USD
		}
	}
	counted.Priced = e.Priced || counted.USD > 0
	return counted
}

// Account pays for calls from outside a run, such as from a repository's budget on a server.
type Account interface {
	// Charge books a call that is about to start, or refuses it with ErrBudget. settle corrects the
	// charge once the call has ended, so that one which a kill cuts off stays charged.
	Charge(ctx context.Context, estimate Estimate) (settle func(context.Context, provider.Usage), err error)
}

type accountKey struct{}

// WithAccount returns a context under which every call is charged to account, whichever step makes it.
func WithAccount(ctx context.Context, account Account) context.Context {
	return context.WithValue(ctx, accountKey{}, account)
}

func charge(ctx context.Context, estimate Estimate) (settle func(context.Context, provider.Usage), err error) {
	if account, found := ctx.Value(accountKey{}).(Account); found {
		return account.Charge(ctx, estimate)
	}
	return func(context.Context, provider.Usage) {}, nil
}

// RunBudget bounds what one run may ask, and is safe for concurrent use.
//
// A call is checked twice. Its reservation keeps the order: after the first that does not fit, none
// is taken, so a cheap, safe feature never overtakes a risky one. Its start is checked again, since
// the replies to earlier calls may have used up what was reserved for it.
type RunBudget struct {
	// Zero means no limit. MaxCost is in US dollars.
	MaxCalls, MaxTokens int
	MaxCost             float64

	mu sync.Mutex
	// Both hold the bills of the calls that ended, and the estimates of those that were reserved, or started.
	reserved, started total
	// reported sums the calls whose provider named a cost. It prices those that have none.
	reported total
	// costUnknown is set once a reply has come with neither a price nor a cost.
	costUnknown bool
	// spent refuses reservations, and stopped refuses starts.
	spent, stopped error
}

// total is a sum of calls. unpriced counts those of its tokens that usd leaves out.
type total struct {
	calls, tokens, unpriced int
	usd                     float64
}

func (t *total) add(calls int, e Estimate) {
	t.calls, t.tokens, t.usd = t.calls+calls, t.tokens+calls*e.Tokens, t.usd+float64(calls)*e.USD
	if !e.Priced {
		t.unpriced += calls * e.Tokens
	}
}

// IsLimited reports whether the budget can run out.
func (b *RunBudget) IsLimited() bool { return b.MaxCalls > 0 || b.MaxTokens > 0 || b.MaxCost > 0 }

// Exhausted says why no more calls may be reserved, or returns nil.
func (b *RunBudget) Exhausted() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}

// reserve must be followed by start or by release.
func (b *RunBudget) reserve(call Estimate) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.spent == nil {
		b.spent = b.take(&b.reserved, call)
	}
	return b.spent
}

func (b *RunBudget) release(call Estimate) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reserved.add(-1, call)
}

// start must be followed by settle, unless it fails.
func (b *RunBudget) start(call Estimate) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped == nil {
		b.stopped = b.take(&b.started, call)
	}
	if b.stopped != nil {
		b.spent = b.stopped
		b.reserved.add(-1, call)
	}
	return b.stopped
}

// stop refuses every further call, because the account has refused one.
func (b *RunBudget) stop(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent, b.stopped = cause, cause
}

// settle replaces an estimate with the bill. With no attempts, the call was never made.
func (b *RunBudget) settle(call Estimate, used provider.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	bill := call.Bill(used)
	for _, t := range []*total{&b.reserved, &b.started} {
		t.add(-1, call)
		t.add(min(1, used.Attempts), bill)
	}
	if !call.Priced && bill.USD > 0 {
		b.reported.add(1, bill)
	}
	b.costUnknown = b.costUnknown || !bill.Priced && used.Replies > 0
}

func (b *RunBudget) take(sum *total, call Estimate) error {
	after := *sum
	after.add(1, call)
	before, needs := b.cost(*sum), b.cost(after)-b.cost(*sum)
	const roundingError = 1e-9
	switch {
	case b.MaxCalls > 0 && after.calls > b.MaxCalls:
		return fmt.Errorf("%w: --max-calls %d is spent", ErrBudget, b.MaxCalls)
	case b.MaxTokens > 0 && after.tokens > b.MaxTokens:
		return fmt.Errorf("%w: the next call needs about %d tokens, and %d of --max-tokens %d are left",
			ErrBudget, call.Tokens, max(0, b.MaxTokens-sum.tokens), b.MaxTokens)
	case b.MaxCost > 0 && b.costUnknown && b.reported.calls == 0:
		return fmt.Errorf("%w: --max-cost cannot be kept, since the reviewer does not report its cost; set CLAWPATCH_PRICES, or use --max-tokens", ErrBudget)
	case b.MaxCost > 0 && before+needs > b.MaxCost+roundingError:
		return fmt.Errorf("%w: the next call needs about %s, and %s of --max-cost %s is left",
			ErrBudget, text.Dollars(needs), text.Dollars(max(0, b.MaxCost-before)), text.Dollars(b.MaxCost))
	}
	*sum = after
	return nil
}

func (b *RunBudget) cost(t total) float64 {
	return t.usd + float64(t.unpriced)*b.reported.usd/float64(max(1, b.reported.tokens))
}
