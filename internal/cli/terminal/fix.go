package terminal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

// maxDiffLines keeps a formatter's rewrite of a whole file from filling the screen.
const maxDiffLines = 80

// Fix shows an attempt at a fix: the change if it was applied, then how it went, then what to do.
func (s Screen) Fix(finding string, result *workflow.FixResult) string {
	p := s.newPage()
	p.attempt(result)
	if result.Patch.Status == state.PatchApplied {
		p.steps(step{"revalidate " + finding, "ask whether it is gone"}, step{"undo", "take the fix back"})
	} else {
		p.steps(step{"show " + finding, "see its attempts"})
	}
	return p.String()
}

// Attempt is [Screen.Fix] without the steps.
func (s Screen) Attempt(result *workflow.FixResult) string {
	p := s.newPage()
	p.attempt(result)
	return p.String()
}

func (p *page) attempt(result *workflow.FixResult) {
	attempt := &result.Patch
	look, files := boldGreen, "changed "+strings.Join(attempt.FilesChanged, ", ")
	if attempt.Status == state.PatchApplied {
		p.diff(result)
	} else {
		look, files = boldRed, "not applied"
		if result.DiffPath != "" {
			p.note("the change is kept in " + result.DiffPath)
		}
	}
	p.paragraph("", text.OneLine(string(attempt.Status)), look, strings.Join([]string{files, validation(attempt.CommandsRun), cost(result.Usage)}, "; "), plain)
}

func validation(ran []state.CommandResult) string {
	switch failed := patch.Failure(ran); {
	case failed != nil:
		return patch.Describe(*failed)
	case len(ran) == 0:
		return "no command checked it"
	default:
		return text.Count(len(ran), "command") + " passed"
	}
}

func (p *page) diff(result *workflow.FixResult) {
	lines := text.Lines(result.Diff)
	for _, line := range lines[:min(len(lines), maxDiffLines)] {
		p.line(p.paint(diffLook(line), codeLine(line)))
	}
	p.line()
	if rest := len(lines) - maxDiffLines; rest > 0 {
		p.note(fmt.Sprintf("%s of the change are left out; see %s", text.Count(rest, "line"), cmp.Or(result.DiffPath, "`git diff`")))
	}
}

func diffLook(line string) style {
	switch {
	case strings.HasPrefix(line, "+"):
		return green
	case strings.HasPrefix(line, "-"):
		return red
	case strings.HasPrefix(line, " "):
		return plain
	default:
		return faint
	}
}
