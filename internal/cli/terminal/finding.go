package terminal

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

// Finding shows one finding with its code, its reason and its fix.
func (s Screen) Finding(item report.Item) string {
	p := s.newPage()
	p.finding(item)
	return p.String()
}

// Next shows the worst finding, which is nil if no finding has the status.
func (s Screen) Next(item *report.Item, status state.FindingStatus) string {
	p := s.newPage()
	if item == nil {
		p.line("No finding is ", string(status), ".")
		p.steps(step{"report", "list every finding"})
	} else {
		p.finding(*item)
		p.steps(stepsFor(item.Finding)...)
	}
	return p.String()
}

// Detail shows all that is known of a finding.
func (s Screen) Detail(detail *workflow.FindingDetail) string {
	p := s.newPage()
	f := detail.Item.Finding
	p.finding(detail.Item)
	before := p.Len()
	for label, body := range report.Advice(detail.Item) {
		if label != "recommendation" {
			p.prose(label, body)
		}
	}
	if f.Change == "" {
		p.paragraph(indent, "feature", bold, cmp.Or(detail.Item.FeatureTitle, f.FeatureID), plain)
	}
	for _, command := range detail.Validation {
		p.line(indent, p.paint(bold, "validation: "), text.OneLine(command))
	}
	for _, patch := range detail.Patches {
		p.paragraph(indent, "patch", bold, patch.ID+", "+string(patch.Status), plain)
	}
	for _, d := range f.History {
		p.paragraph(indent, "history", bold, fmt.Sprintf("%.10s %s: %s. %s", d.CreatedAt, d.Kind, d.Status, cmp.Or(d.Note, d.Reasoning)), plain)
	}
	if p.Len() > before {
		p.line()
	}
	if !detail.Holds {
		p.note("the code that this finding cites is not in this checkout")
	}
	p.steps(stepsFor(f)...)
	return p.String()
}

func stepsFor(f state.Finding) []step {
	if !f.Status.Unresolved() {
		return []step{{"triage " + f.ID + " --status open", "reopen it"}}
	}
	steps := []step{{"fix " + f.ID, "have it fixed"}, {"triage " + f.ID + " --status false-positive", "dismiss it"}}
	if f.Status == state.FindingUncertain {
		steps[0] = step{"revalidate " + f.ID, "ask whether it is gone"}
	}
	return steps
}

func (p *page) finding(item report.Item) {
	f := item.Finding
	p.heading(item)
	if item.Excerpt != nil && len(f.Evidence) > 0 {
		p.line()
		p.excerpt(item.Excerpt, f.Evidence[0], severityLook(f.Severity))
	}
	p.line()
	p.prose("", f.Reasoning)
	p.prose("fix", f.Recommendation)
	p.footer(item)
}

// brief is for a finding that needs nothing from the reader.
func (p *page) brief(item report.Item) {
	p.heading(item)
	p.footer(item)
}

func (p *page) heading(item report.Item) {
	f := item.Finding
	p.paragraph("", text.OneLine(string(f.Severity)), severityLook(f.Severity), f.Title, bold)
	for _, evidence := range f.Evidence {
		place := p.path(evidence.Path)
		if evidence.StartLine > 0 {
			place += fmt.Sprintf(":%d", evidence.StartLine)
		}
		p.line(indent, p.paint(faint, "--> "), p.paint(cyan, place))
	}
}

func (p *page) footer(item report.Item) {
	f := item.Finding
	for label, reason := range report.Marks(item) {
		p.paragraph(indent, label, bold, reason, plain)
	}
	facts := []string{f.ID, string(f.Category), string(f.Confidence) + " confidence"}
	if f.Status != state.FindingOpen {
		facts = append(facts, string(f.Status))
	}
	p.paragraph(indent, "", plain, strings.Join(facts, ", "), faint)
	p.line()
}

// excerpt marks the cited lines with a sign as well as a colour.
func (p *page) excerpt(excerpt *report.Excerpt, cited state.Evidence, look style) {
	digits := len(strconv.Itoa(excerpt.Start + len(excerpt.Lines) - 1))
	for i, line := range excerpt.Lines {
		number := excerpt.Start + i
		gutter := fmt.Sprintf("%*d |", digits, number)
		if int(cited.StartLine) <= number && number <= int(max(cited.StartLine, cited.EndLine)) {
			p.line(indent, p.paint(look, "> "+gutter), " ", p.paint(bold, codeLine(line)))
		} else {
			p.line(indent, "  ", p.paint(faint, gutter), " ", codeLine(line))
		}
	}
}

func severityLook(severity state.Severity) style {
	switch severity {
	case state.SeverityMedium:
		return boldYellow
	case state.SeverityLow:
		return boldCyan
	default:
		return boldRed
	}
}
