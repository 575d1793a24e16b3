package forge

import (
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// standing is what one pull request's review says of a commit. Its summary keeps it, because the
// commit's status may be showing that of another pull request.
type standing struct {
	State       StatusState `json:"state"`
	Description string      `json:"description"`
	// Settled is set for a verdict: a complete review, or one that found a blocker.
	Settled bool `json:"settled,omitempty"`
	// Notice is set where there is no report to show.
	Notice bool `json:"notice,omitempty"`
	// Base is the merge base, if that is known yet.
	Base       string `json:"base,omitempty"`
	BaseBranch string `json:"baseBranch,omitempty"`
	// Override says who let it pass without a verdict, and why.
	Override string `json:"override,omitempty"`
	// url is the summary's.
	url string
}

// outlasts reports whether a verdict stays in spite of later news about the same commit.
func (s standing) outlasts(next standing) bool {
	sameBase := s.Base == next.Base || next.Base == "" && s.BaseBranch == next.BaseBranch
	return s.Settled && !next.Settled && sameBase
}

// standingOf never lets a review that did not finish satisfy a required check, unless it only advises.
func standingOf(r *report.Report) *standing {
	s := &standing{State: StatusSuccess, Description: statusText(r), Base: r.Base}
	s.Settled = r.Verdict == state.VerdictFail || r.Verdict != "" && !r.Unfinished()
	switch {
	case r.Verdict == state.VerdictFail:
		s.State = StatusFailure
	case !s.Settled && !r.IsAdvisory():
		s.State = StatusError
	}
	return s
}

func notice(state StatusState, description string) *standing {
	return &standing{State: state, Description: report.Public(description), Notice: true}
}

// applyOverrides lets a standing that is no verdict pass, if a maintainer has said so and the last report, which may be nil, has no blocker.
func (s *standing) applyOverrides(record *findings.Record, pull Pull, last *report.Report) {
	s.Override = ""
	for _, o := range record.Overrides {
		if o.Head == pull.Head && o.BaseBranch == pull.BaseBranch && !s.Settled && s.State != StatusSuccess && (last == nil || last.Blocking() == 0) {
			s.Override = "overridden by " + o.By + ": " + o.Reason
		}
	}
}

func statusText(r *report.Report) string {
	counts := map[state.Severity]int{}
	for _, item := range r.Items {
		if item.Active() {
			counts[item.Finding.Severity]++
		}
	}
	var parts []string
	for _, severity := range state.SeverityCritical.Values() {
		if counts[severity] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[severity], severity))
		}
	}
	switch {
	case r.Unfinished() && r.Outcome() != "incomplete":
		parts = append(parts, "review incomplete: "+r.WhyUnfinished())
	case r.Unfinished():
		parts = append(parts, r.WhyUnfinished())
	case len(parts) == 0:
		parts = append(parts, "no new findings")
	}
	return fmt.Sprintf("%s: %s", r.Outcome(), strings.Join(parts, ", "))
}
