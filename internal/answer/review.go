// Package answer defines what reviewers are asked to return, and reads their replies.
package answer

import (
	"bytes"
	"encoding/json"

	"github.com/clawrun/clawrun/state"
)

// Review is a reviewer's answer to a review prompt.
type Review struct {
	Findings []Finding `json:"findings"`
	// Rejected holds one reason for each finding of the reply that could not be read.
	Rejected []string `json:"rejected,omitempty"`
	// WorstRejected is the worst severity among those.
	WorstRejected state.Severity `json:"-"`
	// Earlier is what the reviewer says of the findings that its question listed.
	Earlier []Statement `json:"-"`
	// Summary says what a change does.
	Summary string `json:"-"`
}

// Finding is one problem as a reviewer words it. Its evidence is not yet checked.
// A model writes the keys in this order, so it has named the trigger and the consequence before it grades them.
type Finding struct {
	Title          string               `json:"title"`
	Evidence       []state.Evidence     `json:"evidence"`
	Reproduction   state.OptionalString `json:"reproduction"`
	Reasoning      string               `json:"reasoning"`
	Category       state.Category       `json:"category"`
	Severity       state.Severity       `json:"severity"`
	Confidence     state.Confidence     `json:"confidence"`
	Recommendation string               `json:"recommendation"`

	// These three are asked for only about a whole feature.

	TestAnalysis    string               `json:"whyTestsDoNotAlreadyCoverThis"`
	SuggestedTest   state.OptionalString `json:"suggestedRegressionTest"`
	MinimumFixScope string               `json:"minimumFixScope"`

	// The keys below are asked for only about a change.

	// Preexisting says that the problem is older than the change.
	Preexisting bool `json:"preexisting,omitempty"`
	// Replacement would fix the problem in place of the lines of the first evidence.
	Replacement state.OptionalString `json:"replacement,omitempty"`
	// SameAs is the id of a listed finding that this one repeats.
	SameAs state.OptionalString `json:"sameAs,omitempty"`
}

// Statement is what a reviewer says of a finding from before.
type Statement struct {
	ID          string           `json:"id"`
	Status      StatementStatus  `json:"status"`
	Explanation string           `json:"explanation"`
	Evidence    []state.Evidence `json:"evidence"`
}

// StatementStatus says how a reviewer finds an earlier finding.
type StatementStatus string

// Reopened is for a dismissed finding whose reason no longer holds.
const (
	Holds    StatementStatus = "holds"
	Fixed    StatementStatus = "fixed"
	Reopened StatementStatus = "reopened"
)

// Values lists the statuses.
func (StatementStatus) Values() []StatementStatus { return []StatementStatus{Holds, Fixed, Reopened} }

// ExplanationKey is what a schema calls an explanation. A reply may use either key.
type ExplanationKey string

// Programs get clawpatch's key. Endpoints do not, since a model may refuse to fill in what sounds like its private thoughts.
const (
	Reasoning   ExplanationKey = "reasoning"
	Explanation ExplanationKey = "explanation"
)

// In returns a schema that has this key.
func (k ExplanationKey) In(schema json.RawMessage) json.RawMessage {
	return bytes.ReplaceAll(schema, []byte(`"`+Reasoning+`"`), []byte(`"`+k+`"`))
}

// Inspected is what the reviewer says that it read. It is in clawpatch's schema; coverage never rests on it.
type Inspected struct {
	Files   []string `json:"files"`
	Symbols []string `json:"symbols"`
	Notes   []string `json:"notes"`
}
