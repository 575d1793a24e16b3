package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/rules"
)

// loadTeamRules gathers the rules of the caller, of the config and, for questions about a change,
// of the rule files. Those stay out of prompts about whole features, whose stored answers must hold.
func (r *run) loadTeamRules(files ruleFiles) error {
	s := r.session
	given, err := rules.FromConfig("rules", r.options.Rules)
	if err != nil || !r.lanes.hasModel() {
		return err
	}
	for _, rule := range s.Rules {
		if !slices.ContainsFunc(r.checkoutMap.Snapshot.Paths(), rule.Matches) {
			s.Warn(fmt.Sprintf("%s matches no file; its paths start at the root, as in **/*.sql", rule.Source))
		}
	}
	r.teamRules = slices.Concat(given, s.Rules, files.rules)
	s.Warn(files.warnings...)
	return files.err
}

// ruleFiles is the outcome of reading the base commit's rule files.
type ruleFiles struct {
	rules    rules.Set
	warnings []string
	err      error
}

func (r *run) readRuleFiles(ctx context.Context) (read ruleFiles) {
	if s := r.session; r.lanes.hasModel() && r.options.readsChange() && !s.Settings.File.IgnoreRuleFiles {
		read.rules, read.warnings, read.err = rules.FromBase(ctx, s.Checkout, s.Diff, s.Redact)
	}
	return read
}

// rulesForWhole returns the rules of a prompt that shows these files whole. In a diff run only the changed ones count.
func (r *reader) rulesForWhole(paths []string) rules.Choice {
	if diff := r.session.Diff; diff != nil {
		var changed []string
		for _, path := range paths {
			if change, found := diff.Change(path); found {
				changed = append(changed, change.Names()...)
			}
		}
		paths = changed
	}
	return r.teamRules.For(rules.Limit(r.session.Settings.Review.PromptBytes), paths...)
}

// setRules notes which rules a question carries, and warns of each that it lacks room for.
func (r *reader) setRules(q *question, choice rules.Choice) {
	q.rules = choice
	for _, part := range choice {
		if part.IsCut() {
			r.session.Warn(fmt.Sprintf("a prompt has no room for all of %s: the rules for one file may take a quarter of "+
				"CLAWPATCH_PROMPT_BYTES, so shorten them or raise it", part.Rule.Source))
		}
	}
}

// PlannedRule is a rule that a [Plan]'s questions carry. workflow.PlannedRule documents the fields.
type PlannedRule struct {
	Source           string
	Paths            []string
	Questions, Bytes int
	Cut              bool
}

// plannedRules sums up the rules of each question.
func plannedRules(set rules.Set, choices []rules.Choice) []PlannedRule {
	var planned []PlannedRule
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
