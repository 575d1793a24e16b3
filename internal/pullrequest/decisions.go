package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// Restore gives a store the dismissals that a pull request remembers, so that a lost state loses none.
// A person's later decision in the store stands.
func Restore(ctx context.Context, store *state.Store, dismissed []state.Finding) error {
	for _, finding := range dismissed {
		decision := finding.History[len(finding.History)-1]
		lacks := func(stored *state.Finding) bool {
			last := lastTriage(stored)
			return last == nil || last.CreatedAt < decision.CreatedAt
		}
		if stored, err := store.Findings().Get(ctx, finding.ID); err == nil && !lacks(&stored) {
			continue
		}
		err := store.Findings().Upsert(ctx, []string{finding.ID}, func(_ string, stored *state.Finding) error {
			if stored.ID == "" {
				*stored = finding
			} else if lacks(stored) {
				apply(stored, decision)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("restore the dismissal of %.80q: %w", finding.ID, err)
		}
	}
	return nil
}

// Reconsider brings into a run's report what people have decided since, and reaches its verdict again. It asks no reviewer.
// forged names the files of the store that the change under review wrote.
func Reconsider(ctx context.Context, store *state.Store, r *report.Report, forged []string) error {
	before, changed := r.Items, false
	r.Items = slices.Clone(before)
	for i := range r.Items {
		finding := &r.Items[i].Finding
		if slices.Contains(forged, "findings/"+finding.ID+".json") {
			continue
		}
		stored, err := store.Findings().Get(ctx, finding.ID)
		if _, unreadable := errors.AsType[*state.UnreadableError](err); unreadable || errors.Is(err, state.ErrNotFound) {
			continue
		}
		if err != nil {
			return fmt.Errorf("read the decisions on the findings: %w", err)
		}
		changed = adopt(finding, &stored) || changed
	}
	if changed {
		r.Verdict, r.Reasons = reverdict(r, before)
	}
	return nil
}

// adopt gives a reported finding a person's newer decision, if that covers what was reported.
func adopt(reported, stored *state.Finding) bool {
	decision := lastTriage(stored)
	if decision == nil || slices.ContainsFunc(reported.History, func(known state.Decision) bool { return known.CreatedAt >= decision.CreatedAt }) {
		return false
	}
	sameContent := decision.File == citedDigest(reported)
	graver := decision.Grounds != nil && reported.Severity.Rank() < decision.Grounds.Severity.Rank()
	if !sameContent && (decision.Status == state.FindingFixed || findings.IsDismissal(decision.Status) && graver) {
		return false
	}
	if apply(reported, *decision); decision.Status == state.FindingOpen && stored.Verification == nil {
		reported.Verification = nil // A person overruled the second pass.
	}
	return true
}

// reverdict weighs r's items in place of those that it had. A report does not hold every
// fact that the run's gate had, so the reasons that do not count findings are carried over.
func reverdict(r *report.Report, before []report.Item) (state.Verdict, []string) {
	gate := findings.Gate{FailOn: cmp.Or(r.FailOn, state.SeverityHigh), Items: before, Coverage: &state.Coverage{Complete: true}}
	_, counted := gate.Verdict()
	gate.Items = r.Items
	verdict, reasons := gate.Verdict()
	wording := func(reason string) string { return strings.TrimLeftFunc(reason, unicode.IsDigit) }
	for _, reason := range r.Reasons {
		if !slices.ContainsFunc(counted, func(other string) bool { return wording(other) == wording(reason) }) {
			reasons = append(reasons, reason)
		}
	}
	if verdict == state.VerdictPass && len(reasons) > 0 {
		verdict = state.VerdictWarn
	}
	return verdict, reasons
}

func apply(f *state.Finding, decision state.Decision) {
	f.Status, f.History, f.FixedIn = decision.Status, append(slices.Clip(f.History), decision), ""
}

func lastTriage(f *state.Finding) *state.Decision {
	for i := range slices.Backward(f.History) {
		if f.History[i].Kind == state.DecisionTriage {
			return &f.History[i]
		}
	}
	return nil
}

// citedDigest is the digest of the cited file as it was reviewed, or "" for a deleted one.
func citedDigest(f *state.Finding) string {
	if f.Anchor == nil {
		return ""
	}
	return f.Anchor.File
}
