package runner

import (
	"context"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/server/spend"
	"github.com/clawrun/clawrun/state"
)

// account charges an attempt's calls to its repository, and counts them in its run from their start.
// So both keep a call that a kill cuts off.
type account struct {
	*spend.Meter
	journal *journal
}

// newMeter holds the review of a change to the default limit of a round over all its attempts.
func (a *attempt) newMeter(budget spend.Budget) *spend.Meter {
	if a.run.Base != "" {
		budget.DefaultRunTokens = ask.RoundTokens
	}
	return a.Spend.Meter(a.run.Repo, a.run.ID, budget, a.log)
}

// Charge implements [ask.Account].
func (a account) Charge(ctx context.Context, payment ask.Payment) (ask.Settle, error) {
	settle, err := a.Meter.Charge(ctx, payment)
	if err != nil {
		return nil, err
	}
	expected := state.Usage{Calls: 1, InputTokens: payment.Call.Tokens, CostUSD: payment.Call.USD}
	a.journal.count(expected)
	return func(ctx context.Context, used provider.Usage) {
		a.journal.count(minus(ask.UsageOf(used), expected))
		settle(ctx, used)
	}, nil
}
