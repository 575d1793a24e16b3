package ask

import (
	"context"
	"encoding/json"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
)

// Kind describes one kind of question, whose reply is an R and whose answer is stored under the digest of the question.
// Answers are kept outside every lease, so that those of a fenced or killed holder still count.
type Kind[R any] struct {
	// Name is that of the schema.
	Name   string
	Schema json.RawMessage
	// Parse reads a reply. An error makes the reply malformed.
	Parse func(reply []byte) (R, error)
	// Keep returns what is stored of a reply, with its secrets redacted.
	Keep func(R) Answer
	// Fits, unless nil, rejects a stored answer that this question cannot use.
	Fits func(*Answer) bool
	// CarriesOver, unless nil, picks the answers of an agent that hold on later commits too.
	CarriesOver func(*Answer) bool
	// Lookups is how often an endpoint's model may look something up.
	Lookups int
	// Language, unless empty, is the one in which the reviewer is to write.
	Language string
	// Dir is where an agent works. Empty means the checkout.
	Dir string
}

// ExplanationKey returns what a client's schemas call an explanation.
func ExplanationKey(client *provider.Client) answer.ExplanationKey {
	if client.Name().IsEndpoint() {
		return answer.Explanation
	}
	return answer.Reasoning
}

// KeyFor returns the digest of a question to a client.
func KeyFor(client *provider.Client, schema json.RawMessage, prompt string) string {
	return text.DigestOf(client.Identity(), string(schema), prompt)
}

// Question returns a question of this kind.
func (k Kind[R]) Question(a *Asker, client *provider.Client, asked prompt.Text) *Question[Answer] {
	schema, asked := ExplanationKey(client).In(k.Schema), asked.In(k.Language)
	slot := &answerSlot{asker: a, key: KeyFor(client, schema, asked.Key), byAgent: client.ReadsCheckout(), fits: k.Fits, carriesOver: k.CarriesOver}
	if a.options.Sample != "" {
		slot.key = text.DigestOf(slot.key, a.options.Sample)
	}
	q := &Question[Answer]{
		Asker: a, Client: client, Slot: slot, Key: slot.key,
		Request: provider.Request{Prompt: asked.Prompt, SharedBytes: asked.SharedBytes, SchemaName: k.Name, Schema: schema, Dir: k.Dir},
	}
	if k.Lookups > 0 && client.CanUseTools() {
		q.conversation, q.lookups = &conversation{slot: slot, limit: k.Lookups}, k.Lookups
		q.Request.ToolNote = prompt.ToolNote(k.Lookups, TurnsFor(k.Lookups))
	}
	var parsed R
	var raw []byte
	q.Request.Accept = func(reply []byte) (err error) {
		raw = reply
		parsed, err = k.Parse(reply)
		return err
	}
	q.Result = func(context.Context) (Answer, error) {
		made := k.Keep(parsed)
		made.Cost = q.cost
		made.Listed, made.By = asked.Listed, report.Reviewer{Name: q.origin.String(), Fallback: q.origin.Fallback}
		for _, dropped := range q.origin.Dropped {
			made.By.Without = append(made.By.Without, string(dropped))
		}
		if q.conversation != nil {
			made.Lookups, made.By.Hurried = q.conversation.made, q.conversation.isHurried
		}
		if len(made.Findings)+len(made.Earlier) > 0 || made.Verification != nil {
			made.Transcript = packTranscript(q, raw)
		}
		return made, nil
	}
	return q
}

// Result returns the place among the answers for what a tool gives. It can be found and kept, but not asked.
func (a *Asker) Result(key string) *Question[Answer] {
	return &Question[Answer]{Asker: a, Key: key, Slot: &answerSlot{asker: a, key: key}}
}
