package ask

import (
	"errors"
	"testing"

	"github.com/clawrun/clawrun/internal/provider"
)

func TestRunBudget(t *testing.T) {
	type call struct {
		estimated int
		used      provider.Usage
	}
	made := func(estimated, counted int) call {
		return call{estimated, provider.Usage{Attempts: 1, InputTokens: counted}}
	}
	for name, test := range map[string]struct {
		maxCalls, maxTokens int
		calls               []call
		allowed             int
	}{
		"no limit":                        {0, 0, []call{made(1e6, 0), made(1e6, 0)}, 2},
		"calls":                           {1, 0, []call{made(1, 0), made(1, 0)}, 1},
		"a small call does not overtake":  {0, 100, []call{made(60, 0), made(60, 0), made(1, 0)}, 1},
		"the count replaces the estimate": {0, 100, []call{made(60, 10), made(60, 95), made(1, 0)}, 2},
		"a call never made is given back": {1, 100, []call{{estimated: 90}, made(90, 0), made(1, 0)}, 2},
	} {
		budget, allowed := &RunBudget{MaxCalls: test.maxCalls, MaxTokens: test.maxTokens}, 0
		for _, next := range test.calls {
			if err := budget.Reserve(t.Context(), next.estimated); err == nil {
				allowed++
				budget.Settle(t.Context(), next.estimated, next.used)
			} else if !errors.Is(err, ErrBudget) {
				t.Errorf("%s: %v", name, err)
			}
		}
		if allowed != test.allowed {
			t.Errorf("%s: %d calls were allowed, want %d", name, allowed, test.allowed)
		}
	}
}
