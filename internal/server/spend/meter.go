package spend

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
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
	// metRenewable is set once a call was refused that will fit when a budget renews.
	metRenewable atomic.Bool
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

// Holds implements [ask.Account].
func (m *Meter) Holds() *ask.Holds {
	holds, _ := m.book.holds.LoadOrStore(m.repo, ask.NewHolds())
	return holds.(*ask.Holds)
}

// WaitsForRenewal reports whether a call was refused that will fit once a day's or a month's budget renews.
func (m *Meter) WaitsForRenewal() bool { return m.metRenewable.Load() }

// Charge implements [ask.Account]. A call without a price is estimated at what the repository last paid for a token.
func (m *Meter) Charge(ctx context.Context, payment ask.Payment) (ask.Settle, error) {
	var booked charge
	var refusal error
	var renews bool
	err := m.book.update(ctx, m.repo, func(account *Account) error {
		now := time.Now()
		booked = charge{account.amountOf(payment.Call), dayOf(now)}
		renews, refusal = m.check(account, payment, now)
		if refusal == nil {
			m.add(account, booked)
		} else if renews {
			account.Refused = booked.Amount
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("charge a call to the budget: %w", err)
	}
	if renews {
		m.metRenewable.Store(true)
	}
	return func(ctx context.Context, used provider.Usage) {
		m.settle(ctx, booked, payment.Call.Bill(used), used.Replies > 0)
	}, refusal
}

func (m *Meter) runLimit() Amount {
	return Amount{Tokens: cmp.Or(m.budget.Run.Tokens, m.budget.DefaultRunTokens), USD: m.budget.Run.USD}
}

// check returns why a payment is refused. renews says that its call alone does not fit now, and will later.
func (m *Meter) check(account *Account, payment ask.Payment, now time.Time) (renews bool, _ error) {
	needs := account.amountOf(payment.Call).plus(account.amountOf(payment.Own...))
	if spent := account.Runs[m.run].Amount; !m.runLimit().holds(spent, needs) {
		return false, fmt.Errorf("%w: the repository's budget for one run is spent: %s; review again to go on, or raise budget.run",
			ask.ErrBudget, m.runLimit().lack(spent, needs))
	}
	periods := account.periods(m.budget, now)
	for _, p := range periods {
		if p.limit.holds(p.spent, needs) {
			continue
		}
		if !m.budget.Day.holds(Amount{}, needs) || !m.budget.Month.holds(Amount{}, needs) {
			return false, fmt.Errorf("%w: the repository's budget for %s (UTC) is too small: %s", ask.ErrBudget, p.name, p.limit.lack(p.spent, needs))
		}
		return len(payment.Own) == 0, fmt.Errorf("%w: the repository's budget for %s is spent until %s UTC: %s",
			ask.ErrBudget, p.name, p.renews.Format("2 Jan, 15:04"), p.limit.lack(p.spent, needs))
	}
	needs = needs.plus(account.amountOf(payment.Others...))
	if slices.ContainsFunc(periods, func(p period) bool { return !p.limit.holds(p.spent, needs) }) {
		return false, ask.ErrHeld
	}
	if all := m.budget.Run.plus(m.budget.Day).plus(m.budget.Month); all.USD > 0 && all.Tokens == 0 && m.costUnknown.Load() && account.pricePerToken() == 0 {
		return false, fmt.Errorf("%w: the repository's budget is in dollars, but the cost of this reviewer's calls is not known; set CLAWPATCH_PRICES, or give it a budget in tokens", ask.ErrBudget)
	}
	return false, nil
}

func (m *Meter) add(account *Account, c charge) {
	account.Days[c.day] = account.Days[c.day].plus(c.Amount)
	if m.runLimit() != (Amount{}) {
		account.Runs[m.run] = runTotal{account.Runs[m.run].plus(c.Amount), dayOf(time.Now())}
	}
}

func (m *Meter) settle(ctx context.Context, booked charge, bill ask.Estimate, replied bool) {
	if replied && !bill.Priced {
		m.costUnknown.Store(true)
	}
	err := m.book.update(ctx, m.repo, func(account *Account) error {
		actual := account.amountOf(bill)
		m.add(account, charge{Amount{Tokens: actual.Tokens - booked.Tokens, USD: actual.USD - booked.USD}, booked.day})
		return nil
	})
	if err != nil {
		m.log.Warn("a call stays charged at its estimate", "error", err)
	}
}
