package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/state"
)

// verify gives each finding to a second pass, and reports whether all of them ran.
// A finding whose pass did not run is marked unverified, and still gates.
func (r *run) verify(ctx context.Context, findings []state.Finding, from source) bool {
	var checking sync.WaitGroup
	for i := range findings {
		finding := &findings[i]
		// A finding in a likely secret file is never shown to a model.
		shown := slices.ContainsFunc(from.files, func(file prompt.File) bool { return file.Path == citedPath(finding) })
		if !shown || r.isSettled(finding.ID) || r.isUpheld(finding) {
			continue
		}
		checking.Go(func() {
			check, err := r.secondPass(ctx, finding, from)
			if err != nil {
				check = answer.Verification{Outcome: state.Unverified, Reason: r.redact(err.Error())}
			}
			finding.Verification = &state.Verification{Outcome: check.Outcome, Reason: check.Reason}
			if finding.Anchor != nil {
				finding.Verification.File = finding.Anchor.File
			}
		})
	}
	checking.Wait()
	missed := 0
	for _, finding := range findings {
		if finding.Verification != nil && finding.Verification.Outcome == state.Unverified {
			missed++
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unverified += missed
	return missed == 0
}

// isUpheld reports whether a person has triaged a finding as open on this very content, which overrules a second pass.
func (r *run) isUpheld(finding *state.Finding) bool {
	stored, found := r.known.get(finding.ID)
	if !found || len(stored.History) == 0 {
		return false
	}
	last := stored.History[len(stored.History)-1]
	digest, _ := r.survey.snapshot.Digest(citedPath(finding)) // A deleted file has none.
	return last.Kind == state.DecisionTriage && last.Status == state.FindingOpen && last.File == digest
}

func (r *run) secondPass(ctx context.Context, finding *state.Finding, from source) (answer.Verification, error) {
	var check answer.Verification
	client := r.panel.client
	if client == nil {
		return check, errors.New("a second pass needs a model, and the provider is builtin")
	}
	request := provider.Request{
		Prompt:     prompt.Verify(claimOf(finding), from.files, r.settings.Review.PromptBytes),
		SchemaName: "verification", Schema: answer.SchemaFor[answer.Verification](),
	}
	request.Accept = func(reply []byte) (err error) {
		check, err = answer.Parse[answer.Verification](reply)
		if err == nil && check.Outcome != state.Confirmed && check.Outcome != state.Refuted {
			err = fmt.Errorf("the outcome is %.40q, not confirmed or refuted", check.Outcome)
		}
		return err
	}
	key := keyFor(client, request.Schema, request.Prompt)
	stored, err := r.answers.find(ctx, key)
	switch {
	case err != nil:
	case stored != nil && stored.Verification != nil:
		r.countReuse()
	default:
		if err = r.budget.reserve(approxTokens(len(request.Prompt))); err == nil {
			stored, err = r.ask(ctx, client, key, request, func() storedAnswer {
				check.Reason = r.redact(check.Reason)
				return storedAnswer{Verification: &check}
			})
		}
	}
	if err != nil {
		return check, err
	}
	return *stored.Verification, nil
}

// claimOf is a finding as its reviewer worded it.
func claimOf(f *state.Finding) answer.Finding {
	return answer.Finding{
		Title: f.Title, Category: f.Category, Severity: f.Severity, Confidence: f.Confidence, Evidence: f.Evidence,
		Reasoning: f.Reasoning, Reproduction: f.Reproduction, Recommendation: f.Recommendation,
		TestAnalysis: f.TestAnalysis, SuggestedTest: f.SuggestedTest, MinimumFixScope: f.MinimumFixScope,
	}
}
