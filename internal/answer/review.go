// Package answer defines what reviewers are asked to return, and reads their replies.
package answer

import "github.com/clawrun/clawrun/state"

// Review is a reviewer's answer to a review prompt.
type Review struct {
	Findings []Finding `json:"findings"`
	// Rejected holds one reason for each finding of the reply that could not be read.
	Rejected []string `json:"rejected,omitempty"`
	// WorstRejected is the worst severity among those.
	WorstRejected state.Severity `json:"-"`
	// Summary says what a change does.
	Summary string `json:"-"`
}

// Finding is one problem as a reviewer words it. Its evidence is not yet checked.
type Finding struct {
	Title           string               `json:"title"`
	Category        state.Category       `json:"category"`
	Severity        state.Severity       `json:"severity"`
	Confidence      state.Confidence     `json:"confidence"`
	Evidence        []state.Evidence     `json:"evidence"`
	Reasoning       string               `json:"reasoning"`
	Reproduction    state.OptionalString `json:"reproduction"`
	Recommendation  string               `json:"recommendation"`
	TestAnalysis    string               `json:"whyTestsDoNotAlreadyCoverThis"`
	SuggestedTest   state.OptionalString `json:"suggestedRegressionTest"`
	MinimumFixScope string               `json:"minimumFixScope"`

	// The keys below are asked for only about a change.

	// Preexisting says that the problem is older than the change.
	Preexisting bool `json:"preexisting,omitempty"`
	// Replacement would fix the problem in place of the lines of the first evidence.
	Replacement state.OptionalString `json:"replacement,omitempty"`
}

// Inspected is what the reviewer says that it read. It is in clawpatch's schema; coverage never rests on it.
type Inspected struct {
	Files   []string `json:"files"`
	Symbols []string `json:"symbols"`
	Notes   []string `json:"notes"`
}
