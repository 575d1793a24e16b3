// Package stats says what the reviews of changes were worth. Each change's record gives a few outcomes,
// and every figure is a sum over one flat list of those.
//
// A change counts on the day of its first round, and a finding on the day it was reported, with what has become of it since.
package stats

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/state"
)

type kind string

// A round is a verdict if it read all of its change. The kinds from fixed on are findings.
const (
	change     kind = "change"
	round      kind = "round"
	verdict    kind = "verdict"
	override   kind = "override"
	fixed      kind = "fixed"
	wrong      kind = "wrong"
	accepted   kind = "accepted"
	open       kind = "open"
	mergedOpen kind = "mergedOpen"
)

// Outcome is one thing that counts. Only a finding has a category and a severity, and only a round a cost.
type Outcome struct {
	Repo, Day, Model, Category, Severity string

	kind                 kind
	tokens, milliseconds int
	usd                  float64
}

// Extract takes the outcomes from a record. [Range.Outcomes] reads them in the same order.
var Extract = history.Extract{Name: "outcomes-2", Of: func(record *findings.Record) (fields []string) {
	add := func(at state.Timestamp, o Outcome) {
		fields = append(fields, string(at), string(o.kind), o.Model, o.Category, o.Severity,
			strconv.Itoa(o.tokens), strconv.Itoa(o.milliseconds), strconv.FormatFloat(o.usd, 'g', -1, 64))
	}
	// A branch with no commit of its own, such as the default one, is no change.
	rounds := slices.DeleteFunc(slices.Clone(record.Rounds), func(r findings.RoundFacts) bool { return r.Head != "" && r.Head == r.Base })
	for i, facts := range rounds {
		if i == 0 {
			add(facts.At, Outcome{kind: change, Model: facts.Reviewer})
		}
		usage := facts.Usage
		o := Outcome{kind: round, Model: facts.Reviewer, tokens: usage.InputTokens + usage.OutputTokens, usd: usage.CostUSD}
		if facts.State != "" {
			o.kind, o.milliseconds = verdict, int(facts.Milliseconds)
		}
		add(facts.At, o)
	}
	for _, each := range record.Overrides {
		add(each.At, Outcome{kind: override})
	}
	for _, f := range record.Findings {
		if became := kindOf(&f); became != "" {
			findings.Regrade(&f)
			add(f.CreatedAt, Outcome{kind: became, Model: reporterOf(&f), Category: string(f.Category), Severity: string(f.Severity)})
		}
	}
	return fields
}}

// kindOf goes by the status, which each round brings in line with its head. It returns "" for a finding that
// was never the author's to act on: a second pass refuted it, or it is older than the change.
func kindOf(f *state.Finding) kind {
	isOlder := len(f.Sightings) > 0 && !slices.ContainsFunc(f.Sightings, func(s state.Grounds) bool { return !s.Preexisting })
	switch {
	case f.Status == state.FindingFalsePositive:
		return wrong
	case f.Status == state.FindingWontFix:
		return accepted
	case findings.IsRefuted(f):
		return ""
	case f.Status == state.FindingFixed:
		return fixed
	case isOlder:
		return ""
	default:
		return open
	}
}

// reporterOf names the model that first reported a finding, or else the lane of the tool.
func reporterOf(f *state.Finding) string {
	if len(f.Sightings) > 0 && f.Sightings[0].Reviewer != "" {
		return f.Sightings[0].Reviewer
	}
	return cmp.Or(cmp.Or(f.Lanes...), "unknown")
}

// Outcomes appends to a list those of a repository that lie in the range, from summaries that [Extract] made.
func (r Range) Outcomes(list []Outcome, repo string, summaries []history.Summary) []Outcome {
	for _, summary := range summaries {
		for fields := summary.Fields; fields != ""; {
			at := fields.Next()
			o := Outcome{Repo: repo, Day: at[:min(len(at), len(r.Until))], kind: kind(fields.Next()), Model: fields.Next(), Category: fields.Next(), Severity: fields.Next()}
			tokens, milliseconds, usd := fields.Next(), fields.Next(), fields.Next()
			if !r.Has(o.Day) {
				continue
			}
			// We wrote the numbers.
			o.tokens, _ = strconv.Atoi(tokens)
			o.milliseconds, _ = strconv.Atoi(milliseconds)
			o.usd, _ = strconv.ParseFloat(usd, 64)
			if o.kind == open && state.Timestamp(at) <= summary.Merged {
				o.kind = mergedOpen
			}
			if len(list) == cap(list) {
				list = slices.Grow(list, len(list)) // By itself, append would copy a long list five times over.
			}
			list = append(list, o)
		}
	}
	return list
}
