package workflow

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/state"
)

// standingTriage returns a person's last decision on a finding, or nil. Their "fixed" ends when it is reopened.
func standingTriage(f *state.Finding) *state.Decision {
	for i := range slices.Backward(f.History) {
		if decision := &f.History[i]; decision.Kind == state.DecisionTriage {
			if decision.Status == state.FindingFixed && f.Status != state.FindingFixed {
				return nil
			}
			return decision
		}
	}
	// An older record has no history, and these statuses come from a person unless one says otherwise.
	if f.Status == state.FindingWontFix || f.Status == state.FindingFalsePositive && len(f.History) == 0 {
		return &state.Decision{Kind: state.DecisionTriage, Status: f.Status}
	}
	return nil
}

// whyTriageStands is empty if revalidate may decide. A person who closed a finding has the
// last word. One who left it open has it until the code changes.
func (r *revalidator) whyTriageStands(f *state.Finding, attempts []state.Patch) string {
	person := standingTriage(f)
	if person == nil {
		return ""
	}
	now, _ := r.survey.snapshot.Digest(citedPath(f)) // A deleted file has none.
	judged := person.File
	if judged == "" && f.Anchor != nil {
		judged = f.Anchor.File
	}
	patched := slices.ContainsFunc(attempts, func(attempt state.Patch) bool {
		return attempt.Status == state.PatchApplied && attempt.CreatedAt > person.CreatedAt
	})
	if person.Status.Unresolved() && (patched || judged != "" && judged != now) {
		return ""
	}
	return triagedAs(person.Status)
}

func triagedAs(status state.FindingStatus) string {
	return fmt.Sprintf("A person triaged this finding as %s, and that stands.", status)
}

// confirmFixed turns fixed into uncertain while validation fails.
//
// Only fix runs commands that the checkout chose, and init takes its commands from the
// checkout. So revalidate runs those of a config file that the operator named, and
// otherwise goes by the last validation of a fix for this finding.
func (r *revalidator) confirmFixed(ctx context.Context, detail *FindingDetail, out *Revalidation) error {
	if err := r.runOperatorsCommands(ctx); err != nil {
		return err
	}
	results, doubt := r.checked, "validation fails: %s."
	for _, result := range results {
		out.Commands = append(out.Commands, patch.Describe(result))
	}
	for _, attempt := range slices.Backward(detail.Patches) {
		if len(results) == 0 && attempt.Status != state.PatchAbandoned {
			results, doubt = attempt.CommandsRun, "the last validation failed: %s. Name a config file with --config to run its commands, or triage the finding."
		}
	}
	if failure := patch.Failure(results); failure != nil {
		out.Outcome = state.FindingUncertain
		out.Reasoning = fmt.Sprintf("It looks fixed, but "+doubt+" %s", patch.Describe(*failure), out.Reasoning)
	}
	return nil
}

func (r *revalidator) runOperatorsCommands(ctx context.Context) error {
	commands := patch.CommandsFor(r.settings.File.Commands, nil, nil, nil).All()
	if r.settings.ConfigFile == "" || len(commands) == 0 || r.checked != nil {
		return nil
	}
	tree, err := r.copyTree(ctx)
	if err != nil {
		return err
	}
	defer r.discard(ctx, tree)
	if err := tree.Connect(); err != nil {
		return err
	}
	r.checked, err = r.runCommands(tree.Context(), tree, commands)
	return err
}
