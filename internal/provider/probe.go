package provider

import (
	"context"
	"encoding/json"

	"github.com/clawrun/clawrun/internal/answer"
)

// Abilities is what an endpoint was seen to do.
type Abilities struct {
	Streams bool
	// TakesTools means that tools were not refused, and CallsTools that the model used one and took its result.
	TakesTools, CallsTools bool
	// TakesSchema means that a response format was not refused, and KeepsSchema that the reply was bare JSON that fits.
	TakesSchema, KeepsSchema bool
}

// pong is the answer to a probe.
type pong struct {
	OK bool `json:"ok"`
}

// Probe puts one tiny question, in up to three calls: with a tool, with its result, and with the schema.
// Any complete reply shows that the key and the model work. A program has no Abilities.
func (c *Client) Probe(ctx context.Context) (Abilities, error) {
	var found Abilities
	request := Request{
		Prompt: `This is a connection test. Read no file. Answer with the JSON object {"ok":true}.`, SchemaName: "ping",
		Schema: answer.SchemaFor[pong](),
		Accept: func(reply []byte) error {
			var parsed struct{ OK *bool }
			found.KeepsSchema = json.Unmarshal(reply, &parsed) == nil && parsed.OK != nil
			return nil
		},
	}
	if c.CanUseTools() {
		request.Prompt += " If you have the tool ping, call it first."
		request.Tools = []Tool{{Name: "ping", Description: "Tests the connection.",
			Parameters: []byte(`{"type":"object","properties":{"word":{"type":"string"}}}`)}}
		request.AcceptTurn = func(turn Turn) {
			for i := range turn.Calls {
				turn.Calls[i].Result = "pong"
			}
			request.Turns, request.MustAnswer = []Turn{turn}, true
		}
	}
	asked, err := c.ask(ctx, request)
	found.TakesTools = asked.form.Tools
	if err == nil && request.MustAnswer {
		asked, err = c.ask(ctx, request)
		found.CallsTools = err == nil
	}
	if err == nil && asked.form.Tools && !asked.form.Schema {
		asked, err = c.ask(ctx, request.WithoutTools())
	}
	found.Streams, found.TakesSchema = asked.form.Streamed, asked.form.Schema
	return found, err
}
