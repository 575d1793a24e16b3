package eval

import (
	"slices"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/review"
	"github.com/clawrun/clawrun/state"
)

// Result is what an evaluation came to.
type Result struct {
	Configurations []*Figures `json:"configurations"`
	Repeat         int        `json:"repeat"`
	// Judge is the model that matched findings with bugs. If it is empty, their places did.
	Judge string `json:"judge,omitempty"`
	// Paid is what this run has cost, the judge included.
	Paid  state.Usage `json:"paid"`
	Cases []*Case     `json:"cases"`
	// StateDir is empty if the state is in a database.
	StateDir string `json:"-"`
}

// Review is one replay of a case.
type Review struct {
	Configuration string `json:"configuration"`
	Repeat        int    `json:"repeat"`
	// Unfinished, unless empty, says why the review counts in no figure.
	Unfinished string `json:"unfinished,omitempty"`
	Caught     bool   `json:"caught"`
	Blocked    bool   `json:"blocked"`
	// Comments counts the findings that would be posted inline.
	Comments int `json:"comments"`
	// Cost is that of its answers, whichever run paid for them.
	Cost     ask.Cost    `json:"cost"`
	Findings []Finding   `json:"findings"`
	Gaps     []state.Gap `json:"gaps,omitempty"`
	// Notes say where a fallback answered, or the reviewer had to do without something.
	Notes []string `json:"notes,omitempty"`

	plan review.Estimate
}

// Unfinished returns the reviews that count in no figure.
func (r *Result) Unfinished() (reviews []*Review) {
	for _, c := range r.Cases {
		reviews = append(reviews, c.Reviews...)
	}
	return slices.DeleteFunc(reviews, func(r *Review) bool { return r.Unfinished == "" })
}
