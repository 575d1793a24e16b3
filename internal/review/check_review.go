package review

import (
	"slices"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// checkFunc corrects a finding's evidence, or says why none of it can be kept.
type checkFunc func(answer.Finding) (checked answer.Finding, dropReason string)

// checkReview turns a reply into an answer to store. A nil check keeps every finding as it is.
func checkReview(redact func(string) string, review answer.Review, check checkFunc) ask.Answer {
	const maxSummaryBytes = 600
	out := ask.Answer{Summary: text.Clip(text.OneLine(redact(review.Summary)), maxSummaryBytes)}
	for _, reason := range review.Rejected {
		out.Dropped = append(out.Dropped, state.Drop{Reason: reason, Severity: review.WorstRejected})
	}
	kept := review.Findings
	if check != nil {
		var dropped []state.Drop
		kept, dropped = checkAll(kept, check)
		out.Dropped = append(out.Dropped, dropped...)
	}
	for _, finding := range kept {
		out.Findings = append(out.Findings, redactFinding(redact, finding))
	}
	for i := range out.Dropped {
		drop := &out.Dropped[i]
		drop.Title, drop.Reason = redact(drop.Title), redact(drop.Reason)
	}
	return out
}

func checkAll(reported []answer.Finding, check checkFunc) (kept []answer.Finding, dropped []state.Drop) {
	for _, claimed := range reported {
		if finding, reason := check(claimed); reason == "" {
			kept = append(kept, finding)
		} else {
			dropped = append(dropped, state.Drop{Title: claimed.Title, Reason: reason, Severity: claimed.Severity})
		}
	}
	return kept, dropped
}

// checkoutFor places the evidence of a reviewer that was shown these paths.
func (r *reader) checkoutFor(shown []string) *prompt.Checkout {
	snapshot, diff := r.checkoutMap.Snapshot, r.session.Diff
	return &prompt.Checkout{Shown: shown, Paths: snapshot.Paths(), Open: func(path string) (prompt.File, bool) {
		if diff != nil && !snapshot.Has(path) {
			if i := slices.IndexFunc(diff.Changes, func(c repo.Change) bool { return path != "" && c.OldPath == path }); i >= 0 {
				path = diff.Changes[i].Path
			}
		}
		if file, ok := showableFile(snapshot, diff, path); ok {
			return file, true
		}
		_, changed := diff.Change(path)
		isSpecial := slices.ContainsFunc(snapshot.Specials(), func(s repo.Special) bool { return s.Path == path })
		return prompt.File{Path: path}, changed || isSpecial || snapshot.Has(path)
	}}
}

func redactFinding(redact func(string) string, f answer.Finding) answer.Finding {
	for _, field := range []*string{&f.Title, &f.Reasoning, &f.Recommendation, &f.TestAnalysis, &f.MinimumFixScope} {
		*field = redact(*field)
	}
	if redact(string(f.Replacement)) != string(f.Replacement) {
		f.Replacement = "" // Redacted, it would no longer be a fix.
	}
	optional := []*state.OptionalString{&f.Reproduction, &f.SuggestedTest}
	f.Evidence = slices.Clone(f.Evidence)
	for i := range f.Evidence {
		f.Evidence[i].Path = redact(f.Evidence[i].Path)
		optional = append(optional, &f.Evidence[i].Quote, &f.Evidence[i].Symbol)
	}
	for _, field := range optional {
		*field = state.OptionalString(redact(string(*field)))
	}
	return f
}
