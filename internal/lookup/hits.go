package lookup

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/clawrun/clawrun/internal/prompt"
)

const (
	maxHits     = 60
	maxHitBytes = 200
	// Up to fewHits are shown with linesAround on each side.
	fewHits, linesAround = 10, 3
)

// hits gathers the result of a search.
type hits struct {
	pattern *regexp.Regexp
	// files holds the first files that match. lineCount and fileCount count all.
	files                []hitFile
	lineCount, fileCount int
	// isUnfinished means that the search stopped early, and hasUnread that a file could not be read.
	isUnfinished, hasUnread bool
}

type hitFile struct {
	path    string
	lines   []string
	numbers []int
}

func (h *hits) add(path string, lines []string) {
	file := hitFile{path: path, lines: lines}
	for i, line := range lines {
		if h.pattern.MatchString(line) {
			file.numbers = append(file.numbers, i+1)
		}
	}
	if len(file.numbers) == 0 {
		return
	}
	h.lineCount, h.fileCount = h.lineCount+len(file.numbers), h.fileCount+1
	if len(h.files) < maxHits {
		h.files = append(h.files, file)
	}
}

// result shows as many hits as fit, and says how many there are.
func (h *hits) result() Result {
	count, around := min(h.lineCount, maxHits), 0
	if count <= fewHits {
		around = linesAround
	}
	result := h.show(count, around)
	for len(result.Text) > maxBodyBytes {
		if around == 0 {
			count--
		}
		around = 0
		result = h.show(count, around)
	}
	switch {
	case h.lineCount == 0:
		result.Text = "No line matches. Case matters.\n"
	case count == h.lineCount:
		result.Text += fmt.Sprintf("(That is all: %d line(s) in %d file(s).)\n", h.lineCount, h.fileCount)
	default:
		result.Text += fmt.Sprintf("(%d of %d lines in %d file(s) are left out. Narrow the query or the path.)\n", h.lineCount-count, h.lineCount, h.fileCount)
	}
	if h.isUnfinished {
		result.Text += "(The search stopped early, so more may match.)\n"
	}
	if h.hasUnread {
		result.Text += "(Files that are too large or unreadable were not searched.)\n"
	}
	return result
}

// show takes hits from the files in turn, so that no file crowds out the rest.
func (h *hits) show(count, around int) (result Result) {
	taken := make([]int, len(h.files))
	for i := 0; count > 0; i = (i + 1) % len(taken) {
		if taken[i] < len(h.files[i].numbers) {
			taken[i], count = taken[i]+1, count-1
		}
	}
	var out strings.Builder
	for i, file := range h.files {
		last := 0
		for _, hit := range file.numbers[:taken[i]] {
			span := Span{file.path, max(hit-around, last+1), min(hit+around, len(file.lines))}
			if last == 0 {
				out.WriteString(header(file.path, "excerpt"))
			} else if around > 0 && span.Start > last+1 {
				out.WriteString(prompt.Elision)
			}
			for number := span.Start; number <= span.End; number++ {
				line, from := file.lines[number-1], 0
				if match := h.pattern.FindStringIndex(line); match != nil {
					from = match[0] - maxHitBytes/3
				}
				out.WriteString(row(number, line, from, maxHitBytes))
			}
			result.Shown, last = append(result.Shown, Span{file.path, hit, hit}), span.End
		}
	}
	result.Text = out.String()
	return result
}
