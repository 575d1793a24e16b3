package spend

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/provider"
)

// Meter is the [ask.Account] of one worker's attempt at one run.
type Meter struct {
	book      Book
	repo, run string
	budget    Budget
	log       *slog.Logger
	// costUnknown is set once a reply has come with neither a price nor a cost.
	costUnknown atomic.Bool
}

// charge is an estimate, and the day that it was booked on.
type charge struct {
	Amount
	day string
}

// Meter returns a meter that charges a run's calls to its repository.
func (b Book) Meter(repo, run string, budget Budget, log *slog.Logger) *Meter {
	return &Meter{book: b, repo: repo, run: run, budget: budget, log: log}
}

// Charge implements [ask.Account]. A call without a price is estimated at what the repository last paid for a token.
func (m *Meter) Charge(ctx context.Context, estimate ask.Estimate) (settle func(context.Context, provider.Usage), err error) {
	var booked charge
	err = m.book.update(ctx, m.repo, func(account Account) error {
		now := time.Now()
		booked = charge{account.amountOf(estimate), dayOf(now)}
		if err := m.check(account, booked.Amount, now); err != nil {
			return err
		}
		m.add(account, booked)
		return nil
	})
	if err != nil && !errors.Is(err, ask.ErrBudget) {
		err = fmt.Errorf("charge a call to the budget: %w", err)
	}
	return func(ctx context.Context, used provider.Usage) {
		m.settle(ctx, booked, estimate.Bill(used), used.Replies > 0)
	}, err
}

func (m *Meter) check(account Account, call Amount, now time.Time) error {
	var all Amount
	for _, period := range []struct {
		name         string
		limit, spent Amount
	}{
		{"for this month (UTC)", m.budget.Month, account.Month(now)},
		{"for today (UTC)", m.budget.Day, account.Day(now)},
		{"for one run", m.budget.Run, account.Runs[m.run].Amount},
	} {
		if lack := period.limit.lacks(period.spent, call); lack != "" {
			return fmt.Errorf("%w: the repository's budget %s is spent: %s", ask.ErrBudget, period.name, lack)
		}
		all = all.plus(period.limit)
	}
	if all.USD > 0 && all.Tokens == 0 && m.costUnknown.Load() && account.pricePerToken() == 0 {
		return fmt.Errorf("%w: the repository's budget is in dollars, but the cost of this reviewer's calls is not known; set CLAWPATCH_PRICES, or give it a budget in tokens", ask.ErrBudget)
	}
	return nil
}

func (m *Meter) add(account Account, c charge) {
	account.Days[c.day] = account.Days[c.day].plus(c.Amount)
	if m.budget.Run != (Amount{}) {
		account.Runs[m.run] = runTotal{account.Runs[m.run].plus(c.Amount), dayOf(time.Now())}
	}
}

func (m *Meter) settle(ctx context.Context, booked charge, bill ask.Estimate, replied bool) {
	if replied && !bill.Priced {
		m.costUnknown.Store(true)
	}
	err := m.book.update(ctx, m.repo, func(account Account) error {
		actual := account.amountOf(bill)
		m.add(account, charge{Amount{Tokens: actual.Tokens - booked.Tokens, USD: actual.USD - booked.USD}, booked.day})
		return nil
	})
	if err != nil {
		m.log.Warn("a call stays charged at its estimate", "error", err)
	}
}
