package repo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// HunksBetween compares two lists of lines.
func HunksBetween(old, lines []string) []Hunk {
	// The library matches outwards from lines that are unique, so each end gets one.
	joined := func(lines []string) []byte {
		return []byte(strings.Join(slices.Concat([]string{"\x00start"}, lines, []string{"\x00end", ""}), "\n"))
	}
	var hunks []Hunk
	next, started, inHunk := 0, false, false
	for line := range strings.Lines(string(diff.Diff("", joined(old), "", joined(lines)))) {
		switch {
		case line[0] == '@':
			_, position, _ := strings.Cut(line, "+")
			_, _ = fmt.Sscanf(position, "%d", &next) // The library always writes a number here.
			next, started, inHunk = next-1, true, false
		case !started:
		case line[0] == ' ':
			next, inHunk = next+1, false
		default:
			if !inHunk {
				hunks, inHunk = append(hunks, Hunk{Start: next}), true
			}
			if hunk := &hunks[len(hunks)-1]; line[0] == '+' {
				hunk.Count, next = hunk.Count+1, next+1
			} else {
				hunk.Removed = append(hunk.Removed, strings.TrimSuffix(line[1:], "\n"))
			}
		}
	}
	return hunks
}

// FollowLine returns the number that an old line has after the hunks of [HunksBetween].
// For a line that they replace or remove, that is the nearest that took its place.
func FollowLine(hunks []Hunk, line int) int {
	for _, hunk := range hunks {
		switch {
		case line < hunk.Start:
			return line
		case line < hunk.Start+len(hunk.Removed):
			return min(line, hunk.Start+max(hunk.Count-1, 0))
		}
		line += hunk.Count - len(hunk.Removed)
	}
	return line
}

// Undo returns the lines that a file had before the hunks.
func Undo(lines []string, hunks []Hunk) []string {
	var old []string
	next := 0
	for _, hunk := range hunks {
		start := min(max(hunk.Start-1, next), len(lines))
		old = append(append(old, lines[next:start]...), hunk.Removed...)
		next = min(start+hunk.Count, len(lines))
	}
	return append(old, lines[next:]...)
}
