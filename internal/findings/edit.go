package findings

import (
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

const (
	// maxMarks bounds the marks of a change in each direction.
	maxMarks = 24
	// maxMarkedLines is how much of a hunk its mark covers.
	maxMarkedLines = 8
)

// Edit is two versions of one path.
type Edit struct {
	before, after *file
	// code and prose compare the versions without their comments, and with them.
	code, prose func() []repo.Hunk
}

// NewEdit compares two versions of a file.
func NewEdit(before, after Content) *Edit {
	e := &Edit{before: newFile(before), after: newFile(after)}
	compare := func(asProse bool) func() []repo.Hunk {
		return sync.OnceValue(func() []repo.Hunk {
			return repo.HunksBetween(e.before.sequence(asProse).lines, e.after.sequence(asProse).lines)
		})
	}
	e.code, e.prose = compare(false), compare(true)
	return e
}

// editsOf returns what a change does to its path, and to the path that it leaves.
func editsOf(changed repo.Change, after Content) []*Edit {
	switch changed.Kind {
	case repo.Added:
		return []*Edit{NewEdit(Content{Path: changed.Path}, after)}
	case repo.Renamed:
		return []*Edit{NewEdit(Content{Path: changed.Path}, after), NewEdit(Content{Path: changed.OldPath, Exists: true}, Content{Path: changed.OldPath})}
	}
	before := Content{Path: changed.Path, Exists: true, Executable: after.Executable, Lines: repo.Undo(after.Lines, changed.Hunks)}
	if changed.OldMode != "" {
		before.Executable = changed.OldMode == repo.ExecutableMode
	}
	return []*Edit{NewEdit(before, after)}
}

// Mark adds the marks of some edits to grounds. The first edits are preferred.
func Mark(grounds *state.Grounds, edits []*Edit) {
	for _, e := range edits {
		if !e.mark(grounds, nil, false) && !e.mark(grounds, nil, true) {
			grounds.Sampled = true
		}
	}
}

// mark adds to grounds what the file has only after the edit, and only before it. It reports whether there is any such difference.
// cited, unless nil, keeps to those that it points at: by their lines, or by quoting what was removed.
func (e *Edit) mark(grounds *state.Grounds, cited *state.Evidence, asProse bool) (differs bool) {
	add := func(added, removed func() string) {
		differs = true
		if len(grounds.Added) < maxMarks {
			grounds.Added, grounds.Removed = append(grounds.Added, added()), append(grounds.Removed, removed())
		} else {
			grounds.Sampled = true
		}
	}
	if e.before.Exists && e.after.Exists && e.before.Executable != e.after.Executable {
		add(e.after.modeMark, e.before.modeMark)
	}
	now, then, hunks := e.after.sequence(asProse), e.before.sequence(asProse), e.code
	if asProse {
		hunks = e.prose
	}
	growth := 0
	for _, hunk := range hunks() {
		from, oldFrom := hunk.Start-1, hunk.Start-1-growth
		growth += hunk.Count - len(hunk.Removed)
		first, last, isCited := citedPart(now, hunk, cited)
		if !isCited || !e.after.Exists {
			continue
		}
		removed := e.before.existenceMark
		if e.before.Exists {
			removed = func() string {
				return e.before.mark(then.passage(oldFrom, oldFrom+min(len(hunk.Removed), maxMarkedLines), now))
			}
		}
		add(func() string {
			return e.after.mark(now.passage(from+first, from+min(last, first+maxMarkedLines), then))
		}, removed)
	}
	if !differs && e.before.Exists != e.after.Exists && (asProse || !mapper.IsProse(e.after.Path)) {
		add(e.after.existenceMark, e.before.existenceMark)
	}
	return differs
}

// citedPart returns the offsets within a hunk's new lines from and before which evidence cites it.
// A removal is cited by the lines on either side of it.
func citedPart(now sequence, hunk repo.Hunk, cited *state.Evidence) (first, last int, isCited bool) {
	if cited == nil {
		return 0, hunk.Count, true
	}
	at := hunk.Start - 1
	if start, end := linesOf(*cited); start > 0 {
		from, to := now.within(start, end)
		first, last = max(from-at, 0), min(to-at, hunk.Count)
		if first < last {
			return first, last, true
		}
		if hunk.Count == 0 && from <= at && at <= to {
			return 0, 0, true
		}
	}
	quote := squeeze(string(cited.Quote))
	return 0, hunk.Count, quote != "" && strings.Contains(squeeze(strings.Join(hunk.Removed, "")), quote)
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), "") }

// MarkedPaths returns the files that grounds has marks of.
func MarkedPaths(grounds *state.Grounds) []string {
	var paths []string
	for _, mark := range grounds.Added {
		_, path, _ := strings.Cut(mark, " ")
		paths = append(paths, path)
	}
	return slices.Compact(paths)
}
