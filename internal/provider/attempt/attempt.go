// Package attempt defines one call to a reviewer: its request, its reply, and how its
// failures are classified. Packages chat and agent make such calls, and package provider
// retries them. Code outside these uses the names that package provider gives.
package attempt

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
)

const (
	// MaxSavedBytes is the most that is kept of a failed reply.
	MaxSavedBytes = 256 << 10
	// ShortPromptBytes fits any model. If it overflows, the settings are at fault and no split will help.
	ShortPromptBytes = 4 << 10
)

// ApproxTokens estimates the tokens in a text of this many bytes.
func ApproxTokens(bytes int) int { return (bytes + 3) / 4 }

// Progress is told how a call to an endpoint goes.
type Progress interface {
	// Sent is called before each request, and Heard whenever more of its reply arrives.
	Sent()
	Heard()
}

// Reviewer makes single attempts, and is safe for concurrent use.
type Reviewer interface {
	Call(ctx context.Context, request Request) (Reply, *Error)
	// Version describes the installed program or the endpoint. It asks no model.
	Version(ctx context.Context) (string, *Error)
	Traits() Traits
}

// Traits says what a reviewer is and what it can do.
type Traits struct {
	Model string
	// Server is the host and port of an endpoint.
	Server string
	// Identity lists whatever else decides the answer. It holds no key.
	Identity                            []string
	ReadsCheckout, CanEdit, CanUseTools bool
	// MarksCache says that Request.SharedBytes is written to a cache, at a price.
	MarksCache bool
}

// Request is one question.
type Request struct {
	Prompt, SchemaName string
	Schema             json.RawMessage
	// SharedBytes is the length of the prompt's start that other questions repeat, and that is worth caching.
	SharedBytes int
	// Progress and NoFormat are set by the client. NoFormat leaves the schema to the prompt.
	Progress Progress
	NoFormat bool
	// Dir is where an agent works. Empty means the checkout.
	Dir string
	// Edit lets the agent change the files in Dir, which must then be set.
	Edit bool
	// Accept is given each complete reply. An error makes the reply malformed.
	Accept func(reply []byte) error
	// Drain, once closed, stops new attempts. The one in flight goes on.
	Drain <-chan struct{}

	// Tools are the look-ups that the model may ask for. Without any, the fields below are ignored.
	Tools []Tool
	// ToolNote tells the model of its tools. It follows the prompt only in a request that does offer them.
	ToolNote string
	// Turns are the earlier replies in this conversation, with their results filled in.
	Turns []Turn
	// MustAnswer forbids further look-ups.
	MustAnswer bool
	// AcceptTurn is called in place of Accept when the reply asks for look-ups.
	AcceptTurn func(Turn)
}

// Tool describes a look-up to the model. Parameters is a JSON Schema.
type Tool struct {
	Name, Description string
	Parameters        json.RawMessage
}

// ToolCall is one look-up that the model asked for. Arguments is the model's text, which need not be valid JSON.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Result    string `json:"result,omitempty"`
}

// Turn is a reply that asks for look-ups. It is stored as JSON and sent again with the results filled in.
type Turn struct {
	Text  string     `json:"text,omitempty"`
	Calls []ToolCall `json:"calls"`
	// Opaque is what a vendor needs echoed, such as Gemini's thought signatures.
	Opaque json.RawMessage `json:"opaque,omitempty"`
	// By is a digest of the endpoint that made the turn. No other is sent Opaque.
	By string `json:"by,omitempty"`
}

// Usage sums what all attempts at a question cost, as far as the provider says.
// InputTokens includes the tokens read from and written to the cache, and OutputTokens those of reasoning.
type Usage struct {
	Attempts, InputTokens, OutputTokens             int
	CachedTokens, CacheWriteTokens, ReasoningTokens int
	CostUSD                                         float64
	// TurnedAway counts the attempts that the service refused or could not take, which cost nothing.
	TurnedAway int
	// Replies counts the attempts that got a whole reply.
	Replies int
	// Origin is set if the question got an answer or a turn.
	Origin Origin
}

// Origin says who replied, and what it had to do without.
type Origin struct {
	Provider config.ProviderName
	// Model is empty where the provider chooses.
	Model string
	// Fallback marks an endpoint that stood in for the reviewer. It never reads the checkout.
	Fallback bool
	Dropped  []Feature
}

// String returns PROVIDER:MODEL, or the provider alone.
func (o Origin) String() string { return strings.TrimSuffix(string(o.Provider)+":"+o.Model, ":") }

// Feature is a part of a request that a reviewer may not take.
type Feature string

// The features. Without FeatureSchema, the schema is in the prompt and nothing enforces it.
const (
	FeatureTools  Feature = "tools"
	FeatureSchema Feature = "schema"
	FeatureEffort Feature = "effort"
)

// Add adds the counts and the cost of other.
func (u *Usage) Add(other Usage) {
	u.Attempts += other.Attempts
	u.TurnedAway += other.TurnedAway
	u.Replies += other.Replies
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.CachedTokens += other.CachedTokens
	u.CacheWriteTokens += other.CacheWriteTokens
	u.ReasoningTokens += other.ReasoningTokens
	u.CostUSD += other.CostUSD
}

// Reply is the outcome of one attempt. Its usage counts even if the attempt failed.
type Reply struct {
	Text []byte
	// Turn is set, in place of Text, when the model asks for look-ups.
	Turn  *Turn
	Usage Usage
	Form  Form
	// Dropped lists what the reviewer would not take.
	Dropped []Feature
}

// Form says whether an endpoint streamed its reply, and whether it took tools and a schema with the request.
type Form struct{ Streamed, Tools, Schema bool }

// PromptWithSchema is the prompt for a reviewer that has no other way to be given the schema.
func (r Request) PromptWithSchema() string {
	if len(r.Schema) == 0 {
		return r.Prompt
	}
	return r.Prompt + "\n\nEnd with one JSON object that fits this JSON Schema, and write nothing after it:\n" +
		string(r.Schema) + "\n"
}
