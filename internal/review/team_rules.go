package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/rules"
)

// teamRules gathers the rules of the caller, of the config and of the rule files.
func (r *run) teamRules(files ruleFiles) (rules.Set, error) {
	s := r.session
	given, err := rules.FromConfig("rules", r.options.Rules)
	if err != nil || !r.lanes.HasModel() {
		return nil, err
	}
	for _, rule := range s.Rules {
		if !slices.ContainsFunc(r.checkoutMap.Snapshot.Paths(), rule.Matches) {
			s.Warn(fmt.Sprintf("%s matches no file; its paths start at the root, as in **/*.sql", rule.Source))
		}
	}
	s.Warn(files.warnings...)
	return slices.Concat(given, s.Rules, files.rules), files.err
}

// ruleFiles is the outcome of reading the rule files.
type ruleFiles struct {
	rules    rules.Set
	warnings []string
	err      error
}

// readRuleFiles reads those of a change from its base, and else those of the map's tree.
func (r *run) readRuleFiles(ctx context.Context) (read ruleFiles) {
	switch s := r.session; {
	case !r.lanes.HasModel() || s.Settings.File.IgnoreRuleFiles:
	case s.Diff != nil:
		read.rules, read.warnings, read.err = rules.FromBase(ctx, s.Checkout, s.Diff, s.Redact)
	default:
		read.rules, read.warnings, read.err = rules.FromTree(ctx, s.Checkout, r.checkoutMap.Snapshot, s.Head.Commit, s.Redact)
	}
	return read
}

// plannedRules sums up the rules of each question.
func plannedRules(set rules.Set, choices []rules.Choice) []PlannedRule {
	planned := []PlannedRule{}
	for _, longest := range set.Join(choices) {
		entry := PlannedRule{Source: longest.Rule.Source, Paths: append([]string{}, longest.Rule.Paths...), Bytes: len(longest.Text)}
		for _, part := range slices.Concat(choices...) {
			if part.Rule == longest.Rule {
				entry.Questions, entry.Cut = entry.Questions+min(1, len(part.Text)), entry.Cut || part.IsCut()
			}
		}
		planned = append(planned, entry)
	}
	return planned
}
