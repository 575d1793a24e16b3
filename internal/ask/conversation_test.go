package ask

import (
	"context"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/lookup"
	"github.com/clawrun/clawrun/internal/provider"
)

// echoingTree gives a look-up's arguments as its result.
type echoingTree struct{ Tree }

func (echoingTree) LookUp(_ context.Context, calls []provider.ToolCall) iter.Seq2[int, lookup.Result] {
	var results []lookup.Result
	for _, call := range calls {
		results = append(results, lookup.Result{Text: call.Arguments})
	}
	return slices.All(results)
}

// turnOf is a stored turn whose look-ups gave these results, and still do.
func turnOf(results ...string) (turn provider.Turn) {
	for _, result := range results {
		turn.Calls = append(turn.Calls, provider.ToolCall{Name: "search", Arguments: result, Result: result})
	}
	return turn
}

func TestWhereAConversationGoesOn(t *testing.T) {
	small, large, changed := turnOf("a"), strings.Repeat("x ", lookup.MaxResultBytes/2), turnOf("a")
	changed.Calls[0].Result = "b"
	for name, test := range map[string]struct {
		limit             int
		stored            []provider.Turn
		turns, made, room int
	}{
		"a new one":                    {10, nil, 0, 0, maxLookupBytes + lookup.MaxResultBytes},
		"few look-ups are left":        {3, []provider.Turn{small}, 1, 1, 2 * lookup.MaxResultBytes},
		"the look-ups are spent":       {2, []provider.Turn{turnOf("a", "b", "c"), small}, 1, 2, 0},
		"the turns are spent":          {10, slices.Repeat([]provider.Turn{small}, 5), 3, 3, 0},
		"the bytes are spent":          {10, []provider.Turn{turnOf(slices.Repeat([]string{large}, 8)...)}, 1, 6, 0},
		"a result has changed since":   {3, []provider.Turn{changed, small}, 1, 1, 2 * lookup.MaxResultBytes},
		"many look-ups get more turns": {15, slices.Repeat([]provider.Turn{small}, 9), 5, 5, 0},
	} {
		talk := &conversation{limit: test.limit, slot: &answerSlot{asker: New(Options{Tree: echoingTree{}}), unfinished: test.stored}}
		talk.resume(t.Context())
		next := talk.next(provider.Request{})
		if len(next.Turns) != test.turns || len(talk.made) != test.made || talk.room() != test.room || next.MustAnswer != (test.room == 0) {
			t.Errorf("%s: %d turns, %d look-ups, room for %d bytes", name, len(next.Turns), len(talk.made), talk.room())
		}
		if test.turns > 0 && test.room > 0 && next.Turns[0].Calls[0].Result != "a(2 look-up(s) are left, in 2 turn(s).)\n" {
			t.Errorf("%s: the model is told %q", name, next.Turns[0].Calls[0].Result)
		}
	}
}
