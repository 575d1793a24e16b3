package forge

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxDescriptionBytes is GitHub's limit, which is the lowest.
const maxDescriptionBytes = 140

// SetPending says that a review of the commit has been accepted.
func (pub *Publisher) SetPending(ctx context.Context, commit string) error {
	return pub.syncStatus(ctx, commit, Status{State: StatusPending, Description: "review in progress"}, always)
}

// SetError says why a review of the commit ended with no report. A verdict that the commit has stays.
func (pub *Publisher) SetError(ctx context.Context, commit, cause string) error {
	const opening = "not reviewed: "
	return pub.syncStatus(ctx, commit, Status{State: StatusError, Description: opening + cause}, func(current Status) bool {
		return current.State == StatusPending || strings.HasPrefix(current.Description, opening)
	})
}

func always(Status) bool { return true }

// syncStatus sets the commit status unless it is set already: GitHub takes only 1,000 for a commit
// under one name. replaces decides whether another status of ours gives way.
func (pub *Publisher) syncStatus(ctx context.Context, commit string, want Status, replaces func(Status) bool) error {
	if err := checkCommit(commit); err != nil {
		return err
	}
	want.Name, want.Description = path.Join("clawrun", pub.options.Prefix), describe(want.Description)
	if want.State == StatusError && pub.info.NoErrorState {
		want.State = StatusFailure
	}
	return pub.retry(ctx, "set the commit status", func() error {
		latest, err := pub.api.Statuses(ctx, commit)
		if err != nil || slices.ContainsFunc(latest, func(s Status) bool { return s.Name == want.Name && (s == want || !replaces(s)) }) {
			return err
		}
		return pub.api.SetStatus(ctx, commit, want)
	})
}

// describe fits a text to a status. GitHub refuses a character of four bytes there.
func describe(s string) string {
	const lastOfThreeBytes = 0xFFFF
	return text.Clip(text.OneLine(strings.Map(func(r rune) rune {
		if r > lastOfThreeBytes {
			return -1
		}
		return r
	}, s)), maxDescriptionBytes)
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
