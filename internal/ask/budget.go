package ask

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/text"
)

// ErrBudget is wrapped by the error of a call that a budget refused.
var ErrBudget = errors.New("over budget")

// RoundTokens is the most that one review of a change takes, unless it is given another limit.
const RoundTokens = 3_000_000

// ApproxTokens estimates the tokens in a text of this many bytes.
func ApproxTokens(bytes int) int { return (bytes + 3) / 4 }

// Estimate is what a call is expected to cost. That of a call which starts counts only its input.
type Estimate struct {
	Tokens int
	// USD is known only if Priced, which says that the operator gave the model a price. That may be zero.
	USD    float64
	Priced bool
}

func estimateOf(client *provider.Client, expected provider.Usage) Estimate {
	usd, priced := client.Cost(expected)
	return Estimate{Tokens: expected.InputTokens + expected.OutputTokens, USD: usd, Priced: priced}
}

// Bill returns what a call cost. Where the provider did not say, the estimate stands.
func (e Estimate) Bill(used provider.Usage) Estimate {
	counted := Estimate{Tokens: max(0, used.InputTokens) + max(0, used.OutputTokens), USD: max(0, used.CostUSD)}
	switch {
	case counted.Tokens == 0 && counted.USD == 0 && used.Attempts <= used.TurnedAway:
		return Estimate{Priced: true}
	case counted.Tokens == 0:
		counted.Tokens = e.Tokens
		if counted.USD == 0 {
			counted.USD = e.USD
		}
	}
	counted.Priced = e.Priced || counted.USD > 0
	return counted
}

// RunBudget bounds what one run may ask, and is safe for concurrent use. After the first question
// that does not fit, none starts, so a cheap, safe one never overtakes a risky one.
type RunBudget struct {
	// Zero means no limit. MaxCost is in US dollars.
	MaxCalls, MaxTokens int
	MaxCost             float64

	mu sync.Mutex
	// booked holds the bills of the calls that ended, and the estimates of those in flight.
	booked total
	// reported sums the calls whose provider named a cost. It prices those that have none.
	reported total
	// costUnknown is set once a reply has come with neither a price nor a cost.
	costUnknown bool
	spent       error
	holds       *Holds
}

// ownHolds returns the holds of all the askers that spend this budget.
func (b *RunBudget) ownHolds() *Holds {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.holds == nil {
		b.holds = NewHolds()
	}
	return b.holds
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

// Exhausted says why no more questions may start, or returns nil.
func (b *RunBudget) Exhausted() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}

// stop lets no further question start. The first cause stands.
func (b *RunBudget) stop(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent = cmp.Or(b.spent, cause)
}

// book must be followed by settle.
func (b *RunBudget) book(call Estimate) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.booked.add(1, call)
}

// settle replaces an estimate with the bill. With no attempts, the call was never made.
func (b *RunBudget) settle(call Estimate, used provider.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	bill := call.Bill(used)
	b.booked.add(-1, call)
	b.booked.add(min(1, used.Attempts), bill)
	if !call.Priced && bill.USD > 0 {
		b.reported.add(1, bill)
	}
	b.costUnknown = b.costUnknown || !bill.Priced && used.Replies > 0
}

// check refuses a call that does not fit beside those which the run holds.
func (b *RunBudget) check(payment Payment) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	after := b.booked
	after.add(1, payment.Call)
	for _, held := range payment.Own {
		after.add(1, held)
	}
	const roundingError, remedy = 1e-9, "run it again to go on, or raise the limit"
	switch spent := b.cost(b.booked); {
	case b.MaxCalls > 0 && after.calls > b.MaxCalls:
		return fmt.Errorf("%w: --max-calls %d is spent", ErrBudget, b.MaxCalls)
	case b.MaxTokens > 0 && after.tokens > b.MaxTokens:
		return fmt.Errorf("%w: the next call needs about %d tokens, and %d of --max-tokens %d are left; %s",
			ErrBudget, payment.Call.Tokens, max(0, b.MaxTokens-b.booked.tokens), b.MaxTokens, remedy)
	case b.MaxCost > 0 && b.costUnknown && b.reported.calls == 0:
		return fmt.Errorf("%w: --max-cost cannot be kept, since the reviewer does not report its cost; set CLAWPATCH_PRICES, or use --max-tokens", ErrBudget)
	case b.MaxCost > 0 && b.cost(after) > b.MaxCost+roundingError:
		return fmt.Errorf("%w: the next call needs about %s, and %s of --max-cost %s is left; %s",
			ErrBudget, text.Dollars(b.cost(after)-spent), text.Dollars(max(0, b.MaxCost-spent)), text.Dollars(b.MaxCost), remedy)
	}
	return nil
}

func (b *RunBudget) cost(t total) float64 {
	return t.usd + float64(t.unpriced)*b.reported.usd/float64(max(1, b.reported.tokens))
}
