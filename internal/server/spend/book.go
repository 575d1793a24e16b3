package spend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/state"
)

const (
	// KeptDays is how far back spend is known.
	KeptDays = 92
	// runKeptDays is how long after its last call a run's own total is kept.
	runKeptDays = 7
)

// Book is the spend of all repositories.
type Book struct {
	shelf state.Shelf
	// holds has the *ask.Holds of each repository, which all the runs of this process share.
	holds *sync.Map
}

// NewBook returns the book in the server's own store.
func NewBook(store *state.Store) Book { return Book{store.Shelf("spend"), &sync.Map{}} }

// Account is what one repository has spent.
type Account struct {
	// Days is keyed by the date in UTC, as 2006-01-02.
	Days map[string]Amount `json:"days"`
	// Runs holds only runs that have a limit of their own.
	Runs map[string]runTotal `json:"runs,omitempty"`
	// Refused is the last call that had to wait for a budget to renew. One with no room for it counts as spent.
	Refused Amount `json:"refused,omitzero"`
}

type runTotal struct {
	Amount
	LastDay string `json:"lastDay"`
}

func dayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Day returns the spend on the day of t.
func (a Account) Day(t time.Time) Amount { return a.Days[dayOf(t)] }

// Month returns the spend in the month of t.
func (a Account) Month(t time.Time) (total Amount) {
	month := t.UTC().Format("2006-01-")
	for day, amount := range a.Days {
		if strings.HasPrefix(day, month) {
			total = total.plus(amount)
		}
	}
	return total
}

// period is a budget that renews.
type period struct {
	name         string
	limit, spent Amount
	renews       time.Time
}

// periods lists the longer first.
func (a Account) periods(budget Budget, now time.Time) []period {
	year, month, day := now.UTC().Date()
	return []period{
		{"this month", budget.Month, a.Month(now), time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)},
		{"today", budget.Day, a.Day(now), time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC)},
	}
}

// SpentUntil returns when a budget that is spent renews, and else the zero time.
func (a Account) SpentUntil(budget Budget, now time.Time) time.Time {
	for _, p := range a.periods(budget, now) {
		if p.spent != (Amount{}) && !p.limit.holds(p.spent, a.Refused) {
			return p.renews
		}
	}
	return time.Time{}
}

func (a Account) amountOf(calls ...ask.Estimate) (sum Amount) {
	for _, call := range calls {
		if !call.Priced {
			call.USD = float64(call.Tokens) * a.pricePerToken()
		}
		sum = sum.plus(Amount{Tokens: call.Tokens, USD: call.USD})
	}
	return sum
}

// pricePerToken is that of the latest day with a cost, or zero if there is none.
func (a Account) pricePerToken() float64 {
	for _, day := range slices.Backward(slices.Sorted(maps.Keys(a.Days))) {
		if amount := a.Days[day]; amount.USD > 0 && amount.Tokens > 0 {
			return amount.USD / float64(amount.Tokens)
		}
	}
	return 0
}

// Account returns a repository's spend.
func (b Book) Account(ctx context.Context, repo string) (Account, error) {
	data, err := b.shelf.Get(ctx, mirror.Key(repo))
	if err != nil && !errors.Is(err, state.ErrNotFound) {
		return Account{}, fmt.Errorf("read the spend of %s: %w", repo, err)
	}
	return decode(data), nil
}

// SpentUntil returns when a repository's budget renews if it is spent, and else the zero time.
func (b Book) SpentUntil(ctx context.Context, repo string, budget Budget) (time.Time, error) {
	if budget.Day.plus(budget.Month) == (Amount{}) {
		return time.Time{}, nil
	}
	account, err := b.Account(ctx, repo)
	return account.SpentUntil(budget, time.Now()), err
}

// decode takes a damaged record for an empty one, since refusing it would stop every review for good.
func decode(data []byte) Account {
	var account Account
	if json.Unmarshal(data, &account) != nil || account.Days == nil {
		account = Account{Days: map[string]Amount{}}
	}
	if account.Runs == nil {
		account.Runs = map[string]runTotal{}
	}
	return account
}

// update is a read-modify-write that no other comes between. change may be called again.
func (b Book) update(ctx context.Context, repo string, change func(*Account) error) error {
	return b.shelf.Update(ctx, mirror.Key(repo), func(old []byte) ([]byte, error) {
		account := decode(old)
		if err := change(&account); err != nil {
			return nil, err
		}
		oldestDay, oldestRun := dayOf(time.Now().AddDate(0, 0, -KeptDays)), dayOf(time.Now().AddDate(0, 0, -runKeptDays))
		maps.DeleteFunc(account.Days, func(day string, _ Amount) bool { return day < oldestDay })
		maps.DeleteFunc(account.Runs, func(_ string, run runTotal) bool { return run.LastDay < oldestRun })
		return json.Marshal(account)
	})
}
