package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

// Report is what one answer, or one run of a tool, says.
type Report struct {
	Lane     string
	Findings []answer.Finding
	// Listed holds the ids of the findings that the question listed, and Earlier is what the answer says of them.
	Listed  []string
	Earlier []answer.Statement
	// Pass counts the times that the round had already asked. IsReplay is set if the answer came from the store.
	Pass     int
	IsReplay bool
	// Reviewer names the provider and the model. It is empty for a linter and for the built-in checks.
	Reviewer string
	// ReadMore is set if the answer may rest on more than its prompt: on look-ups, or on what an agent read.
	ReadMore bool
	// Answer is the key of the stored answer, if that has a transcript.
	Answer string
	// Paths lists the files that the question was about. Code is how it showed a change.
	Paths []string
	Code  string
	// TeamRules are the rules that the question carried.
	TeamRules string
}

func (r *Report) isByTool() bool { return r.Reviewer == "" }

// Candidate is one problem on its way through the pipeline.
type Candidate struct {
	// Finding is the problem as it stands in the reviewed version.
	Finding state.Finding
	// From is the first report of it in this run, or nil if it is only known from before.
	From *Report
	// Existing means that it is older than the change, and IsNew that this round made or reopened it.
	Existing, IsNew bool
	// Upheld means that a person has called it real, so that it gets no second pass.
	Upheld bool
	// Steps say what each step decided.
	Steps []string
	// Dropped says why it is not kept, or is empty. IsCut is set if only for want of room.
	Dropped string
	IsCut   bool
	// Unsettled says why a round must ask about it again.
	Unsettled Unsettled

	// facts is what the store is to hold. It is nil if the run has nothing to add.
	facts *state.Finding
	// isSighted is set if the run added a sighting, which then keeps the steps.
	isSighted bool
}

// Note records what a step decided.
func (c *Candidate) Note(format string, args ...any) {
	c.Steps = append(c.Steps, fmt.Sprintf(format, args...))
}

// Gates reports whether the finding fails a gate at this threshold.
func (c *Candidate) Gates(failOn state.Severity) bool {
	return !c.Existing && NeedsAttention(&c.Finding) && MayGate(c.Finding.Severity, failOn)
}

// IsToolsAlone reports whether only linters and the built-in checks have reported it.
func (c *Candidate) IsToolsAlone() bool { return isToolsAlone(&c.Finding) }

// Facts returns what is to be stored of the candidate, or false if nothing is.
func (c *Candidate) Facts() (state.Finding, bool) {
	if c.facts == nil {
		return state.Finding{}, false
	}
	facts := *c.facts
	if facts.Change != "" && facts.Verification != c.Finding.Verification {
		facts.UpdatedAt = state.Now() // Of two copies of a record, the later one has the say.
	}
	facts.FeatureID, facts.Verification = c.Finding.FeatureID, c.Finding.Verification
	if c.isSighted {
		facts.Sightings = slices.Clone(facts.Sightings)
		facts.Sightings[len(facts.Sightings)-1].Steps = c.Steps
	}
	return facts, true
}

// newCandidate makes an open finding of the merged reports of one problem.
func newCandidate(match anchor.Match, reports []Report) Candidate {
	c := Candidate{Finding: FromClaim(match.Finding), From: &reports[match.From[0]], Existing: match.Finding.Preexisting}
	c.Finding.ID, c.Finding.Signature, c.Finding.Anchor = match.ID, match.Signature, match.Anchor
	for _, i := range match.From {
		if from := &reports[i]; !slices.Contains(c.Finding.Lanes, from.Lane) {
			c.Finding.Lanes = append(c.Finding.Lanes, from.Lane)
		}
		if c.From.isByTool() {
			c.From = &reports[i] // What a model reports too is the model's to end.
		}
	}
	c.Note("Reported by the lane %s.", strings.Join(c.Finding.Lanes, " and the lane "))
	if len(match.From) > 1 {
		c.Note("Merged: %d reports cite the same lines in similar words, and the gravest speaks for them.", len(match.From))
	}
	return c
}

func findingsOf(reports []Report) [][]answer.Finding {
	answers := make([][]answer.Finding, len(reports))
	for i, report := range reports {
		answers[i] = report.Findings
	}
	return answers
}
