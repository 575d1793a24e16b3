package change

import (
	"slices"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/prompt"
)

// span is a run of lines, with both ends included.
type span struct{ start, end int }

func (s span) length() int { return s.end - s.start + 1 }

func (s span) widened(by int) span { return span{s.start - by, s.end + by} }

func (s span) within(outer span) span { return span{max(s.start, outer.start), min(s.end, outer.end)} }

func spanOf(d outline.Declaration) span { return span{d.Start, d.End} }

// tier says how an excerpt competes for room. Each tier chooses before the next.
type tier int

const (
	// hunkMargin is the few lines around a hunk.
	hunkMargin tier = iota
	// enclosing is the declaration that holds a hunk.
	enclosing
	// related is what the change uses, and what uses it. It has an allowance.
	related
)

// excerpt is unchanged code that may be worth showing.
type excerpt struct {
	file  *source
	spans []span
	tier  tier
	// rank orders the excerpts of a tier, lowest first.
	rank int
	// origin is the change that calls for it.
	origin *edit
}

// Lengths, in lines.
const (
	// A hunk's declaration is shown whole up to wholeDeclaration, and else for declarationWindow each way.
	wholeDeclaration  = 120
	declarationWindow = 30
	// The same, in a test.
	wholeTest  = 30
	testWindow = 4
	// plainWindow is shown each way where no declaration holds the hunk.
	plainWindow = 10
	// fileStart is shown of a file that has no changed line to show.
	fileStart = 8
	// maxDefinition is the most that is shown of a declaration that the change uses.
	maxDefinition = 50
	// maxComment is the most that is shown of the comment above it.
	maxComment = 20
	// maxHeadings is how many enclosing lines introduce an excerpt.
	maxHeadings = 6
)

// surroundings returns the excerpts that put each hunk in its place.
func (p *piece) surroundings() []excerpt {
	at := func(t tier, spans ...span) excerpt {
		return excerpt{file: p.source, spans: spans, tier: t, origin: p.edit, rank: p.rank()}
	}
	if len(p.rows) == 0 {
		if p.change.Kind == takenBack {
			return lists.Map(p.own, func(unit *Unit) excerpt { return at(enclosing, p.placeOf(unit)) })
		}
		if p.change.Mode == "" && p.unlisted == 0 {
			return nil
		}
		return []excerpt{at(enclosing, span{1, fileStart})}
	}
	whole, window := wholeDeclaration, declarationWindow
	if p.isTest {
		whole, window = wholeTest, testWindow
	}
	var found []excerpt
	for _, rows := range p.hunks() {
		// A removal stands between two lines, so its span ends before it starts.
		hunk := span{rows[0].At, rows[len(rows)-1].After() - 1}
		found = append(found, at(hunkMargin, p.introduced(hunk.widened(margin), p.firstWorded(hunk))...))
		switch {
		case mapper.IsProse(p.path):
		case isNotebook(p.path):
			found = append(found, at(enclosing, p.block(hunk.start).within(hunk.widened(whole))))
		case p.language == nil:
			found = append(found, at(enclosing, hunk.widened(2*margin)))
		case !slices.ContainsFunc(rows, func(r prompt.Row) bool { return p.sideOf(r).isCode(r.Number) }):
			// A comment, an import or a long string can be judged by less.
			found = append(found, at(enclosing, p.frame(hunk.start, wholeTest, margin)))
		default:
			for _, line := range []int{hunk.start, hunk.end} {
				found = append(found, at(enclosing, p.frame(line, whole, window)))
			}
		}
	}
	return found
}

// firstWorded returns the line whose headings are those of a hunk. A blank line has none.
func (s *source) firstWorded(hunk span) int {
	for line := hunk.start; line <= min(hunk.end+margin, len(s.lines)); line++ {
		if outline.HasWord(s.lines[line-1]) {
			return line
		}
	}
	return hunk.start
}

// rank puts what code calls for before what a test does, and that before prose and vendored files.
func (e *edit) rank() int {
	switch {
	case mapper.IsProse(e.path) || mapper.LooksForeign(e.path):
		return 2 * maxExcerpts
	case e.isTest:
		return maxExcerpts
	default:
		return 0
	}
}

// frame returns the outermost declaration around a line if it has at most whole lines, and else
// a window of it. A type counts only where the line is in none of its functions.
func (s *source) frame(line, whole, window int) span {
	around := s.outline().Around(line)
	here := span{line, line}
	for i, d := range around {
		switch {
		case d.Kind == outline.Type && i < len(around)-1 && around[len(around)-1].Kind != outline.Value:
		case spanOf(d).length() <= whole:
			return spanOf(d)
		case i+1 < len(around) && around[i+1].Kind == outline.Function && d.Kind == outline.Function && around[i+1].Name != "":
			// A named function within a huge one is a unit of its own.
		case d.Kind == outline.Type:
			return here.widened(min(window, plainWindow)).within(spanOf(d))
		default:
			return here.widened(window).within(spanOf(d))
		}
	}
	return here.widened(min(window, margin))
}

// block returns the lines under the heading that encloses a line.
func (s *source) block(line int) span {
	line = min(line, len(s.lines))
	block := span{line, line}
	if line > 0 && s.headings()[line-1] >= 0 {
		block.start = s.headings()[line-1] + 1
		for block.end < len(s.lines) && outline.Indent(s.lines[block.end]) > outline.Indent(s.lines[block.start-1]) {
			block.end++
		}
	}
	return block
}

// introduced adds to lines the headings that enclose one of them: its conditions, function and type.
func (s *source) introduced(lines span, line int) []span {
	spans := []span{lines}
	line = min(line, len(s.lines))
	if line < 1 || mapper.IsProse(s.path) {
		return spans
	}
	for heading := s.headings()[line-1]; heading >= 0 && len(spans) <= maxHeadings; heading = s.headings()[heading] {
		// A directive or a label is not indented, and so passes for a heading.
		if s.language == nil || outline.HasWord(s.outline().Code[heading]) && s.lines[heading][0] != '#' {
			spans = append(spans, span{heading + 1, heading + 1})
		}
	}
	for _, d := range s.outline().Around(line) {
		spans = append(spans, span{d.Line, d.Line})
	}
	return spans
}

// definition returns a declaration, cut down if it is long. Of a long type that leaves its start.
func (s *source) definition(d outline.Declaration) []span {
	shown := span{max(d.Start, d.Line-maxComment), min(d.End, d.Line+maxDefinition)}
	if d.End > shown.end && d.Kind != outline.Function {
		shown.end = d.Line + plainWindow
	}
	return s.introduced(shown, d.Line)
}
