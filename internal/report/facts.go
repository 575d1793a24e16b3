package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/state"
)

// GapGroup is what went unread for one reason.
type GapGroup struct {
	Reason string
	Names  []string
}

// Gaps lists each reason for which something went unread once.
func (r *Report) Gaps() []GapGroup {
	if r.Coverage == nil {
		return nil
	}
	return r.groupByReason(r.Coverage.Gaps)
}

func (r *Report) skipped() []GapGroup {
	if r.Coverage == nil {
		return nil
	}
	skipped := slices.Clone(r.Coverage.Skipped)
	for i, gap := range skipped {
		skipped[i].Reason += map[state.Seen]string{state.SeenByChecks: "; only the built-in checks read it", state.SeenInPart: "; a model read the rest"}[gap.Seen]
	}
	return r.groupByReason(skipped)
}

// drops lists the reported findings that were not kept.
func (r *Report) drops() []GapGroup {
	if r.Coverage == nil {
		return nil
	}
	var named []state.Gap
	for _, drop := range r.Coverage.Dropped {
		named = append(named, state.Gap{Path: cmp.Or(drop.Title, "a finding") + parenthesis(string(drop.Severity)), Reason: drop.Reason})
	}
	return r.groupByReason(named)
}

// TheChange is what a failure names in place of a feature, where a run asks about the change itself.
const TheChange = "the change"

func (r *Report) groupByReason(gaps []state.Gap) []GapGroup {
	titles := make(map[string]string, len(r.Features))
	for _, feature := range r.Features {
		titles[feature.ID] = feature.Title
	}
	var groups []GapGroup
	positions := map[string]int{}
	for _, gap := range gaps {
		// A failure names its feature, which would keep features that failed alike apart.
		gap.Reason = strings.TrimPrefix(strings.TrimPrefix(gap.Reason, "review "+gap.Feature+": "), "review "+TheChange+": ")
		position, found := positions[gap.Reason]
		if !found {
			position, positions[gap.Reason] = len(groups), len(groups)
			groups = append(groups, GapGroup{Reason: gap.Reason})
		}
		name := cmp.Or(gap.Path, titles[gap.Feature], gap.Feature, "the scope")
		groups[position].Names = append(groups[position].Names, name)
	}
	return groups
}

// names joins at most limit names, each written by quote, and counts the rest.
func (g GapGroup) names(limit int, quote func(string) string) string {
	var shown []string
	for _, name := range g.Names[:min(limit, len(g.Names))] {
		shown = append(shown, quote(name))
	}
	if rest := len(g.Names) - limit; rest > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(shown, ", ")
}

// facts says what a run reviewed, with what, and at what cost.
func (r *Report) facts() []labelled {
	facts := []labelled{{"commit", r.Commit}, {"base", r.Base}, {"provider", r.reviewer()}}
	facts = append(facts, r.reviewerFacts()...)
	if c := r.Coverage; c != nil {
		read := fmt.Sprintf("%d of %s, %d of %s", c.Files.Reviewed, count(c.Files.Total, "file"), c.Lines.Reviewed, count(c.Lines.Total, "line"))
		if r.Base == "" {
			read = fmt.Sprintf("%d of %s, %s", c.Features.Reviewed, count(c.Features.Total, "feature"), read)
		}
		facts = append(facts, labelled{"coverage", read})
	}
	if r.Dropped > 0 {
		facts = append(facts, labelled{"dropped", count(r.Dropped, "reported finding")})
	}
	facts = append(facts, labelled{"usage", r.usage()})
	if r.RunID != "" {
		facts = append(facts, labelled{"run", r.RunID + parenthesis(string(r.Status))})
	}
	return slices.DeleteFunc(facts, func(fact labelled) bool { return fact.Text == "" })
}

func (r *Report) reviewer() string {
	if r.Provider == "" {
		return ""
	}
	name := r.Provider
	if r.Model != "" {
		name += ", model " + r.Model
	}
	return name + parenthesis(r.ProviderReason)
}

// ReviewerNotes returns a sentence on each reviewer that stood in or did without something. They are untrusted text.
func (r *Report) ReviewerNotes() (notes []string) {
	const maxPaths = 5
	for _, reviewer := range r.Reviewers {
		note := reviewer.Name
		if reviewer.Fallback {
			note += " stood in and"
		}
		note += " read " + GapGroup{Names: reviewer.Paths}.names(maxPaths, func(path string) string { return path })
		if len(reviewer.Without) > 0 {
			note += " without the " + strings.Join(reviewer.Without, " and the ") + ", which it would not take"
		}
		if reviewer.Hurried {
			note += " with fewer look-ups than usual, since the budget ran low"
		}
		notes = append(notes, note)
	}
	return notes
}

func (r *Report) reviewerFacts() (facts []labelled) {
	for _, note := range r.ReviewerNotes() {
		facts = append(facts, labelled{"reviewer", note})
	}
	return facts
}

func (r *Report) usage() string {
	u := r.Usage
	if u == nil || *u == (state.Usage{}) {
		return ""
	}
	usage := count(u.Calls, "call") + ", " + count(u.Reused, "stored answer") + " reused"
	if u.InputTokens+u.OutputTokens > 0 {
		usage += fmt.Sprintf(", %d tokens in%s, %d out%s", u.InputTokens, ofWhich(u.CachedTokens, "cached"), u.OutputTokens, ofWhich(u.ReasoningTokens, "of reasoning"))
	}
	if u.CostUSD > 0 {
		usage += fmt.Sprintf(", %.4f USD", u.CostUSD)
	}
	return usage
}

func ofWhich(tokens int, kind string) string {
	if tokens == 0 {
		return ""
	}
	return fmt.Sprintf(" (%d %s)", tokens, kind)
}

// Unfinished reports whether the run was cut short or left something in scope unread.
func (r *Report) Unfinished() bool {
	return r.Coverage != nil && !r.Coverage.Complete || r.RunID != "" && r.Status != "" && r.Status != state.RunCompleted
}

// WhyUnfinished gives the first cause of an unfinished run. It is untrusted text.
func (r *Report) WhyUnfinished() string {
	switch gaps := r.Gaps(); {
	case len(r.Errors) > 0:
		return r.Errors[0]
	case len(gaps) > 0:
		return gaps[0].Reason
	default:
		return "the run did not finish"
	}
}

func parenthesis(s string) string {
	if s == "" {
		return ""
	}
	return " (" + s + ")"
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// capitalize is for our own labels, which are ASCII.
func capitalize(label string) string {
	if label == "" {
		return ""
	}
	return strings.ToUpper(label[:1]) + label[1:]
}
