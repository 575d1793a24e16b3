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
	meter   *spend.Meter
	journal *journal
}

// withAccount returns the context for the attempt's review.
func (a *attempt) withAccount(ctx context.Context, budget spend.Budget) context.Context {
	return ask.WithAccount(ctx, account{a.Spend.Meter(a.run.Repo, a.run.ID, budget, a.log), a.journal})
}

// Charge implements [ask.Account].
func (a account) Charge(ctx context.Context, estimate ask.Estimate) (func(context.Context, provider.Usage), error) {
	settle, err := a.meter.Charge(ctx, estimate)
	if err != nil {
		return nil, err
	}
	expected := state.Usage{Calls: 1, InputTokens: estimate.Tokens, CostUSD: estimate.USD}
	a.journal.count(expected)
	return func(ctx context.Context, used provider.Usage) {
		a.journal.count(minus(ask.UsageOf(used), expected))
		settle(ctx, used)
	}, nil
}
