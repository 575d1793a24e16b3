package ask

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"sync"

	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/state"
)

// tally counts what a run's calls cost.
type tally struct {
	mu    sync.Mutex
	ended state.Usage
	// answers holds the cost of each answer that was found or stored, by its key.
	answers map[string]Cost
	// inFlight holds the estimates of the calls under way, and begun counts every call that was ever among them.
	inFlight total
	begun    int
	samples  samples

	// noting lets one write of the note carry every call that began before it. noted is begun as of the last.
	noting sync.Mutex
	noted  int
}

// Usage returns what the questions have cost so far.
func (a *Asker) Usage() state.Usage {
	a.tally.mu.Lock()
	defer a.tally.mu.Unlock()
	return a.tally.ended
}

// CountReuse counts questions that the store answered.
func (a *Asker) CountReuse(count int) {
	a.tally.mu.Lock()
	defer a.tally.mu.Unlock()
	a.tally.ended.Reused += count
}

func (a *Asker) countSample(sort string, took sample) {
	a.tally.mu.Lock()
	defer a.tally.mu.Unlock()
	a.tally.samples[sort] = append(a.tally.samples[sort], took)
}

// UsageOf returns one call's usage as a run counts it.
func UsageOf(used provider.Usage) state.Usage {
	return state.Usage{
		Calls: min(1, used.Attempts), InputTokens: used.InputTokens, OutputTokens: used.OutputTokens,
		CachedTokens: used.CachedTokens, ReasoningTokens: used.ReasoningTokens, CostUSD: used.CostUSD,
	}
}

// countStart notes a call in the store before it is made, so that it counts even if a kill cuts it off.
// countEnd must follow, whatever the error.
func (a *Asker) countStart(ctx context.Context, call Estimate) error {
	t := &a.tally
	t.mu.Lock()
	t.inFlight.add(1, call)
	t.begun++
	own := t.begun
	t.mu.Unlock()
	if a.options.RunID == "" {
		return nil
	}
	t.noting.Lock()
	defer t.noting.Unlock()
	if t.noted >= own {
		return nil
	}
	return a.waitForDisk(ctx, func(ctx context.Context) error {
		t.mu.Lock()
		usage, begun := t.ended.Plus(state.Usage{Calls: t.inFlight.calls, InputTokens: t.inFlight.tokens, CostUSD: max(0, t.inFlight.usd)}), t.begun
		t.mu.Unlock()
		err := a.noteUsage(ctx, usage)
		if err == nil {
			t.noted = begun
		}
		return err
	})
}

func (a *Asker) countEnd(call Estimate, used provider.Usage) {
	a.tally.mu.Lock()
	defer a.tally.mu.Unlock()
	a.tally.inFlight.add(-1, call)
	a.tally.ended = a.tally.ended.Plus(UsageOf(used))
	a.tally.ended.CostUSD = math.Round(a.tally.ended.CostUSD*1e9) / 1e9 // So the sum prints without a tail of digits.
}

// Finish is called once the run's record holds the final usage. It removes the note of that, and keeps what forecasts need.
func (a *Asker) Finish(ctx context.Context) {
	a.storeSamples(ctx, a.tally.samples)
	a.tally.noting.Lock()
	defer a.tally.noting.Unlock()
	if a.tally.noted > 0 {
		_ = a.options.Store.Shelf(state.UsageNotes).Delete(ctx, a.options.RunID+".json") // Otherwise gc removes it with its run.
	}
}

// noteUsage stores what a run has cost so far. Its record says so only at its end, which a kill prevents.
func (a *Asker) noteUsage(ctx context.Context, usage state.Usage) error {
	data, err := json.Marshal(usage)
	if err == nil {
		err = a.options.Store.Shelf(state.UsageNotes).Put(ctx, a.options.RunID+".json", data)
	}
	if err != nil {
		return fmt.Errorf("note the run's usage: %w", err)
	}
	return nil
}

// NotedUsage returns what a run had cost when its last call began, or nil if there is nothing readable.
func NotedUsage(ctx context.Context, store *state.Store, runID string) *state.Usage {
	var usage state.Usage
	data, err := store.Shelf(state.UsageNotes).Get(ctx, runID+".json")
	if err != nil || json.Unmarshal(data, &usage) != nil {
		return nil
	}
	return &usage
}
