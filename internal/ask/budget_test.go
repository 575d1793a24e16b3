package ask

import (
	"errors"
	"testing"

	"github.com/clawrun/clawrun/internal/provider"
)

type plannedCall struct {
	estimate Estimate
	used     provider.Usage
}

func counted(estimated, tokens int) plannedCall {
	return plannedCall{Estimate{Tokens: estimated}, provider.Usage{Attempts: 1, Replies: 1, InputTokens: tokens}}
}

// reported has no price, and its provider names the cost.
func reported(usd float64) plannedCall {
	return plannedCall{Estimate{Tokens: 100}, provider.Usage{Attempts: 1, Replies: 1, InputTokens: 100, CostUSD: usd}}
}

func priced(estimated, usd float64) plannedCall {
	return plannedCall{Estimate{Tokens: 100, USD: estimated, Priced: true}, reported(usd).used}
}

func TestRunBudget(t *testing.T) {
	turnedAway := plannedCall{Estimate{Tokens: 90, USD: 0.9, Priced: true}, provider.Usage{Attempts: 3, TurnedAway: 3}}
	failed := plannedCall{Estimate{Tokens: 100}, provider.Usage{Attempts: 1}}
	for name, test := range map[string]struct {
		budget  *RunBudget
		calls   []plannedCall
		allowed int
	}{
		"no limit":                         {&RunBudget{}, []plannedCall{counted(1e6, 0), counted(1e6, 0)}, 2},
		"calls":                            {&RunBudget{MaxCalls: 1}, []plannedCall{counted(1, 0), counted(1, 0)}, 1},
		"the count replaces the estimate":  {&RunBudget{MaxTokens: 100}, []plannedCall{counted(60, 10), counted(60, 95), counted(1, 0)}, 2},
		"a call never made is given back":  {&RunBudget{MaxCalls: 1, MaxTokens: 100}, []plannedCall{{estimate: Estimate{Tokens: 90}}, counted(90, 0), counted(1, 0)}, 2},
		"a call turned away is free":       {&RunBudget{MaxCost: 1}, []plannedCall{turnedAway, turnedAway, turnedAway}, 3},
		"prices, up to the very limit":     {&RunBudget{MaxCost: 0.3}, []plannedCall{priced(0.1, 0.1), priced(0.1, 0.1), priced(0.1, 0.1), priced(0.1, 0.1)}, 3},
		"a reported cost prices the next":  {&RunBudget{MaxCost: 1}, []plannedCall{reported(0.4), reported(0.4), reported(0.4)}, 2},
		"an unknown cost ends the run":     {&RunBudget{MaxCost: 1}, []plannedCall{reported(0), reported(0)}, 1},
		"a price of zero is known":         {&RunBudget{MaxCost: 1}, []plannedCall{priced(0, 0), priced(0, 0)}, 2},
		"a failure says nothing of a cost": {&RunBudget{MaxCost: 1}, []plannedCall{failed, reported(0.1)}, 2},
	} {
		allowed := 0
		for _, next := range test.calls {
			if err := test.budget.check(Payment{Call: next.estimate}); err == nil {
				allowed++
				test.budget.book(next.estimate)
				test.budget.settle(next.estimate, next.used)
			} else if !errors.Is(err, ErrBudget) {
				t.Errorf("%s: %v", name, err)
			}
		}
		if allowed != test.allowed {
			t.Errorf("%s: %d calls were allowed, want %d", name, allowed, test.allowed)
		}
	}
}
