package findings

import (
	"slices"
	"strings"
	"unicode"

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

// Cause returns the changed line that a finding is best shown on, or nil if its first evidence is on one.
// That is other evidence of it, or else a changed line right beside it, or else the one that shares the longest words with it.
func (c *Change) Cause(reported *Reported) *state.Evidence {
	finding, view := &reported.Finding, c.Known.View
	for i, piece := range finding.Evidence {
		if citesAddedLine(finding.Evidence[i:i+1], c.Diff) {
			if i == 0 {
				return nil
			}
			return &piece
		}
	}
	if beside := c.changedLineBeside(finding); beside != nil {
		return beside
	}
	said := finding.Title + " " + finding.Reasoning
	for _, piece := range finding.Evidence {
		said += " " + string(piece.Quote)
	}
	wanted := map[string]bool{}
	for word := range strings.FieldsFuncSeq(said, isNotInName) {
		wanted[word] = true
	}
	var best *state.Evidence
	bestScore := -1
	for _, path := range reported.From.Changed {
		change, _ := c.Diff.Change(path)
		lines := view.Content(path).Lines
		for _, hunk := range change.Hunks {
			for number := hunk.Start; number < hunk.Start+max(1, hunk.Count) && 0 < number && number <= len(lines); number++ {
				line, score := lines[number-1], 0
				if number == hunk.Start {
					line += " " + strings.Join(hunk.Removed[:min(len(hunk.Removed), 5)], " ")
				}
				for word := range strings.FieldsFuncSeq(line, isNotInName) {
					if wanted[word] {
						score = max(score, len(word))
					}
				}
				if score > bestScore {
					best, bestScore = &state.Evidence{Path: path, StartLine: state.Line(number), EndLine: state.Line(number)}, score
				}
			}
		}
	}
	return best
}

// changedLineBeside returns the nearest changed line that a diff shows together with a finding's first evidence, or nil.
func (c *Change) changedLineBeside(finding *state.Finding) (beside *state.Evidence) {
	const contextLines = 3
	if len(finding.Evidence) == 0 || finding.Evidence[0].StartLine <= 0 {
		return nil
	}
	own := finding.Evidence[0]
	start, end := int(own.StartLine), int(max(own.StartLine, own.EndLine))
	change, _ := c.Diff.Change(own.Path)
	nearest, lines := contextLines+1, len(c.Known.View.Content(own.Path).Lines)
	for _, hunk := range change.Hunks {
		number := max(hunk.Start, min(start, hunk.Start+hunk.Count-1))
		if distance := max(0, start-number, number-end); distance < nearest && 0 < number && number <= lines {
			beside, nearest = &state.Evidence{Path: own.Path, StartLine: state.Line(number), EndLine: state.Line(number)}, distance
		}
	}
	return beside
}

func isNotInName(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
