// Package checks holds the offline checks that every change gets: committed
// credentials, conflict markers and files that do not parse. It is not a linter, and a
// file that passes has not been reviewed.
package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// Version changes whenever the same file could give other findings.
const Version = "3"

// maxFindings bounds the findings of one file. Those on changed lines are kept first, and then the worst.
const maxFindings = 50

// File checks one file, whose path is slash-separated and relative to the root. The
// findings cite lines and quote nothing, since any line may hold a secret.
func File(path string, content []byte, changed ...repo.Hunk) []answer.Finding {
	file := &source{path: path, content: text.Decode(content), role: roleOf(path)}
	if strings.Contains(file.content, "\x00") {
		return nil
	}
	findings := conflicts(file)
	if len(findings) == 0 { // Markers explain any failure to parse.
		findings = syntax(file)
	}
	findings = append(findings, credentials(file)...)
	if left := len(findings) - maxFindings; left > 0 {
		rank := func(f answer.Finding) int {
			start, end := int(f.Evidence[0].StartLine), int(f.Evidence[0].EndLine)
			if slices.ContainsFunc(changed, func(hunk repo.Hunk) bool { return start < hunk.Start+hunk.Count && end >= hunk.Start }) {
				return f.Severity.Rank()
			}
			return f.Severity.Rank() + len(f.Severity.Values())
		}
		slices.SortStableFunc(findings, func(a, b answer.Finding) int { return cmp.Compare(rank(a), rank(b)) })
		findings = findings[:maxFindings]
		findings[maxFindings-1].Reasoning += fmt.Sprintf(" This file has %d more findings, which are not listed.", left)
	}
	return findings
}

// source is a file being checked.
type source struct {
	path, content string
	role          role
	// lineStarts is filled on first use: most files have no finding.
	lineStarts []int
}

// lineAt returns the number of the line that holds the byte at offset.
func (s *source) lineAt(offset int) int {
	line, _ := slices.BinarySearch(s.starts(), offset+1)
	return line
}

// line returns the text of a line, or of the nearest one that exists.
func (s *source) line(number int) string {
	line, _, _ := strings.Cut(s.content[s.starts()[s.clamp(number)-1]:], "\n")
	return line
}

func (s *source) clamp(line int) int { return max(1, min(line, len(s.starts()))) }

func (s *source) starts() []int {
	if s.lineStarts == nil {
		offset := 0
		for line := range strings.Lines(s.content) {
			s.lineStarts = append(s.lineStarts, offset)
			offset += len(line)
		}
	}
	return s.lineStarts
}

func (s *source) evidence(first, last int) []state.Evidence {
	return []state.Evidence{{Path: s.path, StartLine: state.Line(first), EndLine: state.Line(last)}}
}
