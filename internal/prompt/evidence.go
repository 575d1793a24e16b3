package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/text"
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

const (
	maxEvidence   = 20
	maxQuoteBytes = 2000
)

// Check keeps each piece of evidence whose file exists: on its lines if they can be found,
// and else on the file. If none is left, dropReason says why.
func (c *Checkout) Check(finding answer.Finding) (checked answer.Finding, dropReason string) {
	var kept []state.Evidence
	for i, claimed := range finding.Evidence {
		piece, reason := c.Place(claimed)
		if reason != "" {
			dropReason = cmp.Or(dropReason, reason)
		} else if !slices.Contains(kept, piece) {
			kept = append(kept, piece)
		}
		// A replacement is safe to offer only on the very lines that the reviewer both named and quoted.
		if i == 0 && (reason != "" || piece.Quote == "" || piece.StartLine == 0 || claimedLines(piece) != claimedLines(claimed)) {
			finding.Replacement = ""
		}
		if len(kept) == maxEvidence {
			break
		}
	}
	if len(kept) == 0 {
		return finding, cmp.Or(dropReason, "it gives no evidence")
	}
	finding.Evidence = kept
	return finding, ""
}

func describe(name string) string { return strconv.Quote(text.Clip(name, maxLabel)) }

// lineRange is inclusive. Its zero value is no line.
type lineRange struct{ start, end int }

func claimedLines(piece state.Evidence) lineRange {
	start, end := max(0, int(piece.StartLine)), max(0, int(piece.EndLine))
	start, end = cmp.Or(start, end), cmp.Or(end, start)
	return lineRange{min(start, end), max(start, end)}
}

// Place corrects one piece of evidence, or says why it has no place.
func (c *Checkout) Place(piece state.Evidence) (placed state.Evidence, problem string) {
	claimed, quotes := claimedLines(piece), quoteForms(string(piece.Quote))
	file, found := c.resolve(piece.Path)
	var cited section
	if found {
		cited = file.whole()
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
	return cited.evidence(piece, cited.findLines(claimed, string(piece.Symbol), len(quotes) > 0)), ""
}

func (c *Checkout) shownSections() []section {
	var sections []section
	for _, name := range c.Shown {
		if file, found := c.Open(name); found {
			sections = append(sections, file.whole())
		}
	}
	return sections
}

func (s section) evidence(piece state.Evidence, lines lineRange) state.Evidence {
	piece.Path, piece.StartLine, piece.EndLine = s.file.Path, state.Line(lines.start), state.Line(lines.end)
	piece.Quote = state.OptionalString(text.Clip(withoutRowPrefixes(string(piece.Quote)), maxQuoteBytes))
	return piece
}

// findLines places evidence that has no usable quote. It returns no line if it cannot.
func (s section) findLines(claimed lineRange, symbol string, misquoted bool) lineRange {
	if present, ok := s.clamp(claimed); ok || misquoted || s.file.Deleted {
		return present
	}
	for _, r := range s.rows {
		if symbol != "" && claimed.start == 0 && slices.Contains(strings.FieldsFunc(r.Text, outline.NotInName), symbol) {
			return s.linesOf(r)
		}
	}
	// Removed lines have no number in the prompt, so reviewers give none, or the old one.
	for _, r := range s.rows {
		if r.Kind == Removed && (claimed.start == 0 || claimed.start == r.Number) {
			return s.linesOf(r)
		}
	}
	return lineRange{}
}

// clamp returns those of the claimed lines that the file has.
func (s section) clamp(claimed lineRange) (lineRange, bool) {
	present := lineRange{max(claimed.start, 1), min(claimed.end, len(s.file.Lines))}
	if s.file.Deleted || present.start > present.end {
		return lineRange{}, false
	}
	return present, true
}

// linesOf returns where a row is in the present file. A removed one is at what replaced it,
// or else spans the code on both sides of the gap: put back, it breaks that anchor.
func (s section) linesOf(r Row) lineRange {
	if r.Kind != Removed {
		return lineRange{r.Number, r.Number}
	}
	all, hunks := s.file.Lines, s.file.Hunks
	if s.file.Deleted || len(all) == 0 {
		return lineRange{}
	}
	within := func(number int) int { return min(max(number, 1), len(all)) }
	if i := sort.Search(len(hunks), func(i int) bool { return hunks[i].Start >= r.At }); i < len(hunks) && hunks[i].Count > 0 {
		return lineRange{within(r.At), within(r.At + hunks[i].Count - 1)}
	}
	beside := lineRange{within(r.At - 1), within(r.At)}
	for beside.start > 1 && strings.TrimSpace(all[beside.start-1]) == "" {
		beside.start--
	}
	for beside.end < len(all) && strings.TrimSpace(all[beside.end-1]) == "" {
		beside.end++
	}
	return beside
}
