package ask

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/lookup"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/text"
)

// maxLookupBytes is how much a reviewer may have read through look-ups and still be allowed another.
const maxLookupBytes = 64 << 10

// TurnsFor returns in how many turns a model may make its look-ups. They are few, since each sends the whole prompt again.
func TurnsFor(lookups int) int { return min(lookups, max(3, lookups/3)) }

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
	// isHurried is set once the budget allows no more look-ups.
	isHurried bool
}

// room returns the most bytes that further look-ups may bring. It is zero if the model must answer.
func (c *conversation) room() int {
	if c == nil || c.isHurried || c.bytes >= maxLookupBytes || len(c.turns) >= TurnsFor(c.limit) {
		return 0
	}
	return min((c.limit-len(c.made))*lookup.MaxResultBytes, maxLookupBytes+lookup.MaxResultBytes-c.bytes)
}

func (c *conversation) wasHurried() bool { return c != nil && c.isHurried }

// resume takes up the stored turns, and reports whether there were any.
// Those after a result that has changed since were answers to something else.
func (c *conversation) resume(ctx context.Context) bool {
	if c == nil {
		return false
	}
	for _, stored := range c.slot.unfinished {
		if c.room() == 0 || !slices.Equal(c.serve(ctx, stored).Calls, stored.Calls) {
			break
		}
	}
	return len(c.turns) > 0
}

// serve gives a turn its results, and adds it to the conversation.
func (c *conversation) serve(ctx context.Context, turn provider.Turn) provider.Turn {
	options := &c.slot.asker.options
	turn.Text, turn.Calls = options.Redact(turn.Text), slices.Clone(turn.Calls)
	for i := range turn.Calls {
		call := &turn.Calls[i]
		call.Name, call.Arguments, call.Result = options.Redact(call.Name), options.Redact(call.Arguments), noLookupsLeft
	}
	for i, result := range options.Tree.LookUp(ctx, turn.Calls[:min(len(turn.Calls), c.limit-len(c.made))]) {
		call := &turn.Calls[i]
		call.Result = result.Text
		c.made = append(c.made, Lookup{Name: call.Name, Arguments: call.Arguments, Digest: text.DigestOf(call.Result), Shown: result.Shown, Sought: result.Sought})
		c.bytes += len(call.Result)
		if c.bytes >= maxLookupBytes {
			break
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
	request.Tools, request.Turns, request.MustAnswer = lookup.Tools(), c.turnsWithWhatIsLeft(), c.room() == 0
	request.AcceptTurn = func(turn provider.Turn) { c.pending = &turn }
	return request
}

// turnsWithWhatIsLeft ends each turn's results with a count of the look-ups that it leaves.
func (c *conversation) turnsWithWhatIsLeft() []provider.Turn {
	turns, left := slices.Clone(c.turns), c.limit
	for i := range turns {
		calls, turnsLeft := slices.Clone(turns[i].Calls), TurnsFor(c.limit)-i-1
		left -= len(calls)
		if left > 0 && turnsLeft > 0 && len(calls) > 0 && (i < len(turns)-1 || c.room() > 0) {
			calls[len(calls)-1].Result += fmt.Sprintf("(%d look-up(s) are left, in %d turn(s).)\n", left, turnsLeft)
		}
		turns[i].Calls = calls
	}
	return turns
}

// keepPending serves the pending turn and stores the conversation. After a failed write it can be called again.
func (c *conversation) keepPending(ctx context.Context, cost Cost) error {
	if c.pending != nil {
		c.serve(ctx, *c.pending)
		c.pending = nil
	}
	return c.slot.update(ctx, func(file *answerFile) error {
		file.Turns, file.TurnsFresh, file.TurnsCost = c.turns, c.slot.asker.options.Fresh, cost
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
