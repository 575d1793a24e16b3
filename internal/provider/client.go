// Package provider asks a reviewer a question: a model endpoint, a coding agent or
// the operator's program. Each makes single attempts; [Client] adds the one retry
// policy, the limits on calls, and the record of failures.
package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/text"
)

const defaultCheckTimeout = 10 * time.Second

// Options configures a Client.
type Options struct {
	Settings config.Provider
	Environ  config.Environ
	// Dir is the checkout, and IsGit says whether it is in a git repository.
	Dir   string
	IsGit bool
	// FailureDir keeps the last failed replies. If it is empty, none is kept.
	FailureDir string
	// Redact hides secrets in errors and in kept replies.
	Redact func(string) string
	// PlanOnly makes a client that is only asked who it is, so its program may be missing.
	PlanOnly bool
	// Acquire, if set, is an outer limit on calls in flight.
	Acquire func(ctx context.Context) (release func(), err error)
}

// Request is one question.
type Request struct {
	Prompt, SchemaName string
	Schema             json.RawMessage
	// Dir is where an agent works. Empty means the checkout.
	Dir string
	// Edit lets the agent change the files in Dir, which must then be set.
	Edit bool
	// Accept is given each complete reply. An error makes the reply malformed.
	Accept func(reply []byte) error
	// Drain, once closed, stops new attempts. The one in flight goes on.
	Drain <-chan struct{}
}

// Usage sums what all attempts at a question cost, as far as the provider says.
// InputTokens includes cached tokens.
type Usage struct {
	Attempts, InputTokens, OutputTokens int
	CostUSD                             float64
}

func (u *Usage) add(other Usage) {
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.CostUSD += other.CostUSD
}

// reply is the outcome of one attempt. Its usage counts even if the attempt failed.
type reply struct {
	text  []byte
	usage Usage
}

// reviewer makes single attempts.
type reviewer interface {
	call(ctx context.Context, request Request) (reply, *Error)
	version(ctx context.Context) (string, *Error)
	traits() traits
}

type traits struct {
	model string
	// identity lists whatever else decides the answer. It holds no key.
	identity               []string
	readsCheckout, canEdit bool
}

// Client asks one provider on behalf of one run. It is safe for concurrent use.
// After a failure that stops the run, it fails every question without a call.
type Client struct {
	options  Options
	reviewer reviewer
	gate     *gate
	breaker  breaker
	redact   func(string) string
}

// Choose returns the provider to use, and why.
func Choose(settings config.Provider, environ config.Environ) (name config.ProviderName, reason string) {
	switch {
	case settings.Name != "":
		return settings.Name, "configured"
	case settings.Gateway.BaseURL != "":
		return config.ProviderGateway, "OPENAI_BASE_URL is set"
	case settings.Gateway.Key != "":
		return config.ProviderGateway, "GATEWAY_API_KEY is set"
	}
	if _, err := proc.LookPath("codex", environ.Get("PATH")); err == nil {
		return config.ProviderCodex, "codex is installed"
	}
	return config.ProviderBuiltin, "no provider is configured and codex is not installed"
}

// New returns a client for the provider that [Choose] picks, which must not be builtin.
// It starts no process and makes no call. Its error is an *Error of kind Unavailable.
func New(options Options) (*Client, error) {
	options.Settings.Name, _ = Choose(options.Settings, options.Environ)
	client := &Client{
		options: options, redact: redactor(options),
		gate: newGate(options.Settings.CallsPerMinute), breaker: breaker{open: make(chan struct{})},
	}
	var failed *Error
	if options.Settings.Name == config.ProviderGateway {
		client.reviewer, failed = newGateway(options)
	} else {
		client.reviewer, failed = newAgent(options)
	}
	if failed != nil {
		return nil, client.finish(failed)
	}
	return client, nil
}

// Name returns the provider's name as it was configured.
func (c *Client) Name() config.ProviderName { return c.options.Settings.Name }

// Model returns the model, or "" where the provider chooses.
func (c *Client) Model() string { return c.reviewer.traits().model }

// Identity is a digest of all that decides an answer besides the question. No key goes into it.
func (c *Client) Identity() string {
	parts := []string{string(c.Name().Canonical()), c.Model(), string(c.options.Settings.Effort)}
	return text.DigestOf(append(parts, c.reviewer.traits().identity...)...)
}

// ReadsCheckout reports whether the reviewer can read beyond its prompt.
func (c *Client) ReadsCheckout() bool { return c.reviewer.traits().readsCheckout }

// CanEdit reports whether the reviewer takes a request with Edit set.
func (c *Client) CanEdit() bool { return c.reviewer.traits().canEdit }

// Version describes the installed program or the endpoint. It asks no model.
func (c *Client) Version(ctx context.Context) (string, error) {
	timeout := cmp.Or(c.options.Settings.CheckTimeout, defaultCheckTimeout)
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	version, failed := c.reviewer.version(bounded)
	switch {
	case failed == nil:
		return c.clean(version), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(bounded.Err(), context.DeadlineExceeded):
		failed = failure(Timeout, "the version check timed out after %v; raise CLAWPATCH_PROVIDER_CHECK_TIMEOUT_MS", timeout)
	}
	return "", c.finish(failed)
}

// finish makes a failure fit to show.
func (c *Client) finish(failed *Error) *Error {
	failed.Provider, failed.Message, failed.raw = c.Name(), c.clean(failed.Message), nil
	return failed
}

// clean redacts before it clips, since half a secret would no longer be recognised.
func (c *Client) clean(message string) string {
	// Callers keep 400 characters of an error, and the path of the reply must fit too.
	const maxMessageBytes = 260
	return text.Clip(text.OneLine(c.redact(message)), maxMessageBytes)
}

// promptWithSchema is the prompt for a reviewer that has no other way to be given the schema.
func (r Request) promptWithSchema() string {
	if len(r.Schema) == 0 {
		return r.Prompt
	}
	return r.Prompt + "\n\nEnd with one JSON object that fits this JSON Schema, and write nothing after it:\n" +
		string(r.Schema) + "\n"
}
