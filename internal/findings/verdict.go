package findings

import (
	"fmt"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// Gate holds every fact that a verdict depends on.
type Gate struct {
	FailOn   state.Severity
	Items    []report.Item
	Coverage *state.Coverage
	// Unfinished is set if the run failed or was cancelled.
	Unfinished bool
	Unverified int
	// Commit is what was reviewed, and MovedTo the head if it is another one by now.
	Commit, MovedTo string
	UnchosenBuiltin bool
}

// Verdict returns pass only if it has no reason to give.
func (g Gate) Verdict() (state.Verdict, []string) {
	var blocking, lesser, existing int
	for _, item := range g.Items {
		switch {
		case !NeedsAttention(&item.Finding):
		case item.Existing:
			existing++
		case item.Finding.Severity.Rank() <= g.FailOn.Rank():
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
	give(blocking > 0, "%d unresolved finding(s) at or above %s severity", blocking, g.FailOn)
	give(!g.Coverage.Complete, "coverage is incomplete: %d gap(s)", len(g.Coverage.Gaps))
	give(g.Unfinished, "the run did not finish")
	give(g.Unverified > 0, "the second pass did not run for %d finding(s)", g.Unverified)
	give(g.MovedTo != "", "this verdict is for %.12s, and the head has since moved to %.12s", g.Commit, g.MovedTo)
	give(g.UnchosenBuiltin, "no reviewer is configured, so only the built-in checks ran")
	give(lesser > 0, "%d unresolved finding(s) below %s severity", lesser, g.FailOn)
	give(existing > 0, "%d existing finding(s), older than the change", existing)
	switch {
	case blocking > 0:
		return state.VerdictFail, reasons
	case len(reasons) > 0:
		return state.VerdictWarn, reasons
	default:
		return state.VerdictPass, nil
	}
}
