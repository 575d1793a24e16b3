package ask

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/clawrun/clawrun/internal/provider"
)

func tokens(count int) Estimate { return Estimate{Tokens: count} }

func billed(count int) provider.Usage { return provider.Usage{Attempts: 1, InputTokens: count} }

func TestWhatMayBePaidBesideAnOpenQuestion(t *testing.T) {
	// The open question has been billed 10, and holds 40, of 100.
	for name, test := range map[string]struct {
		isOpen       bool
		call, answer int
		fits         bool
	}{
		"a new question that fits the rest":         {false, 20, 30, true},
		"one whose answer would not":                {false, 20, 31, false},
		"a single call that would take what's held": {false, 51, 0, false},
		"its next turn, with a new hold":            {true, 40, 50, true},
		"a turn that could not be finished":         {true, 40, 51, false},
		"its answer, whatever that has grown to":    {true, 95, 0, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			asker := New(Options{Budget: &RunBudget{MaxTokens: 100}})
			open := asker.newTab(t.Context())
			settle, _ := open.pay(t.Context(), tokens(30), tokens(40))
			settle(t.Context(), billed(10))
			payer := open
			if !test.isOpen {
				payer = asker.newTab(t.Context())
			}
			ctx, cancel := context.WithCancel(t.Context())
			var err error
			go func() { _, err = payer.pay(ctx, tokens(test.call), tokens(test.answer)) }()
			synctest.Wait()
			cancel()
			synctest.Wait()
			// Only a question that is not open waits.
			if (err == nil) != test.fits || !test.fits && errors.Is(err, ErrBudget) != test.isOpen {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}

func TestAQuestionThatWaitsGetsWhatAnOpenOneLeaves(t *testing.T) {
	for bill, fits := range map[int]bool{40: true, 41: false} {
		synctest.Test(t, func(t *testing.T) {
			asker := New(Options{Budget: &RunBudget{MaxTokens: 100}})
			open := asker.newTab(t.Context())
			settle, _ := open.pay(t.Context(), tokens(30), tokens(40))
			go func() {
				synctest.Wait()
				settle(t.Context(), billed(bill))
				open.close()
			}()
			if _, err := asker.newTab(t.Context()).pay(t.Context(), tokens(60), Estimate{}); errors.Is(err, ErrBudget) == fits {
				t.Errorf("after a bill of %d: got %v", bill, err)
			}
		})
	}
}
