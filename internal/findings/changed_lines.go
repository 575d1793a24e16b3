package findings

import (
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// TouchesChange reports whether any evidence lies on lines that the diff adds, or beside lines that it removes.
func TouchesChange(cited []state.Evidence, diff *repo.Diff, tree anchor.Tree) bool {
	return slices.ContainsFunc(cited, func(evidence state.Evidence) bool {
		change, changed := diff.Change(evidence.Path)
		start, end := int(evidence.StartLine), int(max(evidence.StartLine, evidence.EndLine))
		return changed && (touches(change, start, end) || standsForRemoval(tree, change, start, end))
	})
}

// standsForRemoval reports whether the lines start to end hold the code nearest to a removal.
// A finding is anchored on code, so that is where it stands if the removal left blank lines.
func standsForRemoval(tree anchor.Tree, change repo.Change, start, end int) bool {
	content, err := tree.Read(change.Path)
	if err != nil {
		return true // Nothing shows that it is away from the change.
	}
	lines := text.Lines(content)
	for len(lines) > 0 && strings.TrimSpace(lines[len(lines)-1]) == "" {
		lines = lines[:len(lines)-1]
	}
	return slices.ContainsFunc(change.Hunks, func(hunk repo.Hunk) bool {
		nearest := min(hunk.Start, len(lines))
		for nearest > 0 && strings.TrimSpace(lines[nearest-1]) == "" {
			nearest++
		}
		return len(hunk.Removed) > 0 && start <= nearest && nearest <= end
	})
}

// touches reports whether a change alters the lines start to end, or removes lines beside
// them. A finding with no lines is about the whole file.
func touches(change repo.Change, start, end int) bool {
	return start == 0 || change.Kind == repo.Added || slices.ContainsFunc(change.Hunks, func(hunk repo.Hunk) bool {
		if hunk.Count == 0 {
			return start <= hunk.Start && end >= hunk.Start-1
		}
		return start < hunk.Start+hunk.Count && end >= hunk.Start
	})
}

// citesAddedLine reports whether any evidence lies on a line that the diff adds, or in a file that it adds.
func citesAddedLine(cited []state.Evidence, diff *repo.Diff) bool {
	return slices.ContainsFunc(cited, func(evidence state.Evidence) bool {
		change, _ := diff.Change(evidence.Path)
		start, end := int(evidence.StartLine), int(max(evidence.StartLine, evidence.EndLine))
		return change.Kind == repo.Added || slices.ContainsFunc(change.Hunks, func(hunk repo.Hunk) bool {
			return hunk.Count > 0 && start < hunk.Start+hunk.Count && end >= hunk.Start
		})
	})
}
