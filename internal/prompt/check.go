package prompt

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	maxEvidence   = 20
	maxQuoteBytes = 2000
)

// Check holds a finding's evidence against what this part sent. It corrects the evidence
// that it can and removes the rest. If none is left, dropReason says why.
func (p *Part) Check(finding answer.Finding) (checked answer.Finding, dropReason string) {
	return p.CheckWithin(finding, nil)
}

// CheckWithin is Check, except that it also keeps evidence elsewhere in the checkout.
func (p *Part) CheckWithin(finding answer.Finding, checkout *Checkout) (checked answer.Finding, dropReason string) {
	sections := sectionsOf(p.rows)
	return keepEvidence(finding, func(claimed state.Evidence) (state.Evidence, string) {
		piece, reason := p.checkEvidence(sections, claimed)
		if reason != "" && checkout != nil {
			if placed, why := checkout.place(claimed); why == "" {
				return placed, ""
			}
		}
		return piece, reason
	})
}

// keepEvidence keeps the evidence that place has no reason against, as place corrects it.
func keepEvidence(finding answer.Finding, place func(state.Evidence) (state.Evidence, string)) (checked answer.Finding, dropReason string) {
	var kept []state.Evidence
	for i, claimed := range finding.Evidence {
		piece, reason := place(claimed)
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

func (p *Part) checkEvidence(sections []section, piece state.Evidence) (state.Evidence, string) {
	claimed := claimedLines(piece)
	name, known := p.resolve(sections, piece.Path)
	at := slices.IndexFunc(sections, func(s section) bool { return known && s.file().Path == name })
	if known && at < 0 {
		return piece, fmt.Sprintf("it cites only %s, which is context here and is reviewed by its owner", describe(name))
	}
	quotes := quoteForms(string(piece.Quote))
	if at >= 0 {
		if lines, ok := sections[at].findQuote(quotes, claimed); ok {
			return sections[at].evidence(piece, lines), ""
		}
	}
	if holder, lines, ok := findElsewhere(sections, quotes); ok {
		return holder.evidence(piece, lines), ""
	}
	if at < 0 {
		return piece, fmt.Sprintf("it cites %s, which was not sent", describe(piece.Path))
	}
	piece.Quote = ""
	if lines, ok := sections[at].findLines(claimed, string(piece.Symbol), len(quotes) > 0); ok {
		return sections[at].evidence(piece, lines), ""
	}
	where := "no line"
	if claimed.start > 0 {
		where = fmt.Sprintf("line %d, which was not sent,", claimed.start)
	}
	return piece, fmt.Sprintf("it cites %s and no quote that is in %s", where, describe(name))
}

func describe(name string) string { return strconv.Quote(text.Clip(name, maxLabel)) }

// lineRange is inclusive. Its zero value is no line.
type lineRange struct{ start, end int }

func claimedLines(piece state.Evidence) lineRange {
	start, end := max(0, int(piece.StartLine)), max(0, int(piece.EndLine))
	start, end = cmp.Or(start, end), cmp.Or(end, start)
	return lineRange{min(start, end), max(start, end)}
}

func (s section) evidence(piece state.Evidence, lines lineRange) state.Evidence {
	piece.Path, piece.StartLine, piece.EndLine = s.file().Path, state.Line(lines.start), state.Line(lines.end)
	piece.Quote = state.OptionalString(text.Clip(withoutRowPrefixes(string(piece.Quote)), maxQuoteBytes))
	return piece
}

// findLines places evidence that has no usable quote.
func (s section) findLines(claimed lineRange, symbol string, misquoted bool) (lineRange, bool) {
	if len(s.file().Lines) == 0 || s.file().Deleted {
		return lineRange{}, true
	}
	if sent, ok := s.clamp(claimed); ok {
		return sent, true
	}
	if misquoted {
		return lineRange{}, false
	}
	for i := range s {
		if symbol != "" && claimed.start == 0 && slices.Contains(strings.FieldsFunc(s[i].text, notInName), symbol) {
			return s[i].lines(), true
		}
	}
	// Removed lines have no number in the prompt, so reviewers give none, or the old one.
	for i := range s {
		if s[i].kind == removedRow && (claimed.start == 0 || claimed.start == s[i].number) {
			return s[i].lines(), true
		}
	}
	return lineRange{}, false
}

// clamp returns the claimed lines that were sent.
func (s section) clamp(claimed lineRange) (lineRange, bool) {
	span := s.span()
	sent := lineRange{max(claimed.start, span.Start), min(claimed.end, span.End)}
	return sent, sent.start <= sent.end
}

// lines returns where a row is in the present file. A removed one is at what replaced it,
// or else spans the code on both sides of the gap: put back, it breaks that anchor.
func (r *row) lines() lineRange {
	if r.kind != removedRow {
		return lineRange{r.number, r.number}
	}
	all := r.file.Lines
	if r.file.Deleted || len(all) == 0 {
		return lineRange{}
	}
	within := func(number int) int { return min(max(number, 1), len(all)) }
	if r.hunk.Count > 0 {
		return lineRange{within(r.hunk.Start), within(r.hunk.Start + r.hunk.Count - 1)}
	}
	beside := lineRange{within(r.hunk.Start - 1), within(r.hunk.Start)}
	for beside.start > 1 && strings.TrimSpace(all[beside.start-1]) == "" {
		beside.start--
	}
	for beside.end < len(all) && strings.TrimSpace(all[beside.end-1]) == "" {
		beside.end++
	}
	return beside
}

// resolve returns the sent or context file that a reviewer means by cited.
func (p *Part) resolve(sections []section, cited string) (string, bool) {
	names := map[string]string{}
	for _, next := range sections {
		if old := next.file().OldPath; old != "" {
			names[old] = next.file().Path
		}
	}
	for _, file := range p.review.context {
		names[file.path] = file.path
	}
	for _, next := range sections {
		names[next.file().Path] = next.file().Path
	}
	return resolveAmong(names, cited)
}

// pathForms returns what a reviewer may mean by a path as it stands, most literal first.
func pathForms(cited string) []string {
	clean := cleanPath(cited)
	return []string{cited, unquoted(cited), clean, strings.TrimPrefix(clean, "a/"), strings.TrimPrefix(clean, "b/")}
}

// resolveAmong finds cited among the keys of names, and returns the path under that key.
func resolveAmong(names map[string]string, cited string) (string, bool) {
	clean := cleanPath(cited)
	for _, form := range pathForms(cited) {
		if name, ok := names[form]; ok {
			return name, true
		}
	}
	// An agent gives absolute paths, and a model may leave out leading folders.
	for rest, more := clean, path.IsAbs(clean); more; {
		_, rest, more = strings.Cut(rest, "/")
		if name, ok := names[rest]; ok {
			return name, true
		}
	}
	var endings []string
	for form, name := range names {
		if strings.HasSuffix(form, "/"+clean) && !slices.Contains(endings, name) {
			endings = append(endings, name)
		}
	}
	if len(endings) != 1 {
		return "", false
	}
	return endings[0], true
}

// unquoted undoes showPath, whether or not the reviewer kept the quotation marks.
func unquoted(cited string) string {
	for _, form := range []string{cited, `"` + cited + `"`} {
		if name, err := strconv.Unquote(form); err == nil {
			return name
		}
	}
	return cited
}

func cleanPath(cited string) string {
	cited = strings.ReplaceAll(strings.Trim(cited, " \t\r\n`\"'"), `\`, "/")
	if name, lines, found := strings.Cut(cited, ":"); found && strings.Trim(lines, "0123456789:-") == "" {
		cited = name
	}
	return path.Clean(strings.TrimPrefix(cited, "file://"))
}
