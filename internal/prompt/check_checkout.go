package prompt

import (
	"fmt"
	"math"
	"path"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

// Checkout places evidence anywhere in the reviewed tree.
type Checkout struct {
	// Shown are the paths that the reviewer was sent. A vague path or a stray quote is sought there first.
	Shown []string
	// Paths lists every file, for a path that is absolute or lacks its leading folders.
	Paths []string
	// Open returns a file by its present or former name, or false if the checkout has no such thing.
	// One that may not or cannot be read has no Lines.
	Open func(path string) (File, bool)
}

// Check keeps each piece of evidence whose file exists: on its lines if they can be found,
// and else on the file. If none is left, dropReason says why.
func (c *Checkout) Check(finding answer.Finding) (checked answer.Finding, dropReason string) {
	return keepEvidence(finding, c.place)
}

func (c *Checkout) place(piece state.Evidence) (state.Evidence, string) {
	claimed, quotes := claimedLines(piece), quoteForms(string(piece.Quote))
	file, found := c.resolve(piece.Path)
	var cited section
	if found {
		cited = rowsOf(&file, math.MaxInt)
		if lines, ok := cited.findQuote(quotes, claimed); ok {
			return cited.evidence(piece, lines), ""
		}
	}
	if len(quotes) > 0 {
		if holder, lines, ok := findElsewhere(c.shownSections(), quotes); ok {
			return holder.evidence(piece, lines), ""
		}
	}
	if !found {
		return piece, fmt.Sprintf("it cites %s, which is not in the checkout", describe(piece.Path))
	}
	piece.Quote = ""
	if len(file.Lines) == 0 && !file.Deleted {
		return cited.evidence(piece, claimed), ""
	}
	lines, ok := cited.findLines(claimed, string(piece.Symbol), len(quotes) > 0)
	if !ok {
		lines = lineRange{}
	}
	return cited.evidence(piece, lines), ""
}

func (c *Checkout) resolve(cited string) (File, bool) {
	for _, form := range pathForms(cited) {
		if file, found := c.Open(form); found {
			return file, true
		}
	}
	base := path.Base(cleanPath(cited))
	for _, paths := range [][]string{c.Shown, c.Paths} {
		names := map[string]string{}
		for _, name := range paths {
			if path.Base(name) == base {
				names[name] = name
			}
		}
		if name, found := resolveAmong(names, cited); found {
			return c.Open(name)
		}
	}
	return File{}, false
}

func (c *Checkout) shownSections() []section {
	var sections []section
	for _, name := range c.Shown {
		if file, found := c.Open(name); found {
			sections = append(sections, rowsOf(&file, math.MaxInt))
		}
	}
	return sections
}
