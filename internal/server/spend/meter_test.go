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

var hundred = ask.Estimate{Tokens: 100}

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
		harness.Must(t, book.update(t.Context(), "shop", func(account Account) error {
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
	for budget, want := range map[Budget]string{
		{}:                           "",
		{Run: Amount{Tokens: 150}}:   "",
		{Run: Amount{Tokens: 149}}:   "for one run is spent: 50 of 149 tokens",
		{Day: Amount{USD: 3}}:        "",
		{Day: Amount{USD: 2.99}}:     "for today (UTC) is spent: $2.00 of $2.99",
		{Month: Amount{800, 8}}:      "",
		{Month: Amount{Tokens: 799}}: "for this month (UTC) is spent: 700 of 799",
	} {
		err := Book{}.Meter("shop", "run", budget, quiet).check(account, Amount{100, 1}, now)
		if want == "" && err != nil || want != "" && (!errors.Is(err, ask.ErrBudget) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%+v: got %v, want %q", budget, err, want)
		}
	}
}

func TestABudgetInDollarsStopsAReviewerWhoseCostIsUnknown(t *testing.T) {
	for _, call := range []ask.Estimate{hundred, {Tokens: 100, Priced: true}} {
		meter := openBook(t, t.TempDir()).Meter("shop", "run", Budget{Day: Amount{USD: 5}}, quiet)
		settle, err := meter.Charge(t.Context(), call)
		harness.Must(t, err)
		settle(t.Context(), provider.Usage{Attempts: 1, Replies: 1, InputTokens: 100})
		if _, err := meter.Charge(t.Context(), call); errors.Is(err, ask.ErrBudget) == call.Priced {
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
