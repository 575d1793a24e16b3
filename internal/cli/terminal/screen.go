// Package terminal lays findings and verdicts out for a person, as a compiler does its errors.
//
// Titles, explanations, paths and code come from reviewers and repositories. None of it
// reaches the output with a character that a terminal would obey.
package terminal

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
)

const (
	// minWidth and maxWidth bound a line of prose. A longer one is hard to follow.
	minWidth, maxWidth = 20, 120
	logWidth           = 100
	indent             = "  "
	tab                = "    "
)

// Screen describes where the output goes. Its methods return whole lines.
type Screen struct {
	// Width is the number of columns. Zero means that it is not known.
	Width  int
	Colour bool
	// Program starts each suggested command.
	Program string
	// Root is the reviewed folder. Paths are written relative to Dir, so that a click opens them.
	Root, Dir string
}

// style is a terminal's code for a colour or a weight.
type style string

const (
	plain      style = ""
	bold       style = "1"
	faint      style = "2"
	red        style = "31"
	green      style = "32"
	cyan       style = "36"
	boldRed    style = "1;31"
	boldGreen  style = "1;32"
	boldYellow style = "1;33"
	boldCyan   style = "1;36"
)

// page collects the lines of one view.
type page struct {
	Screen
	strings.Builder
}

func (s Screen) newPage() *page {
	if s.Width == 0 {
		s.Width = logWidth
	}
	s.Width = min(max(s.Width, minWidth), maxWidth)
	return &page{Screen: s}
}

func (p *page) paint(look style, s string) string {
	if !p.Colour || look == plain || s == "" {
		return s
	}
	return fmt.Sprintf("\x1b[%sm%s\x1b[0m", look, s)
}

func (p *page) line(parts ...string) {
	p.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
}

// paragraph wraps body after a label. Later lines start at the margin, or at the indent if there is none.
func (p *page) paragraph(margin, label string, labelLook style, body string, bodyLook style) {
	start, hang := margin, margin
	if label != "" {
		start += p.paint(labelLook, label+":") + " "
		label += ": "
	}
	if margin == "" {
		hang = indent
	}
	for _, line := range wrap(body, p.Width-len(margin)-runewidth.StringWidth(label), p.Width-len(hang)) {
		p.line(start, p.paint(bodyLook, line))
		start = hang
	}
}

// prose writes a reviewer's text. Its code blocks, and its lines that are indented as code, are not wrapped.
func (p *page) prose(label, body string) {
	labelAlone := func() {
		if label != "" {
			p.line(indent, p.paint(bold, label+":"))
		}
	}
	for _, block := range report.SplitBlocks(body) {
		for line := range strings.SplitSeq(block.Text, "\n") {
			switch marker := listMarker().FindString(line); {
			case block.Code:
				labelAlone()
				p.line(indent, tab, p.paint(cyan, codeLine(line)))
			case marker != "" && len(codeLine(marker)) < p.Width/2:
				labelAlone()
				p.listItem(codeLine(marker), line[len(marker):])
			case strings.HasPrefix(line, tab) || strings.HasPrefix(line, "\t"):
				p.line(indent, codeLine(line))
			default:
				p.paragraph(indent, label, bold, line, plain)
			}
			label = ""
		}
	}
}

// listMarker matches the start of a list's item, with the indentation that nests it.
var listMarker = text.Pattern(`^[ \t]*([-*+]|\d{1,3}[.)]) `)

func (p *page) listItem(marker, body string) {
	room := p.Width - len(indent) - len(marker)
	for _, line := range wrap(body, room, room) {
		p.line(indent, marker, line)
		marker = strings.Repeat(" ", len(marker))
	}
}

func codeLine(line string) string { return strings.ReplaceAll(text.Visible(line), "\t", tab) }

// wrap breaks s between words, and inside one only if it is wider than a line. A path or an address
// stays whole, so that it can be clicked. It returns at least one line.
func wrap(s string, first, rest int) []string {
	var lines []string
	line, room := "", first
	endLine := func() { lines, line, room = append(lines, line), "", rest }
	for word := range strings.FieldsSeq(text.OneLine(s)) {
		width := runewidth.StringWidth(word)
		if line != "" && width < room {
			line, room = line+" "+word, room-width-1
			continue
		}
		if line != "" || width > room && width <= rest {
			endLine()
		}
		for width > room && !strings.Contains(word, "/") {
			line = runewidth.Truncate(word, max(room, 0), "")
			if line == "" && room == rest {
				break
			}
			word = word[len(line):]
			width = runewidth.StringWidth(word)
			endLine()
		}
		line, room = word, room-width
	}
	return append(lines, line)
}

// path writes a path of the checkout as it is reached from the working directory.
func (s Screen) path(name string) string {
	if relative, err := filepath.Rel(s.Dir, filepath.Join(s.Root, name)); err == nil && s.Dir != "" {
		name = relative
	}
	return text.Visible(name)
}
