// Package prompt writes what reviewers are asked, and checks their evidence against it.
//
// A prompt is a pure function of its input and holds no commit id, time or absolute
// path, because its digest is the key of the stored answer. Every line that comes
// from the repository starts with a prefix of ours, so none can pass for a header.
package prompt

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// DefaultBudget is the size limit of a prompt, in bytes, where none is given.
const DefaultBudget = 120_000

const (
	// minRoom is the least that a budget must leave for code.
	minRoom = 256
	// contextShare is the part of the room, as a divisor, that is kept for context.
	// It is kept even if unused, so that context never moves a cut.
	contextShare = 8
)

// File is a file's content and, in a diff-scoped review, what changed in it.
type File struct {
	// OldPath is set if the file was renamed.
	Path, OldPath string
	Lines         []string
	// Deleted files show the lines that their hunks remove or, with no hunk, Lines.
	Deleted bool
	Hunks   []repo.Hunk
}

// Input is one lane's review of one feature.
type Input struct {
	Feature state.Feature
	// Files are reviewed. Context, ranked best first, lends the signatures that they use.
	Files, Context []File
	// Guidance is the lane's and Extra is the operator's.
	Guidance, Extra string
	// Rules, if set, returns the team's rules for a prompt that shows these files.
	Rules func(paths []string) string
	// Budget limits each prompt, in bytes. Zero means DefaultBudget.
	Budget int
}

// Span is the numbered lines of one file in a part. With none, as for a deleted file,
// End is Start-1. A line that is continued over parts is in the span of each.
type Span struct {
	Path       string
	Start, End int
}

// Part is one prompt.
type Part struct {
	Text  string
	Spans []Span

	review *review
	rows   []row
}

// review is what the parts of one Input share.
type review struct {
	input   *Input
	budget  int
	context []*contextFile
}

// Build returns prompts that together hold every line and every hunk of the files once.
// It fails only if the budget leaves no room for code.
func Build(input Input) ([]*Part, error) {
	var paths []string
	for _, file := range input.Files {
		paths = append(paths, file.Path)
	}
	// No part has longer instructions than one that shows every file.
	preamble := len(reviewPreamble(&input, paths))
	shared := &review{input: &input, budget: cmp.Or(input.Budget, DefaultBudget), context: contextFiles(&input)}
	room := shared.budget - preamble - len(closing)
	room -= room / contextShare
	var rows []row
	for i := range input.Files {
		file := &input.Files[i]
		rowRoom := room - headerSize(file)
		if rowRoom < minRoom {
			return nil, fmt.Errorf("a prompt of %d bytes has no room for %s after %d bytes of instructions: "+
				"raise the prompt budget or shorten the guidance", shared.budget, showPath(file.Path), preamble)
		}
		rows = append(rows, rowsOf(file, rowRoom)...)
	}
	var parts []*Part
	for len(rows) > 0 {
		count := nextCut(rows, room)
		parts = append(parts, shared.part(rows[:count]))
		rows = rows[count:]
	}
	return parts, nil
}

// Split returns two smaller parts that hold the same lines, for a reviewer that finds
// this one too long. It reports false if there is nothing left to divide.
func (p *Part) Split() ([]*Part, bool) {
	first, second := halve(p.rows)
	if len(first) == 0 {
		return nil, false
	}
	return []*Part{p.review.part(first), p.review.part(second)}, true
}

func (r *review) part(rows []row) *Part {
	part := &Part{review: r, rows: rows}
	var code strings.Builder
	var paths []string
	for _, next := range sectionsOf(rows) {
		next.write(&code)
		part.Spans, paths = append(part.Spans, next.span()), append(paths, next.span().Path)
	}
	preamble := reviewPreamble(r.input, paths)
	// A quarter of the code's size keeps a whole repository under two prompt bytes a source byte.
	const smallContext = 400
	room := min(r.budget-len(preamble)-code.Len()-len(closing), max(code.Len()/4, smallContext))
	part.Text = preamble + r.contextFor(rows, room) + code.String() + closing
	return part
}
