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

// Conversation lets an endpoint's model look things up before it answers. Each turn is stored as
// it arrives, so a kill costs one turn. A nil Conversation allows no look-ups.
type Conversation struct {
	slot  *AnswerSlot
	limit int

	turns []provider.Turn
	// pending is the turn that the last call ended in, if it did not end in an answer.
	pending *provider.Turn
	// made lists the look-ups that were served, and bytes is the size of their results.
	made  []Lookup
	bytes int
}

// Conversation returns a conversation of up to limit look-ups that is stored in this slot.
// It returns nil if the client can make none.
func (s *AnswerSlot) Conversation(client *provider.Client, limit int) *Conversation {
	if limit <= 0 || !client.CanUseTools() {
		return nil
	}
	return &Conversation{slot: s, limit: limit}
}

// Limit returns the most look-ups that the model may make.
func (c *Conversation) Limit() int {
	if c == nil {
		return 0
	}
	return c.limit
}

// Lookups returns what the model has read, for [Answer.Lookups].
func (c *Conversation) Lookups() []Lookup {
	if c == nil {
		return nil
	}
	return c.made
}

// Turns returns the look-ups so far, with their results.
func (c *Conversation) Turns() []provider.Turn {
	if c == nil {
		return nil
	}
	return c.turns
}

func (c *Conversation) isSpent() bool { return len(c.made) >= c.limit || c.bytes >= MaxLookupBytes }

// resume takes up the stored turns. Those after a result that has changed since were answers to something else.
func (c *Conversation) resume(ctx context.Context) {
	for _, stored := range c.slot.unfinished {
		if c.isSpent() || !slices.Equal(c.serve(ctx, stored).Calls, stored.Calls) {
			return
		}
	}
}

// serve gives a turn its results, and adds it to the conversation.
func (c *Conversation) serve(ctx context.Context, turn provider.Turn) provider.Turn {
	answers := c.slot.answers
	turn.Text, turn.Calls = answers.session.Redact(turn.Text), slices.Clone(turn.Calls)
	for i := range turn.Calls {
		call := &turn.Calls[i]
		call.Name, call.Arguments, call.Result = answers.session.Redact(call.Name), answers.session.Redact(call.Arguments), noLookupsLeft
		if !c.isSpent() {
			call.Result = answers.lookups.Answer(ctx, call.Name, call.Arguments)
			c.made = append(c.made, Lookup{Name: call.Name, Arguments: call.Arguments, Digest: text.DigestOf(call.Result)})
			c.bytes += len(call.Result)
		}
	}
	c.turns = append(c.turns, turn)
	return turn
}

// next returns the request for the next turn.
func (c *Conversation) next(request provider.Request) provider.Request {
	if c == nil || c.limit == 0 {
		return request
	}
	c.pending = nil
	request.Tools, request.Turns, request.MustAnswer = lookup.Tools(), c.turns, c.isSpent()
	request.AcceptTurn = func(turn provider.Turn) { c.pending = &turn }
	return request
}

// keepPending serves the pending turn and stores the conversation. After a failed write it can be called again.
func (c *Conversation) keepPending(ctx context.Context) error {
	if c.pending != nil {
		c.serve(ctx, *c.pending)
		c.pending = nil
	}
	return c.slot.update(ctx, func(file *answerFile) { file.Turns = c.turns })
}

// abandon starts again without look-ups, and reports whether there were any to give up.
func (c *Conversation) abandon() bool {
	if c == nil || len(c.turns) == 0 {
		return false
	}
	*c = Conversation{slot: c.slot}
	return true
}
