package fix

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/reviewers"
	"github.com/clawrun/clawrun/state"
)

// whyTriageStands is empty if revalidate may decide. A person who closed a finding has the
// last word. One who left it open has it until the code changes.
func (r *revalidator) whyTriageStands(f *state.Finding, attempts []state.Patch) string {
	person := findings.StandingTriage(f)
	if person == nil {
		return ""
	}
	now, _ := r.checkoutMap.Snapshot.Digest(findings.CitedPath(f)) // A deleted file has none.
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
func (r *revalidator) confirmFixed(ctx context.Context, detail *history.FindingDetail, out *Revalidation) error {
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
	commands := patch.CommandsFor(patch.Configured{Commands: r.session.Settings.File.Commands}, nil, nil, nil).All()
	if r.session.Settings.ConfigFile == "" || len(commands) == 0 || r.checked != nil {
		return nil
	}
	tree, err := r.run.copyTree(ctx)
	if err != nil {
		return err
	}
	defer reviewers.Discard(ctx, r.session, tree.Tree)
	if err := tree.Connect(); err != nil {
		return err
	}
	r.checked, err = r.run.runCommands(tree.Context(), tree, commands)
	return err
}
