package ask

import (
	"context"
	"errors"
	"iter"
	"slices"
	"testing"

	"github.com/clawrun/clawrun/internal/lookup"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

// fixedTree gives one result for every look-up, and counts them.
type fixedTree struct {
	id, result string
	follows    bool
	lookups    int
}

func (f *fixedTree) Identify(context.Context, bool) (string, string, error) { return f.id, f.id, nil }
func (f *fixedTree) Follows(context.Context, string) bool                   { return f.follows }

func (f *fixedTree) LookUp(_ context.Context, calls []provider.ToolCall) iter.Seq2[int, lookup.Result] {
	f.lookups += len(calls)
	return slices.All(slices.Repeat([]lookup.Result{{Text: f.result}}, len(calls)))
}

func openStore(t *testing.T) *state.Store {
	store, err := state.Open(t.Context(), state.Options{Dir: t.TempDir()})
	harness.Must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func TestWhereAStoredAnswerHolds(t *testing.T) {
	lookedUp := Answer{Lookups: []Lookup{{Name: "search", Digest: text.DigestOf("same")}}}
	for name, test := range map[string]struct {
		stored           Answer
		tree             fixedTree
		fresh            string
		byAgent, carries bool
		holds            bool
		repeatedLookups  int
	}{
		"the prompt alone, on any tree":   {tree: fixedTree{id: "other"}, holds: true},
		"look-ups on their own tree":      {stored: lookedUp, tree: fixedTree{id: "first"}, holds: true},
		"look-ups that give the same":     {stored: lookedUp, tree: fixedTree{id: "other", result: "same"}, holds: true, repeatedLookups: 1},
		"look-ups that do not":            {stored: lookedUp, tree: fixedTree{id: "other", result: "new"}, repeatedLookups: 1},
		"an agent's on its own tree":      {byAgent: true, tree: fixedTree{id: "first"}, holds: true},
		"an agent's on a later one":       {byAgent: true, tree: fixedTree{id: "other", follows: true}},
		"one that carries over":           {byAgent: true, carries: true, tree: fixedTree{id: "other", follows: true}, holds: true},
		"but not to another branch":       {byAgent: true, carries: true, tree: fixedTree{id: "other"}},
		"in the fresh review that got it": {fresh: "monday", holds: true},
		"in another fresh review":         {fresh: "tuesday"},
	} {
		store := openStore(t)
		slotOn := func(tree Tree, fresh string) *answerSlot {
			return &answerSlot{
				asker: New(Options{Store: store, Tree: tree, Fresh: fresh}), key: "key", byAgent: test.byAgent, carriesOver: func(*Answer) bool { return test.carries },
			}
		}
		harness.Must(t, slotOn(&fixedTree{id: "first"}, "monday").Keep(t.Context(), test.stored))
		found, err := slotOn(&test.tree, test.fresh).Find(t.Context())
		if err != nil || (found != nil) != test.holds || test.tree.lookups != test.repeatedLookups {
			t.Errorf("%s: found %+v after %d look-ups: %v", name, found, test.tree.lookups, err)
		}
	}
}

func TestAnAnswerDoesNotReplaceOneThatWasStoredMeanwhile(t *testing.T) {
	asker := New(Options{Store: openStore(t)})
	first, late := &answerSlot{asker: asker, key: "key"}, &answerSlot{asker: asker, key: "key"}
	harness.Must(t, first.Keep(t.Context(), Answer{Summary: "first"}))
	err := late.Keep(t.Context(), Answer{Summary: "late"})
	if found, _ := late.Find(t.Context()); !errors.Is(err, ErrOvertaken) || found.Summary != "first" {
		t.Errorf("got %v, and %+v", err, found)
	}
}
