package prompt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/state"
)

const (
	// contextShare is the part of the room, as a divisor, that is kept for context.
	// It is kept even if unused, so that context never moves a cut.
	contextShare = 8
	// mappedSource is the source of the mapper's features. Their summary describes files,
	// so it would change the prompt of one part when another's do.
	mappedSource = "clawrun"
	maxSummary   = 600
)

// Feature is a feature that is read whole.
type Feature struct {
	Record state.Feature
	// Files are reviewed. The signatures that they use are taken from Context, which is ranked best first.
	Files, Context []File
}

// Part is as much of a feature as one prompt holds.
type Part struct {
	// Code is the text for [Review], and Paths are the files that it shows.
	Code  string
	Paths []string

	feature  *featureLayout
	sections []section
}

// featureLayout is what the parts of one feature share.
type featureLayout struct {
	heading string
	room    int
	context []*contextFile
}

// Parts divides a feature into parts of at most room bytes, which together hold every line and every hunk once.
func (f Feature) Parts(room int) ([]*Part, error) {
	layout := &featureLayout{heading: f.heading(), room: room, context: contextFiles(&f)}
	room -= len(layout.heading)
	room -= room / contextShare
	var parts []*Part
	var sections []section
	left := room
	for i := range f.Files {
		file := &f.Files[i]
		rowRoom := room - file.headerSize() - len(Elision)
		if rowRoom < MinRoom/2 {
			return nil, fmt.Errorf("a prompt has no room for %s: raise the prompt budget or shorten the guidance", ShowPath(file.Path))
		}
		runs := Cut(DivideLong(file.whole().rows, rowRoom), rowRoom, func(rows []Row, i int) int { return rows[i].Size() })
		if len(runs) == 0 {
			runs = [][]Row{nil} // An empty file still gets its header.
		}
		for run, rows := range runs {
			next := section{file, rows}
			if len(sections) > 0 && (run > 0 || next.size() > left) {
				parts, sections, left = append(parts, layout.part(sections)), nil, room
			}
			sections, left = append(sections, next), left-next.size()
		}
	}
	if len(sections) > 0 {
		parts = append(parts, layout.part(sections))
	}
	return parts, nil
}

// Halves returns two smaller parts that hold the same lines, for a reviewer that finds
// this one too long. It returns none if there is nothing left to divide.
func (p *Part) Halves() []*Part {
	sections := p.sections
	if len(sections) == 1 {
		first, second := Halve(sections[0].rows)
		if len(first) == 0 {
			return nil
		}
		sections = []section{{sections[0].file, first}, {sections[0].file, second}}
	}
	at := Middle(sections, section.size)
	return []*Part{p.feature.part(sections[:at]), p.feature.part(sections[at:])}
}

// Middle returns the index at which two or more things fall into halves of about the same size.
func Middle[T any](all []T, size func(T) int) int {
	total := 0
	for _, each := range all {
		total += size(each)
	}
	at := 1
	for before := size(all[0]); at < len(all)-1 && 2*before+size(all[at]) <= total; at++ {
		before += size(all[at])
	}
	return at
}

func (l *featureLayout) part(sections []section) *Part {
	part := &Part{feature: l, sections: sections}
	var code strings.Builder
	for _, next := range sections {
		next.write(&code)
		part.Paths = append(part.Paths, next.file.Path)
	}
	// A quarter of the code's size keeps a whole repository under two prompt bytes a source byte.
	const smallContext = 400
	room := min(l.room-len(l.heading)-code.Len(), max(code.Len()/4, smallContext))
	part.Code = l.heading + signaturesFor(sections, l.context, room) + code.String()
	return part
}

func (f Feature) heading() string {
	var out strings.Builder
	out.WriteString("\n=== feature ===\n")
	writeField(&out, "title", f.Record.Title, maxLabel)
	writeField(&out, "kind", string(f.Record.Kind), maxLabel)
	writeField(&out, "touches", joined(slices.Sorted(slices.Values(f.Record.TrustBoundaries)), ", "), maxLabel)
	if f.Record.Source != mappedSource {
		writeField(&out, "summary", f.Record.Summary, maxSummary)
	}
	return out.String()
}
