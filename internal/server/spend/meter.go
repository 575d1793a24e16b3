package spend

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/provider"
)

// Meter is the [ask.Budget] of one worker's attempt at one run.
type Meter struct {
	book      Book
	repo, run string
	budget    Budget
	log       *slog.Logger

	mu sync.Mutex
	// open holds the charges that are not settled yet.
	open []charge
	// uncosted is set once a call has ended with no cost.
	uncosted bool
	refusal  error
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

// Refusal returns why a call was refused, or nil if none was.
func (m *Meter) Refusal() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.refusal
}

// Reserve implements [ask.Budget].
func (m *Meter) Reserve(ctx context.Context, tokens int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var booked charge
	err := m.book.update(ctx, m.repo, func(account Account) error {
		now := time.Now()
		booked = charge{Amount{Tokens: tokens, USD: float64(tokens) * account.pricePerToken()}, dayOf(now)}
		if err := m.check(account, booked.Amount, now); err != nil {
			return err
		}
		m.add(account, booked)
		return nil
	})
	switch {
	case errors.Is(err, ask.ErrBudget):
		m.refusal = err
	case err != nil:
		return fmt.Errorf("charge a call to the budget: %w", err)
	default:
		m.open = append(m.open, booked)
	}
	return err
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
	if all.USD > 0 && all.Tokens == 0 && m.uncosted && account.pricePerToken() == 0 {
		return fmt.Errorf("%w: the repository's budget is in dollars, but the cost of this reviewer's calls is not known; give it a budget in tokens", ask.ErrBudget)
	}
	return nil
}

func (m *Meter) add(account Account, c charge) {
	account.Days[c.day] = account.Days[c.day].plus(c.Amount)
	if m.budget.Run != (Amount{}) {
		account.Runs[m.run] = runTotal{account.Runs[m.run].plus(c.Amount), dayOf(time.Now())}
	}
}

// Settle implements [ask.Budget]. What the provider did not count stays at its estimate, unless no call got through.
func (m *Meter) Settle(ctx context.Context, estimated int, used provider.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	booked := charge{day: dayOf(time.Now())}
	if i := slices.IndexFunc(m.open, func(c charge) bool { return c.Tokens == estimated }); i >= 0 {
		booked = m.open[i]
		m.open = slices.Delete(m.open, i, i+1)
	}
	actual := Amount{Tokens: max(0, used.InputTokens) + max(0, used.OutputTokens), USD: max(0, used.CostUSD)}
	if used.Attempts > used.TurnedAway {
		if actual.Tokens == 0 {
			actual.Tokens = estimated
		}
		if actual.USD == 0 {
			actual.USD, m.uncosted = booked.USD, true
		}
	}
	correction := charge{Amount{Tokens: actual.Tokens - booked.Tokens, USD: actual.USD - booked.USD}, booked.day}
	if err := m.book.update(ctx, m.repo, func(account Account) error { m.add(account, correction); return nil }); err != nil {
		m.log.Warn("a call stays charged at its estimate", "error", err)
	}
}

// Close refunds the calls that were reserved and never made.
func (m *Meter) Close(ctx context.Context) {
	m.mu.Lock()
	open := slices.Clone(m.open)
	m.mu.Unlock()
	for _, c := range open {
		m.Settle(ctx, c.Tokens, provider.Usage{})
	}
}
