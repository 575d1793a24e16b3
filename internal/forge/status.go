package forge

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// syncStatus sets the commit status unless it is set already: GitHub takes only 1,000 for a commit under one name.
func (p *publication) syncStatus(ctx context.Context) error {
	want := Status{Name: path.Join("clawrun", p.prefix), State: statusState(p.report), Description: statusText(p.report), URL: p.result.Summary}
	latest, err := p.api.Statuses(ctx, p.commit)
	if err != nil || slices.Contains(latest, want) {
		return err
	}
	return p.api.SetStatus(ctx, p.commit, want)
}

// statusState never lets a review that did not finish satisfy a required check.
func statusState(r *report.Report) StatusState {
	switch {
	case r.Verdict == state.VerdictFail:
		return StatusFailure
	case r.Unfinished() || r.Verdict == "":
		return StatusError
	default:
		return StatusSuccess
	}
}

// statusText holds only our own words, and so stays within GitHub's 140 characters.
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
	if len(parts) == 0 {
		parts = append(parts, "no new findings")
	}
	if r.Unfinished() {
		parts = append(parts, "review incomplete")
	}
	return fmt.Sprintf("%.10s: %s", r.Verdict, strings.Join(parts, ", "))
}
