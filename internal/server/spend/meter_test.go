package spend

import (
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

var quiet = slog.New(slog.DiscardHandler)

var hundred = ask.Payment{Call: ask.Estimate{Tokens: 100}}

func openBook(t *testing.T, dir string) Book {
	store, err := state.Open(t.Context(), state.Options{Dir: dir})
	harness.Must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return NewBook(store)
}

func today(t *testing.T, book Book) Amount {
	account, err := book.Account(t.Context(), "shop")
	harness.Must(t, err)
	return account.Day(time.Now())
}

func TestWhatACallIsCharged(t *testing.T) {
	for name, c := range map[string]struct {
		used *provider.Usage
		want Amount
	}{
		"counted":            {&provider.Usage{Attempts: 1, InputTokens: 70, OutputTokens: 5, CostUSD: 0.25}, Amount{75, 0.25}},
		"not counted":        {&provider.Usage{Attempts: 1}, Amount{100, 1}},
		"counted below zero": {&provider.Usage{Attempts: 1, InputTokens: -500, CostUSD: -9}, Amount{100, 1}},
		"turned away":        {&provider.Usage{Attempts: 4, TurnedAway: 4}, Amount{}},
		"never made":         {&provider.Usage{}, Amount{}},
		"cut off by a kill":  {nil, Amount{100, 1}},
	} {
		book := openBook(t, t.TempDir())
		harness.Must(t, book.update(t.Context(), "shop", func(account *Account) error {
			account.Days[dayOf(time.Now().AddDate(0, 0, -2))] = Amount{1000, 10}
			return nil
		}))
		settle, err := book.Meter("shop", "run", Budget{}, quiet).Charge(t.Context(), hundred)
		if harness.Must(t, err); c.used != nil {
			settle(t.Context(), *c.used)
		}
		if got := today(t, book); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestWhichLimitRefusesACall(t *testing.T) {
	now := time.Date(2026, 3, 2, 23, 30, 0, 0, time.FixedZone("west", -3600))
	account := Account{
		Days: map[string]Amount{"2026-02-28": {9000, 90}, "2026-03-02": {500, 5}, "2026-03-03": {200, 2}},
		Runs: map[string]runTotal{"run": {Amount: Amount{50, 0.5}}, "other": {Amount: Amount{150, 1.5}}},
	}
	call := ask.Estimate{Tokens: 100, USD: 1, Priced: true}
	held := []ask.Estimate{call}
	for _, test := range []struct {
		budget      Budget
		own, others []ask.Estimate
		want        string
		renews      bool
	}{
		{},
		{budget: Budget{Run: Amount{Tokens: 150}, DefaultRunTokens: 1}, others: held},
		{budget: Budget{Run: Amount{Tokens: 149}}, want: "for one run is spent: 50 of 149 tokens"},
		{budget: Budget{DefaultRunTokens: 149}, want: "for one run is spent: 50 of 149 tokens"},
		{budget: Budget{Run: Amount{Tokens: 150}}, own: held, want: "for one run is spent"},
		{budget: Budget{Day: Amount{USD: 3}}},
		{budget: Budget{Day: Amount{USD: 3}}, own: held, want: "for today is spent"},
		{budget: Budget{Day: Amount{USD: 3}}, others: held, want: "held for open questions"},
		{budget: Budget{Day: Amount{USD: 2.99}}, want: "for today is spent until 4 Mar, 00:00 UTC: $2.00 of $2.99", renews: true},
		{budget: Budget{Day: Amount{USD: 0.5}}, want: "for today (UTC) is too small"},
		{budget: Budget{Month: Amount{800, 8}}},
		{budget: Budget{Month: Amount{Tokens: 799}}, want: "for this month is spent until 1 Apr, 00:00 UTC: 700 of 799", renews: true},
	} {
		renews, err := Book{}.Meter("shop", "run", test.budget, quiet).check(&account, ask.Payment{Call: call, Own: test.own, Others: test.others}, now)
		if renews != test.renews || test.want == "" && err != nil || test.want != "" && (!errors.Is(err, ask.ErrBudget) || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%+v: got %v, renews %t", test, err, renews)
		}
	}
}

func TestABudgetIsSpentWhileTheLastRefusedCallDoesNotFit(t *testing.T) {
	book, budget := openBook(t, t.TempDir()), Budget{Day: Amount{Tokens: 150}}
	meter := book.Meter("shop", "run", budget, quiet)
	for _, isRefused := range []bool{false, true} {
		_, err := meter.Charge(t.Context(), hundred)
		account, _ := book.Account(t.Context(), "shop")
		if (err != nil) != isRefused || meter.WaitsForRenewal() != isRefused || account.SpentUntil(budget, time.Now()).IsZero() == isRefused {
			t.Errorf("refused %t: got %v, and %+v", isRefused, err, account)
		}
		if !account.SpentUntil(budget, time.Now().AddDate(0, 0, 1)).IsZero() || !account.SpentUntil(Budget{Day: Amount{Tokens: 200}}, time.Now()).IsZero() {
			t.Error("the budget is still spent tomorrow, or when it is raised")
		}
	}
}

func TestABudgetInDollarsStopsAReviewerWhoseCostIsUnknown(t *testing.T) {
	for _, call := range []ask.Payment{hundred, {Call: ask.Estimate{Tokens: 100, Priced: true}}} {
		meter := openBook(t, t.TempDir()).Meter("shop", "run", Budget{Day: Amount{USD: 5}}, quiet)
		settle, err := meter.Charge(t.Context(), call)
		harness.Must(t, err)
		settle(t.Context(), provider.Usage{Attempts: 1, Replies: 1, InputTokens: 100})
		if _, err := meter.Charge(t.Context(), call); errors.Is(err, ask.ErrBudget) == call.Call.Priced {
			t.Errorf("%+v: got %v", call, err)
		}
	}
}

func TestServersThatShareAStoreShareOneBudget(t *testing.T) {
	dir := t.TempDir()
	var granted atomic.Int32
	var servers sync.WaitGroup
	for range 4 {
		meter := openBook(t, dir).Meter("shop", "run", Budget{Day: Amount{Tokens: 1000}}, quiet)
		servers.Go(func() {
			for {
				if _, err := meter.Charge(t.Context(), hundred); err != nil || granted.Add(1) >= 50 {
					return
				}
			}
		})
	}
	if servers.Wait(); granted.Load() != 10 {
		t.Errorf("%d calls were granted, want 10", granted.Load())
	}
}
