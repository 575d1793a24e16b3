package provider

import (
	"errors"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// ErrDrained reports that a question was given up because the run is stopping.
var ErrDrained = errors.New("not asked: the run is stopping")

// These are defined in package attempt, so that chat and agent can use them without importing this package.
type (
	// Request is one question, or one turn of a conversation.
	Request = attempt.Request
	// Tool describes a look-up to the model.
	Tool = attempt.Tool
	// ToolCall is one look-up that the model asked for.
	ToolCall = attempt.ToolCall
	// Turn is a reply that asks for look-ups.
	Turn = attempt.Turn
	// Usage sums what all attempts at a question cost.
	Usage = attempt.Usage
	// Origin says who replied, and what it had to do without.
	Origin = attempt.Origin
	// Feature is a part of a request that a reviewer may not take.
	Feature = attempt.Feature
	// Error is a provider's failure. Its text is one line and holds no secret.
	Error = attempt.Error
	// Kind says why a question got no answer.
	Kind = attempt.Kind
)

// The kinds of failure.
const (
	Unavailable = attempt.Unavailable
	Auth        = attempt.Auth
	Quota       = attempt.Quota
	RateLimit   = attempt.RateLimit
	Timeout     = attempt.Timeout
	Overflow    = attempt.Overflow
	Malformed   = attempt.Malformed
	Failed      = attempt.Failed
)
