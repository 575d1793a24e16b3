package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	// stepSummaryBytes leaves room, under GitHub's 1 MiB, for what else the step appends.
	stepSummaryBytes = 900 << 10
	// Untrusted text is cut to these sizes before it is escaped, so that no cut falls inside an escape or a fence.
	maxLineBytes  = 300
	maxProseBytes = 1500
	// maxListEntries bounds each list above the findings.
	maxListEntries = 8
	// omissionBytes is kept for the line that counts what did not fit.
	omissionBytes = 500
)

// StepSummary writes the report for a GitHub Actions job's summary page, within GitHub's size limit.
func StepSummary(w io.Writer, r *Report) error {
	return writeString(w, Overview(r, stepSummaryBytes)+"\n")
}

// Overview returns the report as Markdown for people, in at most limit bytes. When space
// is short, the least urgent findings lose their details first, and then their line.
func Overview(r *Report, limit int) string {
	items := r.Listed()
	slices.SortStableFunc(items, func(a, b Item) int { return urgency(a) - urgency(b) })
	var out strings.Builder
	for _, block := range overviewHead(r, len(items)) {
		if out.Len()+len(block) < limit-omissionBytes {
			out.WriteString(block + "\n")
		}
	}
	room := limit - omissionBytes - out.Len()
	var headlines []string
	for _, item := range items {
		line := headline(item) + "\n\n"
		if len(line) > room {
			break
		}
		headlines, room = append(headlines, line), room-len(line)
	}
	detailed := 0
	for i, line := range headlines {
		out.WriteString(line)
		if detailed < i {
			continue
		}
		details := "<details><summary>Details</summary>\n\n" + explanation(items[i]) + "\n</details>\n\n"
		if len(details) <= room {
			out.WriteString(details)
			detailed, room = detailed+1, room-len(details)
		}
	}
	if detailed < len(items) {
		fmt.Fprintf(&out, "Shortened to fit: %d listed without details, %d not listed. %s has them all.\n",
			len(headlines)-detailed, len(items)-len(headlines), code(r.command()))
	}
	return out.String()
}

func urgency(item Item) int {
	switch {
	case item.Active():
		return 0
	case item.Finding.Status.Unresolved() && !item.Refuted():
		return 1
	default:
		return 2
	}
}

// command is what prints this report in full.
func (r *Report) command() string {
	if r.RunID == "" {
		return r.program() + " report"
	}
	return r.program() + " report --run " + r.RunID
}

// overviewHead returns whole blocks, so that any of them can be dropped.
func overviewHead(r *Report, findings int) []string {
	title := "## " + Inline(r.program()) + " review"
	if r.Verdict != "" {
		title += ": " + Inline(string(r.Verdict))
	}
	var gaps, facts []string
	for _, group := range r.gaps() {
		gaps = append(gaps, group.names(maxListEntries, shortCode)+" ("+shortLine(group.Reason)+")")
	}
	for _, fact := range r.facts() {
		facts = append(facts, capitalize(fact.Label)+": "+shortLine(fact.Text))
	}
	blocks := []string{
		title + "\n",
		bullets("", sentences(r.Reasons)),
		bullets("**Not reviewed**\n\n", gaps),
		bullets("**Errors**\n\n", sentences(r.Errors)),
		bullets("**Run**\n\n", facts),
		"### " + count(findings, "finding") + "\n",
	}
	return slices.DeleteFunc(blocks, func(block string) bool { return block == "" })
}

func sentences(messages []string) []string {
	escaped := make([]string, len(messages))
	for i, message := range messages {
		escaped[i] = escapeLineStart(strings.TrimSpace(shortLine(message)))
	}
	return escaped
}

func bullets(heading string, entries []string) string {
	if len(entries) == 0 {
		return ""
	}
	list := heading + "* " + strings.Join(entries[:min(len(entries), maxListEntries)], "\n* ") + "\n"
	if rest := len(entries) - maxListEntries; rest > 0 {
		list += fmt.Sprintf("* and %d more\n", rest)
	}
	return list
}

func headline(item Item) string {
	parts := []string{title(item)}
	if place := item.place(); place.Path != "" {
		parts = append(parts, shortCode(location(place)))
	}
	if status := item.Finding.Status; status != state.FindingOpen {
		parts = append(parts, "_"+Inline(string(status))+"_")
	}
	for _, mark := range item.marks() {
		parts = append(parts, "_"+mark.Label+"_")
	}
	return strings.Join(parts, " · ")
}

func title(item Item) string {
	return "**" + Inline(capitalize(string(item.Finding.Severity))) + ":** " + shortLine(item.Finding.Title)
}

// Comment returns one finding as Markdown for a comment beside its code. It is
// under 60,000 bytes whatever the finding holds.
func Comment(item Item) string {
	return title(item) + "\n\n" + explanation(item)
}

func explanation(item Item) string {
	f := item.Finding
	var out strings.Builder
	out.WriteString(Prose(text.Clip(f.Reasoning, maxProseBytes)) + "\n\n")
	for _, part := range item.advice() {
		fmt.Fprintf(&out, "**%s**\n\n%s\n\n", capitalize(part.Label), Prose(text.Clip(part.Text, maxProseBytes)))
	}
	for _, mark := range item.marks() {
		fmt.Fprintf(&out, "**%s:** %s\n\n", capitalize(mark.Label), shortLine(mark.Text))
	}
	fmt.Fprintf(&out, "%s · %s confidence · %s\n", Inline(string(f.Category)), Inline(string(f.Confidence)), shortCode(f.ID))
	return out.String()
}

func shortLine(s string) string { return Inline(text.Clip(s, maxLineBytes)) }

func shortCode(s string) string { return code(text.Clip(s, maxLineBytes)) }
