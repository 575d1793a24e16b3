package forge

import (
	"fmt"
	"strings"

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
	// url is the summary's.
	url string
}

// outlasts reports whether a verdict stays in spite of later news about the same commit.
func (s standing) outlasts(next standing) bool {
	sameBase := s.Base == next.Base || next.Base == "" && s.BaseBranch == next.BaseBranch
	return s.Settled && !next.Settled && sameBase
}

// standingOf never lets a review that did not finish satisfy a required check.
func standingOf(r *report.Report) *standing {
	s := &standing{State: StatusSuccess, Description: statusText(r), Settled: true, Base: r.Base}
	switch {
	case r.Verdict == state.VerdictFail:
		s.State = StatusFailure
	case r.Unfinished() || r.Verdict == "":
		s.State, s.Settled = StatusError, false
	}
	return s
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
	case r.Unfinished():
		parts = append(parts, "review incomplete: "+r.WhyUnfinished())
	case len(parts) == 0:
		parts = append(parts, "no new findings")
	}
	return fmt.Sprintf("%s: %s", r.Verdict, strings.Join(parts, ", "))
}
