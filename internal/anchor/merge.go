package anchor

import (
	"cmp"
	"slices"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

// report is one finding of one answer, tied to the tree.
type report struct {
	finding answer.Finding
	answer  int
	wording wording
	place   Place
	anchor  *state.Anchor
	problem *problem
}

// problem is a group of reports that say the same. The first speaks for them all.
type problem struct {
	reports []*report
	known   *entry
}

// finding keeps every cited line: whether a finding gates a change depends on them.
func (p *problem) finding() answer.Finding {
	merged := p.reports[0].finding
	for _, other := range p.reports[1:] {
		for _, piece := range other.finding.Evidence {
			covers := func(kept state.Evidence) bool {
				return kept.Path == piece.Path && kept.StartLine <= piece.StartLine && piece.EndLine <= kept.EndLine
			}
			if !slices.ContainsFunc(merged.Evidence, covers) {
				merged.Evidence = append(slices.Clip(merged.Evidence), piece)
			}
		}
		merged.Preexisting = merged.Preexisting && other.finding.Preexisting
	}
	return merged
}

func (x *Index) newReport(finding answer.Finding, from int) *report {
	made := &report{
		finding: finding, answer: from,
		wording: wording{category: finding.Category, title: finding.Title, reasoning: finding.Reasoning},
	}
	made.problem = &problem{reports: []*report{made}}
	if len(finding.Evidence) == 0 {
		return made
	}
	made.finding.Evidence = slices.Clone(finding.Evidence)
	cited := &made.finding.Evidence[0]
	made.place = Place{Path: cited.Path, Start: int(cited.StartLine), End: int(max(cited.StartLine, cited.EndLine))}
	file := x.files.get(cited.Path)
	switch {
	case file == nil:
		return made
	case len(file.lines) == 0:
		made.anchor = &state.Anchor{Code: codeDigest(nil), File: file.digest}
		return made
	case made.place.Start <= 0:
		made.place, _ = x.followQuote(made.place, string(cited.Quote))
	}
	code := file.extentOf(made.place.Start, made.place.End)
	made.place, made.anchor = file.place(cited.Path, code), file.anchor(code)
	cited.StartLine, cited.EndLine = state.Line(made.place.Start), state.Line(made.place.End)
	if *cited != finding.Evidence[0] {
		made.finding.Replacement = "" // It was written for other lines.
	}
	return made
}

// byPosition is an order that does not depend on how the reviewers listed their findings.
func byPosition(a, b *report) int {
	return cmp.Or(cmp.Compare(a.place.Path, b.place.Path), a.place.Start-b.place.Start, a.place.End-b.place.End,
		cmp.Compare(a.finding.Category, b.finding.Category), cmp.Compare(a.finding.Title, b.finding.Title),
		cmp.Compare(a.finding.Reasoning, b.finding.Reasoning), a.finding.Severity.Rank()-b.finding.Severity.Rank())
}

func worstFirst(a, b *report) int {
	return cmp.Or(a.finding.Severity.Rank()-b.finding.Severity.Rank(),
		a.finding.Confidence.Rank()-b.finding.Confidence.Rank(), byPosition(a, b))
}

// merge groups reports, which are sorted byPosition, into problems. The closest pairs join first.
func merge(reports []*report) []*problem {
	type pair struct {
		a, b  *report
		score float64
	}
	var pairs []pair
	for i, a := range reports {
		for _, b := range reports[i+1:] {
			if b.place.Path != a.place.Path || b.place.Start > a.place.End+nearLines {
				break
			}
			like := a.wording.compare(&b.wording)
			if sameProblem(like, a.place, b.place, a.anchor, b.anchor) {
				pairs = append(pairs, pair{a, b, like.score() + overlap(a.place, b.place)})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(b.score, a.score) })
	for _, next := range pairs {
		if into, from := next.a.problem, next.b.problem; into != from && !toldApart(into, from) {
			into.reports = append(into.reports, from.reports...)
			for _, moved := range from.reports {
				moved.problem = into
			}
		}
	}
	var problems []*problem
	for _, next := range reports {
		if next.problem.reports[0] == next {
			problems = append(problems, next.problem)
		}
	}
	for _, next := range problems {
		slices.SortStableFunc(next.reports, worstFirst)
	}
	return problems
}

// toldApart reports whether one reviewer listed both problems, other than by repeating itself.
func toldApart(first, second *problem) bool {
	for _, a := range first.reports {
		for _, b := range second.reports {
			if a.answer != b.answer {
				continue
			}
			sameReason := a.finding.Reasoning == b.finding.Reasoning || a.wording.compare(&b.wording).reasoning >= 0.5
			if a.place != b.place || !a.wording.sameTitle(&b.wording) || !sameReason {
				return true
			}
		}
	}
	return false
}

// nearLines is how far apart two citations of one problem may lie.
const nearLines = 2

// sameProblem reports whether wording and place together show one problem.
func sameProblem(like likeness, a, b Place, anchorA, anchorB *state.Anchor) bool {
	if gap(a, b) == 0 {
		return like.similar()
	}
	copies := anchorA != nil && anchorB != nil && anchorA.First == anchorB.First
	return gap(a, b) <= nearLines && !copies && like.sameCategory && like.title >= 0.8
}

// overlap is the share of the lines in either place that are in both.
func overlap(a, b Place) float64 {
	both := min(a.End, b.End) - max(a.Start, b.Start) + 1
	return float64(max(0, both)) / float64(max(a.End, b.End)-min(a.Start, b.Start)+1)
}
