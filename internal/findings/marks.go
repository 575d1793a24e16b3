package findings

import (
	"hash/fnv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// A change is recognised by marks, so that it is found again after a rebase or a squash.
// A file has a mark for each line, one for each pair of neighbouring lines, which shows
// where lines were removed, and one for being there or not.

const (
	// maxMarks bounds the marks of a change in each direction, and maxFileMarks those of one of its files.
	maxMarks     = 24
	maxFileMarks = 8

	markPresent = "present"
	markAbsent  = "absent"
)

// Content is one version of a file.
type Content struct {
	Exists bool
	Lines  []string
}

// FileEdit is what a change does to one path.
type FileEdit struct {
	Path          string
	Before, After Content
	// Cited, unless empty, are the only lines of After that count.
	Cited []string
}

func fold(line string) string { return strings.Join(strings.Fields(line), " ") }

func digestOf(folded string) string {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, folded) // A hash takes every write.
	return strconv.FormatUint(hash.Sum64()>>16, 36)
}

// eachPair yields every line that is not blank after the one before it. Both ends of the file count as "".
func (c Content) eachPair(yield func(previous, line string) bool) {
	previous := ""
	for _, raw := range c.Lines {
		if line := fold(raw); line != "" {
			if !yield(previous, line) {
				return
			}
			previous = line
		}
	}
	yield(previous, "")
}

func (c Content) marks() map[string]bool {
	if !c.Exists {
		return map[string]bool{markAbsent: true}
	}
	marks := map[string]bool{markPresent: true, digestOf(""): true}
	for previous, line := range c.eachPair {
		marks[digestOf(line)], marks[digestOf(previous+"\n"+line)] = true, true
	}
	return marks
}

// marksBeyond returns the marks that c has and other lacks: its new lines, and old lines that became neighbours.
func (c Content) marksBeyond(other Content) []string {
	var marks []string
	switch {
	case !c.Exists && other.Exists:
		return []string{markAbsent}
	case !c.Exists:
		return nil
	case !other.Exists:
		marks = append(marks, markPresent)
	}
	old, seen := other.marks(), map[string]bool{digestOf(""): true}
	for previous, line := range c.eachPair {
		mark := digestOf(line)
		if old[mark] && old[digestOf(previous)] {
			mark = digestOf(previous + "\n" + line)
		}
		if !old[mark] && !seen[mark] {
			seen[mark], marks = true, append(marks, mark)
		}
	}
	return marks
}

// Mark sets the marks of grounds to those of these edits. The first edits are preferred.
func Mark(grounds *state.Grounds, edits []FileEdit) {
	add := func(to *[]string, path string, marks []string) (all bool) {
		count := min(len(marks), maxFileMarks, maxMarks-len(*to))
		for _, mark := range marks[:count] {
			*to = append(*to, mark+" "+path)
		}
		return count == len(marks)
	}
	for _, edit := range edits {
		added := edit.After.marksBeyond(edit.Before)
		cited := Content{Exists: true, Lines: edit.Cited}.marks()
		if own := slices.DeleteFunc(slices.Clone(added), func(mark string) bool { return !cited[mark] || mark == markPresent }); len(own) > 0 {
			added = own
		}
		if !add(&grounds.Added, edit.Path, added) || len(added) == 0 {
			grounds.Sampled = true
		}
		add(&grounds.Removed, edit.Path, edit.Before.marksBeyond(edit.After))
	}
}

// MarkedPaths returns the files that grounds has marks of.
func MarkedPaths(grounds *state.Grounds) []string {
	var paths []string
	for _, mark := range grounds.Added {
		_, path, _ := strings.Cut(mark, " ")
		paths = append(paths, path)
	}
	return slices.Compact(paths)
}

// editsOf returns what a change does to its path, and to the path that it leaves.
func editsOf(change repo.Change, after Content) []FileEdit {
	switch change.Kind {
	case repo.Added:
		return []FileEdit{{Path: change.Path, After: after}}
	case repo.Renamed:
		return []FileEdit{{Path: change.Path, After: after}, {Path: change.OldPath, Before: Content{Exists: true}}}
	}
	before, next := Content{Exists: true}, 0
	for _, hunk := range change.Hunks {
		start := max(next, min(hunk.Start-1, len(after.Lines)))
		before.Lines = append(append(before.Lines, after.Lines[next:start]...), hunk.Removed...)
		next = min(start+hunk.Count, len(after.Lines))
	}
	before.Lines = append(before.Lines, after.Lines[next:]...)
	return []FileEdit{{Path: change.Path, Before: before, After: after}}
}
