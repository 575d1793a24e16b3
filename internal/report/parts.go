package report

import (
	"iter"

	"github.com/clawrun/clawrun/internal/text"
)

// These give the parts of a report to a view that lays them out itself. The text is not escaped.

// Marks yields a label and its reason for each thing that qualifies a finding.
func Marks(item Item) iter.Seq2[string, string] { return pairs(item.marks()) }

// Advice yields a label and its text for each part of a finding that follows the reasoning.
func Advice(item Item) iter.Seq2[string, string] { return pairs(item.advice()) }

// Gaps says what a run did not read: a line for each reason, with at most limit names.
func Gaps(r *Report, limit int) (lines []string) {
	for _, group := range r.Gaps() {
		lines = append(lines, group.names(limit, text.OneLine)+parenthesis(group.Reason))
	}
	return lines
}

// LeftOut is [Gaps] for what a rule kept from the models. It names only the files of a change, since a whole tree has many.
func LeftOut(r *Report, limit int) (lines []string) {
	if r.Base != "" {
		for _, group := range r.skipped() {
			lines = append(lines, group.names(limit, text.OneLine)+parenthesis(group.Reason))
		}
	}
	return lines
}

func pairs(parts []labelled) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, part := range parts {
			if !yield(part.Label, part.Text) {
				return
			}
		}
	}
}
