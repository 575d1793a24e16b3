package ask

import (
	"context"
	"slices"

	"github.com/clawrun/clawrun/internal/lookup"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/text"
)

// MaxLookupBytes is how much a reviewer may have read through look-ups and still be allowed another.
const MaxLookupBytes = 64 << 10

// noLookupsLeft answers the calls of a turn that go beyond the bounds.
const noLookupsLeft = "Refused: no look-ups are left. Answer now.\n"

// conversation lets an endpoint's model look things up before it answers. Each turn is stored as
// it arrives, so a kill costs one turn. A nil conversation allows no look-ups.
type conversation struct {
	slot  *answerSlot
	limit int

	turns []provider.Turn
	// pending is the turn that the last call ended in, if it did not end in an answer.
	pending *provider.Turn
	// made lists the look-ups that were served, and bytes is the size of their results.
	made  []Lookup
	bytes int
}

func (c *conversation) isSpent() bool { return len(c.made) >= c.limit || c.bytes >= MaxLookupBytes }

// resume takes up the stored turns. Those after a result that has changed since were answers to something else.
func (c *conversation) resume(ctx context.Context) {
	for _, stored := range c.slot.unfinished {
		if c.isSpent() || !slices.Equal(c.serve(ctx, stored).Calls, stored.Calls) {
			return
		}
	}
}

// serve gives a turn its results, and adds it to the conversation.
func (c *conversation) serve(ctx context.Context, turn provider.Turn) provider.Turn {
	options := &c.slot.asker.options
	turn.Text, turn.Calls = options.Redact(turn.Text), slices.Clone(turn.Calls)
	for i := range turn.Calls {
		call := &turn.Calls[i]
		call.Name, call.Arguments, call.Result = options.Redact(call.Name), options.Redact(call.Arguments), noLookupsLeft
		if !c.isSpent() {
			result := options.Tree.LookUp(ctx, call.Name, call.Arguments)
			call.Result = result.Text
			c.made = append(c.made, Lookup{Name: call.Name, Arguments: call.Arguments, Digest: text.DigestOf(call.Result), Shown: result.Shown, Sought: result.Sought})
			c.bytes += len(call.Result)
		}
	}
	c.turns = append(c.turns, turn)
	return turn
}

// next returns the request for the next turn.
func (c *conversation) next(request provider.Request) provider.Request {
	if c == nil || c.limit == 0 {
		return request
	}
	c.pending = nil
	request.Tools, request.Turns, request.MustAnswer = lookup.Tools(), c.turns, c.isSpent()
	request.AcceptTurn = func(turn provider.Turn) { c.pending = &turn }
	return request
}

// keepPending serves the pending turn and stores the conversation. After a failed write it can be called again.
func (c *conversation) keepPending(ctx context.Context) error {
	if c.pending != nil {
		c.serve(ctx, *c.pending)
		c.pending = nil
	}
	return c.slot.update(ctx, func(file *answerFile) error {
		file.Turns, file.TurnsFresh = c.turns, c.slot.asker.options.Fresh
		return nil
	})
}

// abandon starts again without look-ups, and reports whether there were any to give up.
func (c *conversation) abandon() bool {
	if c == nil || len(c.turns) == 0 {
		return false
	}
	*c = conversation{slot: c.slot}
	return true
}
