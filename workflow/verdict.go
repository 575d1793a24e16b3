package workflow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// gate holds every fact that a verdict depends on.
type gate struct {
	failOn   state.Severity
	items    []Item
	coverage *state.Coverage
	// unfinished is set if the run failed or was cancelled.
	unfinished bool
	unverified int
	// commit is what was reviewed, and movedTo the head if it is another one by now.
	commit, movedTo string
	unchosenBuiltin bool
}

// verdict returns pass only if it has no reason to give.
func (g gate) verdict() (state.Verdict, []string) {
	var blocking, lesser, existing int
	for _, item := range g.items {
		switch {
		case !needsAttention(&item.Finding):
		case item.Existing:
			existing++
		case item.Finding.Severity.Rank() <= g.failOn.Rank():
			blocking++
		default:
			lesser++
		}
	}
	var reasons []string
	give := func(applies bool, format string, args ...any) {
		if applies {
			reasons = append(reasons, fmt.Sprintf(format, args...))
		}
	}
	give(blocking > 0, "%d unresolved finding(s) at or above %s severity", blocking, g.failOn)
	give(!g.coverage.Complete, "coverage is incomplete: %d gap(s)", len(g.coverage.Gaps))
	give(g.unfinished, "the run did not finish")
	give(g.unverified > 0, "the second pass did not run for %d finding(s)", g.unverified)
	give(g.movedTo != "", "this verdict is for %.12s, and the head has since moved to %.12s", g.commit, g.movedTo)
	give(g.unchosenBuiltin, "no reviewer is configured, so only the built-in checks ran")
	give(lesser > 0, "%d unresolved finding(s) below %s severity", lesser, g.failOn)
	give(existing > 0, "%d existing finding(s) away from the changed lines", existing)
	switch {
	case blocking > 0:
		return state.VerdictFail, reasons
	case len(reasons) > 0:
		return state.VerdictWarn, reasons
	default:
		return state.VerdictPass, nil
	}
}

// isExisting reports whether a diff-scoped run's finding cites nothing that the change touched.
func (r *run) isExisting(finding *state.Finding) bool {
	if r.diff == nil {
		return false
	}
	return !slices.ContainsFunc(finding.Evidence, func(evidence state.Evidence) bool {
		change, changed := r.diff.Change(evidence.Path)
		start, end := int(evidence.StartLine), int(max(evidence.StartLine, evidence.EndLine))
		return changed && (touches(change, start, end) || r.standsForRemoval(change, start, end))
	})
}

// standsForRemoval reports whether the lines start to end hold the code nearest to a removal.
// A finding is anchored on code, so that is where it stands if the removal left blank lines.
func (r *run) standsForRemoval(change repo.Change, start, end int) bool {
	content, err := r.survey.snapshot.Read(change.Path)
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
