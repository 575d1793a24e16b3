package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// Judge gives a run's report its verdict, which is pass only if there is no reason to give.
// It needs nothing but the report, so that a later decision can be weighed without the run.
func Judge(r *report.Report) {
	failOn := cmp.Or(r.FailOn, state.SeverityHigh)
	var blocking, lesser, existing, unverified int
	for i := range r.Items {
		item := &r.Items[i]
		switch {
		case !NeedsAttention(&item.Finding):
			continue
		case item.Existing:
			existing++
		case AwaitsSecondPass(&item.Finding):
		case MayGate(item.Finding.Severity, failOn):
			blocking++
		default:
			lesser++
		}
		if check := item.Finding.Verification; check != nil && check.Outcome == state.Unverified {
			unverified++
		}
	}
	r.Reasons = nil
	give := func(applies bool, format string, args ...any) {
		if applies {
			r.Reasons = append(r.Reasons, fmt.Sprintf(format, args...))
		}
	}
	coverage := cmp.Or(r.Coverage, &state.Coverage{Complete: true})
	give(blocking > 0, "%d unresolved finding(s) at or above %s severity", blocking, failOn)
	give(!coverage.Complete, "coverage is incomplete: %d gap(s)", len(coverage.Gaps))
	give(r.Status != "" && r.Status != state.RunCompleted, "the run did not finish")
	give(unverified > 0, "the second pass did not run for %d finding(s)", unverified)
	give(r.MovedTo != "", "this verdict is for %.12s, and the head has since moved to %.12s", r.Commit, r.MovedTo)
	give(r.NoReviewer, "no reviewer is configured, so only the built-in checks ran")
	give(lesser > 0 && r.IsAdvisory(), "%d unresolved finding(s)", lesser)
	give(lesser > 0 && !r.IsAdvisory(), "%d unresolved finding(s) below %s severity", lesser, failOn)
	give(existing > 0, "%d existing finding(s), older than the change", existing)
	switch {
	case blocking > 0:
		r.Verdict = state.VerdictFail
	case len(r.Reasons) > 0:
		r.Verdict = state.VerdictWarn
	default:
		r.Verdict = state.VerdictPass
	}
}

// Reconsider brings into a run's report what people have decided since on these stored findings, and reaches its
// verdict again. What later reviews made of a finding is about other code, and is left out.
func Reconsider(r *report.Report, stored []state.Finding) {
	byID := make(map[string]*state.Finding, len(stored))
	for i := range stored {
		byID[stored[i].ID] = &stored[i]
	}
	items, changed := slices.Clone(r.Items), false
	for i := range items {
		if decided := byID[items[i].Finding.ID]; decided != nil {
			changed = takeDecision(&items[i].Finding, decided, r.Commit) || changed
		}
	}
	if changed {
		r.Items = items
		Judge(r)
	}
}

// takeDecision gives a reported finding a person's last decision, if that is new and covers what was reported.
func takeDecision(reported, stored *state.Finding, commit string) bool {
	var last *state.Decision
	for i := range stored.History {
		if isPersons(&stored.History[i]) {
			last = &stored.History[i]
		}
	}
	if last == nil || slices.ContainsFunc(reported.History, func(known state.Decision) bool { return isPersons(&known) && known.CreatedAt >= last.CreatedAt }) {
		return false
	}
	// With no files at hand, a version is known by its commit, and a fix is known only on that.
	version := &Version{}
	if last.Grounds != nil && last.Grounds.Commit == commit {
		version.Tree = last.Grounds.Tree
	}
	here := claim{severity: reported.Severity, file: citedDigest(reported)}
	if len(reported.Sightings) > 0 {
		here.sighting = &reported.Sightings[len(reported.Sightings)-1]
	}
	if last.Status == state.FindingFixed {
		if version.Tree == "" && (last.File != here.file || last.Grounds != nil && len(last.Grounds.Added) > 0) {
			return false
		}
	} else if !version.covers(reported, last, here) {
		return false
	}
	reported.Status, reported.History = last.Status, append(slices.Clip(reported.History), *last)
	if isUpheld(reported, here.file) {
		reported.Verification = nil
	}
	return true
}
