// Package provider asks a reviewer a question: a model endpoint (package chat), or a coding
// agent or the operator's program (package agent). Each makes single attempts; [Client] adds
// the one retry policy, the limits on calls, and the record of failures.
package provider

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/agent"
	"github.com/clawrun/clawrun/internal/provider/attempt"
	"github.com/clawrun/clawrun/internal/provider/chat"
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
	// Queues, if set, is shared with the run's other clients.
	Queues *Queues
}

// Client asks one provider on behalf of one run. It is safe for concurrent use.
// After a failure that stops the run, it fails every question without a call.
type Client struct {
	options  Options
	reviewer attempt.Reviewer
	throttle *throttle
	breaker  breaker
	warmer   warmer
	clock    clock
	redact   func(string) string
	// fallback has limits, a price, a breaker and perhaps a fallback of its own.
	fallback   *Client
	isFallback bool
}

// New returns a client for the provider that [Choose] picks, which must not be builtin.
// It starts no process and makes no call. Its error is an *Error of kind Unavailable.
func New(options Options) (*Client, error) {
	options.Settings.Name, _ = Choose(options.Settings, options.Environ)
	client := &Client{
		options: options, redact: redactor(options),
		throttle: newThrottle(options.Settings.CallsPerMinute), breaker: breaker{open: make(chan struct{})},
	}
	var failed *Error
	if options.Settings.Name.IsEndpoint() {
		client.reviewer, failed = chat.New(options.Settings, options.Environ)
	} else {
		client.reviewer, failed = agent.New(agent.Options{
			Settings: options.Settings, Environ: options.Environ, Dir: options.Dir, IsGit: options.IsGit, PlanOnly: options.PlanOnly,
		})
	}
	if failed != nil {
		return nil, client.finish(failed)
	}
	client.clock.queue = options.Queues.of(client.reviewer.Traits().Server)
	client.throttle = options.Queues.throttleOf(client.Identity(), client.throttle)
	if err := client.addFallback(); err != nil {
		return nil, err
	}
	return client, nil
}

// Name returns the provider's name as it was configured.
func (c *Client) Name() config.ProviderName { return c.options.Settings.Name }

// Model returns the model, or "" where the provider chooses.
func (c *Client) Model() string { return c.reviewer.Traits().Model }

// Identity is a digest of all that decides an answer besides the question. No key goes into it,
// and no fallback, so that what one answered is not asked again when the reviewer is back.
func (c *Client) Identity() string {
	parts := []string{string(c.Name().Canonical()), c.Model(), string(c.options.Settings.Effort)}
	return text.DigestOf(append(parts, c.reviewer.Traits().Identity...)...)
}

// ReadsCheckout reports whether the reviewer can read beyond its prompt.
func (c *Client) ReadsCheckout() bool { return c.reviewer.Traits().ReadsCheckout }

// CanEdit reports whether the reviewer takes a request with Edit set.
func (c *Client) CanEdit() bool { return c.reviewer.Traits().CanEdit }

// CanUseTools reports whether the reviewer takes a request with Tools: endpoints do, programs do not.
func (c *Client) CanUseTools() bool { return c.reviewer.Traits().CanUseTools }

// Version describes the installed program or the endpoint. It asks no model.
func (c *Client) Version(ctx context.Context) (string, error) {
	timeout := cmp.Or(c.options.Settings.CheckTimeout, defaultCheckTimeout)
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	version, failed := c.reviewer.Version(bounded)
	switch {
	case failed == nil:
		return c.clean(version), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(bounded.Err(), context.DeadlineExceeded):
		failed = attempt.Fail(Timeout, "the version check timed out after %v; raise CLAWPATCH_PROVIDER_CHECK_TIMEOUT_MS", timeout)
	}
	return "", c.finish(failed)
}

// finish makes a failure fit to show.
func (c *Client) finish(failed *Error) *Error {
	failed.Provider, failed.Message, failed.Raw = c.Name(), c.clean(failed.Message), nil
	return failed
}

// clean redacts before it clips, since half a secret would no longer be recognised.
func (c *Client) clean(message string) string {
	// Callers keep 400 characters of an error, and the path of the reply must fit too.
	const maxMessageBytes = 260
	return text.Clip(text.OneLine(c.redact(message)), maxMessageBytes)
}
