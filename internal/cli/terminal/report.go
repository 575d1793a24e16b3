package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

const (
	// maxRunFindings bounds what a run prints, so that the worst is still within reach. `report` has no bound.
	maxRunFindings = 20
	maxGapNames    = 3
	maxNotes       = 10
)

// Run shows the result of a review: its findings, then its verdict, then what to do.
func (s Screen) Run(result *workflow.ReviewResult) string {
	p, r := s.newPage(), result.Report
	p.findings(r, maxRunFindings)
	for _, advice := range result.Advice {
		p.note(advice)
	}
	if result.Published != "" {
		p.line(p.paint(bold, "published: "), text.OneLine(result.Published))
	}
	p.verdict(r)
	steps := stepsAfter(r)
	if r.Status == state.RunFailed && result.Reviewed == 0 {
		steps = append(steps, step{"doctor --live", "check the reviewer"})
	} else if result.Remaining > 0 && r.Base == "" {
		steps = append(steps, step{"review --all", "review the other " + text.Count(result.Remaining, "feature")})
	}
	p.steps(steps...)
	return p.String()
}

// Report shows stored findings, or those of a past run.
func (s Screen) Report(r *report.Report) string {
	p := s.newPage()
	p.findings(r, len(r.Items))
	if r.RunID != "" {
		p.verdict(r)
	} else {
		p.paragraph("", "", plain, tally(r.Listed()), bold)
	}
	p.steps(stepsAfter(r)...)
	return p.String()
}

// Log shows a run's findings among lines that scripts and CI runners read. Each line is
// quoted, so that none passes for a key of the result or for a runner's command.
func (s Screen) Log(r *report.Report) string {
	s.Width, s.Colour, s.Dir = logWidth, false, ""
	p := s.newPage()
	p.findings(r, maxRunFindings)
	p.gaps(r)
	// Runners obey these two anywhere in a line.
	disarm := strings.NewReplacer("##[", "## [", "##vso[", "## vso[")
	var out strings.Builder
	for line := range strings.Lines(strings.TrimRight(p.String(), "\n")) {
		out.WriteString(strings.TrimRight("  | "+disarm.Replace(line), " \n") + "\n")
	}
	return out.String()
}

// findings puts those that need attention first, and gives the others in brief.
func (p *page) findings(r *report.Report, limit int) {
	items, shown := r.Listed(), 0
	for _, active := range []bool{true, false} {
		for i := 0; i < len(items) && shown < limit; i++ {
			if items[i].Active() != active {
				continue
			}
			if shown++; active {
				p.finding(items[i])
			} else {
				p.brief(items[i])
			}
		}
	}
	if rest := len(items) - shown; rest > 0 {
		p.note(fmt.Sprintf("%d more are listed by `%s report --run %s`", rest, p.Program, r.RunID))
	}
}

func (p *page) note(message string) { p.paragraph("", "note", boldCyan, message, plain) }

func (p *page) gaps(r *report.Report) {
	p.some("not reviewed", report.Gaps(r, maxGapNames))
	p.some("left out", report.LeftOut(r, maxGapNames))
}

func (p *page) some(label string, messages []string) {
	for _, message := range messages[:min(len(messages), maxNotes)] {
		p.paragraph("", label, boldYellow, message, plain)
	}
	if rest := len(messages) - maxNotes; rest > 0 {
		p.paragraph("", label, boldYellow, fmt.Sprintf("and %d more, which the report lists", rest), plain)
	}
}

func (p *page) verdict(r *report.Report) {
	p.gaps(r)
	if len(r.Reasons) > 0 && r.Verdict != state.VerdictFail { // The findings explain a failure.
		p.paragraph("", "why", bold, strings.Join(r.Reasons, "; "), plain)
	}
	facts := []string{tally(r.Listed())}
	switch c := r.Coverage; {
	case c == nil:
	case c.Complete && c.Files.Total == 0 && len(r.Items) == 0:
		facts = []string{"nothing to review"}
	default:
		facts = append(facts, fmt.Sprintf("read %d of %s", c.Lines.Reviewed, text.Count(c.Lines.Total, "line")))
	}
	if r.Usage != nil {
		facts = append(facts, cost(*r.Usage))
	}
	look := map[state.Verdict]style{state.VerdictPass: boldGreen, state.VerdictFail: boldRed}[r.Verdict]
	p.paragraph("", text.OneLine(string(r.Verdict)), cmp.Or(look, boldYellow), strings.Join(facts, "; "), plain)
}

// tally counts the findings that need attention by severity, and the others together.
func tally(items []report.Item) string {
	counts, others := map[state.Severity]int{}, 0
	for _, item := range items {
		if item.Active() {
			counts[item.Finding.Severity]++
		} else {
			others++
		}
	}
	var parts []string
	for _, severity := range state.Severity("").Values() {
		if counts[severity] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[severity], severity))
		}
	}
	if others > 0 {
		parts = append(parts, fmt.Sprintf("%d not gating", others))
	}
	return cmp.Or(strings.Join(parts, ", "), "no findings")
}

func cost(u state.Usage) string {
	parts := []string{text.Count(u.Calls, "call")}
	if u.Reused > 0 {
		parts = append(parts, fmt.Sprintf("%d reused", u.Reused))
	}
	if tokens := u.InputTokens + u.OutputTokens; tokens >= 10_000 {
		parts = append(parts, fmt.Sprintf("%dk tokens", (tokens+500)/1000))
	} else if tokens > 0 {
		parts = append(parts, text.Count(tokens, "token"))
	}
	if u.CostUSD >= 0.01 {
		parts = append(parts, fmt.Sprintf("$%.2f", u.CostUSD))
	} else if u.CostUSD > 0 {
		parts = append(parts, "under $0.01")
	}
	return strings.Join(parts, ", ")
}

// step is a command's arguments, and what it is for.
type step struct{ arguments, purpose string }

func stepsAfter(r *report.Report) []step {
	items := r.Listed()
	worst := slices.IndexFunc(items, report.Item.Active)
	if worst < 0 {
		return nil
	}
	return []step{{"triage", "go through the findings"}, stepsFor(items[worst].Finding)[0]}
}

// steps never wraps a command, and writes its purpose as a shell comment, so that the line can be pasted.
func (p *page) steps(steps ...step) {
	widest := 0
	for _, s := range steps {
		widest = max(widest, len(s.arguments))
	}
	label := p.paint(bold, "next:") + " "
	for _, s := range steps {
		command := text.OneLine(p.Program + " " + s.arguments)
		comment := strings.Repeat(" ", widest-len(s.arguments)) + "  # " + s.purpose
		if len("next: ")+len(command)+len(comment) > p.Width {
			comment = ""
		}
		p.line(label, command, p.paint(faint, comment))
		label = strings.Repeat(" ", len("next: "))
	}
}
