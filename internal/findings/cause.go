package findings

import (
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// Cause returns the changed line that a finding is best shown on, or nil if its first evidence is on one.
// The reviewer's own evidence comes before any guess: a changed line right beside it, or else one that uses its words.
func (r *Round) Cause(c *Candidate) *state.Evidence {
	finding, asked := &c.Finding, r.Diff.Paths()
	if c.From != nil && len(c.From.Paths) > 0 {
		asked = c.From.Paths
	}
	for i, piece := range finding.Evidence {
		change, changed := r.Diff.Change(piece.Path)
		start, end := int(piece.StartLine), int(max(piece.StartLine, piece.EndLine))
		if changed && change.Kind != repo.Deleted && start > 0 && touches(change, start, end) {
			if i == 0 {
				return nil
			}
			return &piece
		}
	}
	if beside := r.changedLineBeside(finding); beside != nil {
		return beside
	}
	return r.changedLineLike(finding, asked)
}

// changedLineBeside returns the nearest changed line that a diff shows together with a finding's first evidence, or nil.
func (r *Round) changedLineBeside(finding *state.Finding) (beside *state.Evidence) {
	const contextLines = 3
	if len(finding.Evidence) == 0 || finding.Evidence[0].StartLine <= 0 {
		return nil
	}
	own := finding.Evidence[0]
	start, end := int(own.StartLine), int(max(own.StartLine, own.EndLine))
	change, _ := r.Diff.Change(own.Path)
	nearest, lines := contextLines+1, len(r.head.Content(own.Path).Lines)
	for _, hunk := range change.Hunks {
		number := max(hunk.Start, min(start, hunk.Start+hunk.Count-1))
		if distance := max(0, start-number, number-end); distance < nearest && 0 < number && number <= lines {
			beside, nearest = onLine(own.Path, number), distance
		}
	}
	return beside
}

// changedLineLike returns the changed line of these files that shares the most telling words with a finding, or nil.
// A word counts by its length, and for less the more changed lines have it, so that a keyword does not outweigh a name.
func (r *Round) changedLineLike(finding *state.Finding, paths []string) (best *state.Evidence) {
	said := finding.Title + " " + finding.Reasoning
	for _, piece := range finding.Evidence {
		said += " " + string(piece.Quote)
	}
	wanted := map[string]bool{}
	for word := range strings.FieldsFuncSeq(said, outline.NotInName) {
		wanted[word] = true
	}
	type candidate struct {
		at     *state.Evidence
		shared []string
	}
	var candidates []candidate
	uses := map[string]int{}
	for _, path := range paths {
		change, _ := r.Diff.Change(path)
		lines := r.head.Content(path).Lines
		for _, hunk := range change.Hunks {
			for number := hunk.Start; number < hunk.Start+max(1, hunk.Count) && 0 < number && number <= len(lines); number++ {
				line := lines[number-1]
				if number == hunk.Start {
					line += " " + strings.Join(hunk.Removed[:min(len(hunk.Removed), 5)], " ")
				}
				var shared []string
				for word := range strings.FieldsFuncSeq(line, outline.NotInName) {
					if wanted[word] {
						shared = append(shared, word)
						uses[word]++
					}
				}
				if len(shared) > 0 || len(candidates) == 0 {
					candidates = append(candidates, candidate{onLine(path, number), shared})
				}
			}
		}
	}
	bestScore := -1.0
	for _, line := range candidates {
		score := 0.0
		for _, word := range line.shared {
			score += float64(len(word)) / float64(uses[word])
		}
		if score > bestScore {
			best, bestScore = line.at, score
		}
	}
	return best
}

func onLine(path string, number int) *state.Evidence {
	return &state.Evidence{Path: path, StartLine: state.Line(number), EndLine: state.Line(number)}
}
