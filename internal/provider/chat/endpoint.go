// Package chat asks model endpoints over HTTP, in OpenAI's chat completions or Responses API, or Anthropic's Messages API.
package chat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
	"github.com/clawrun/clawrun/internal/text"
)

// protocol is the wire format of an endpoint.
type protocol interface {
	// path is where requests go, below the base URL.
	path() string
	encode(request attempt.Request, spoken dialect) ([]byte, error)
	// decodeStream and decodeWhole return what has arrived beside any error.
	decodeStream(events io.Reader) (outcome, error)
	decodeWhole(body []byte) (outcome, error)
}

// model is what every protocol must say of the model.
type model struct {
	name   string
	effort config.Effort
}

// Endpoint asks a model over HTTP.
type Endpoint struct {
	vendor    vendor
	settings  config.Gateway
	model     model
	transport *transport

	mu sync.Mutex
	// dialect is what the server has been found to take.
	dialect dialect
}

// New returns a reviewer for the endpoint that the settings name. It makes no call.
func New(settings config.Provider, environ config.Environ) (*Endpoint, *attempt.Error) {
	v, failed := vendorFor(settings)
	if failed != nil {
		return nil, failed
	}
	t, failed := newTransport(v, settings.Gateway.Headers, environ)
	if failed != nil {
		return nil, failed
	}
	return &Endpoint{
		vendor: v, settings: settings.Gateway, model: model{v.model, settings.Effort}, transport: t, dialect: firstDialect(v, settings),
	}, nil
}

func (e *Endpoint) protocol(spoken dialect) protocol {
	switch spoken.api {
	case messagesAPI:
		return messages{e.model}
	case responsesAPI:
		return responses{e.model}
	default:
		return completions{e.model, e.vendor.marksCache}
	}
}

// Traits implements attempt.Reviewer.
func (e *Endpoint) Traits() attempt.Traits {
	return attempt.Traits{
		Model: e.vendor.model, Server: e.transport.base.Host, Identity: []string{e.transport.address(), strconv.Itoa(e.settings.MaxTokens)},
		CanUseTools: true, MarksCache: e.vendor.api == messagesAPI || e.vendor.marksCache,
	}
}

// Version returns the address of the endpoint.
func (e *Endpoint) Version(context.Context) (string, *attempt.Error) {
	return e.transport.address(), nil
}

// Call makes one attempt. It repeats a request only in a plainer dialect, of which there are few.
func (e *Endpoint) Call(ctx context.Context, request attempt.Request) (attempt.Reply, *attempt.Error) {
	c := call{Endpoint: e, request: request, spoken: e.learn(dialect{})}
	reply, failed := c.run(ctx)
	reply.Usage = c.usage
	return reply, failed
}

// learn adds to what is known of the server, and returns all of it.
func (e *Endpoint) learn(found dialect) dialect {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.dialect = e.dialect.and(found)
	return e.dialect
}

// call is the state of one attempt.
type call struct {
	*Endpoint
	request attempt.Request
	spoken  dialect
	usage   attempt.Usage
}

func (c *call) run(ctx context.Context) (attempt.Reply, *attempt.Error) {
	for {
		sent, words := c.prepare()
		got, err := c.exchange(ctx, sent, c.spoken)
		if refused, ok := errors.AsType[*refusal](err); ok {
			if failed := c.adapt(ctx, sent, refused); failed != nil {
				return attempt.Reply{}, failed
			}
			continue
		}
		if err != nil {
			return attempt.Reply{}, failureOf(err, got.raw)
		}
		// Only a dialect that worked is kept, so that one odd refusal changes nothing.
		c.learn(c.spoken)
		failed := got.failure(sent, c.spoken.maxTokens)
		if failed == nil && len(got.turn.Calls) == 0 {
			failed = c.checkWindow(ctx, sent, words, got)
		}
		if failed != nil {
			failed.Raw = got.raw
			return attempt.Reply{}, failed
		}
		return c.reply(sent, words, got), nil
	}
}

// author names the address, the model and the protocol of this call, for [attempt.Turn.By].
func (c *call) author() string {
	return text.DigestOf(c.transport.address(), c.model.name, c.protocol(c.spoken).path())
}

// prepare returns the request as the dialect can carry it.
func (c *call) prepare() (attempt.Request, checkWords) {
	author := c.author()
	sent := c.request.Continued(func(turn attempt.Turn) bool {
		// Chat completions can build a turn from its calls alone.
		return turn.By == author || turn.By == "" && c.spoken.api.isCompletions()
	})
	if c.spoken.noTools {
		sent = sent.WithoutTools()
	}
	if len(sent.Tools) > 0 && sent.ToolNote != "" {
		sent.Prompt += "\n" + sent.ToolNote
	}
	if c.vendor.neverCuts {
		return sent, nil
	}
	return withCheckWords(sent)
}

func (c *call) reply(sent attempt.Request, words checkWords, got outcome) attempt.Reply {
	reply := attempt.Reply{Form: attempt.Form{Streamed: got.streamed, Tools: len(sent.Tools) > 0, Schema: c.spoken.formatFor(sent) == formatSchema}}
	if (c.spoken.format != formatSchema || sent.NoFormat) && !c.settings.NoSchema {
		reply.Dropped = append(reply.Dropped, attempt.FeatureSchema)
	}
	if c.spoken.noEffort {
		reply.Dropped = append(reply.Dropped, attempt.FeatureEffort)
	}
	if len(got.turn.Calls) == 0 {
		reply.Text = []byte(words.removeFrom(got.turn.Text))
		return reply
	}
	nameCalls(&got.turn, len(c.request.Turns))
	got.turn.By, reply.Turn = c.author(), &got.turn
	return reply
}

// adapt prepares to send a refused request in another form, or returns the failure.
func (c *call) adapt(ctx context.Context, sent attempt.Request, refused *refusal) *attempt.Error {
	failed := refused.failure(c.vendor)
	if failed.Kind != attempt.Failed {
		return failed
	}
	if next := c.spoken.afterRefusal(refused, sent, c.model, c.settings.MaxTokens > 0); next != c.spoken {
		c.spoken = next
		return nil
	}
	if !refused.isUnexplained() {
		return failed
	}
	if len(sent.Turns) > 0 {
		// The tools have worked, so this says nothing about other questions.
		c.request = c.request.WithoutTools()
		return nil
	}
	if sent.Bytes() >= attempt.ShortPromptBytes && c.takesShortPrompt(ctx, sent) {
		failed = attempt.Fail(attempt.Overflow, "the prompt is refused and a short one is not (HTTP %d): %s", refused.status, refused.detail)
		failed.Raw = refused.body
		return failed
	}
	if len(sent.Tools) > 0 {
		// A refusal costs nothing, and not every server says what it dislikes.
		c.spoken.noTools = true
		return nil
	}
	return failed
}

// takesShortPrompt tells an overflow in unknown words from other refusals, by changing nothing but the prompt.
func (c *call) takesShortPrompt(ctx context.Context, sent attempt.Request) bool {
	sent.Prompt, sent.SharedBytes = "This is a connection test. Give the shortest answer that you can.", 0
	_, err := c.exchange(ctx, sent, c.spoken)
	return err == nil
}

// exchange sends one request and reads its reply, in whichever form that comes.
func (c *call) exchange(ctx context.Context, request attempt.Request, spoken dialect) (outcome, error) {
	wire := c.protocol(spoken)
	body, err := wire.encode(request, spoken)
	if err != nil {
		return outcome{}, attempt.Fail(attempt.Failed, "encode the request: %w", err)
	}
	response, err := c.transport.post(ctx, wire.path(), body, request.Progress)
	if err != nil {
		return outcome{}, err
	}
	defer response.close()
	got, err := response.decode(wire)
	if errors.Is(err, errNotAReply) {
		err = attempt.MaybeSystemic(attempt.Fail(attempt.Malformed, "malformed output: check %s: %w", c.vendor.urlSetting, err))
	}
	// A reply that broke off is billed too, though its count never came.
	if err != nil && got.streamed && got.size() > 0 {
		got.usage.OutputTokens = max(got.usage.OutputTokens, attempt.ApproxTokens(got.size()))
		if got.usage.InputTokens == 0 {
			got.usage.InputTokens = attempt.ApproxTokens(request.SentBytes())
		}
	}
	c.usage.Add(got.usage)
	return got, err
}

func failureOf(err error, raw []byte) *attempt.Error {
	failed, ok := errors.AsType[*attempt.Error](err)
	if !ok {
		failed = attempt.TransportFailure(err)
	}
	failed.Raw = raw
	return failed
}

// nameCalls gives an id to each call that has none of its own. Mistral's models insist on nine letters and digits.
func nameCalls(turn *attempt.Turn, earlierTurns int) {
	taken := map[string]bool{"": true}
	for i := range turn.Calls {
		if taken[turn.Calls[i].ID] {
			turn.Calls[i].ID = fmt.Sprintf("t%04dc%03d", earlierTurns, i)
		}
		taken[turn.Calls[i].ID] = true
	}
}
