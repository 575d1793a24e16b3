package report

import (
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	// maxLeadBytes is the longest reasoning that stands unfolded in a comment.
	maxLeadBytes        = 450
	maxReplacementBytes = 4000
)

// Placement says how a comment stands to its finding.
type Placement struct {
	// Away is set if the comment is not on the lines of the first evidence, and Moved if those have left it behind.
	Away, Moved bool
	// Suggestion is the fence's info string that has the forge offer to replace exactly
	// those lines. Without one, a replacement is shown as plain code.
	Suggestion string
}

// Comment returns one finding as Markdown for a comment beside its code: a few lines, and
// the rest folded. It is under 60,000 bytes whatever the finding holds.
func (v View) Comment(r *Report, item Item, at Placement) string {
	heading := title(item)
	if ending := item.ending(); ending != "" {
		return heading + "\n\n**Resolved.** " + ending + "\n\n" + folded("Details", paragraph(item.Finding.Reasoning, maxProseBytes)+v.footer(item, "`/clawrun reopen`"))
	}
	switch {
	case r.Blocks(item):
		heading += " · **blocks the merge**"
	case !r.IsAdvisory():
		heading += " · does not block"
	}
	switch {
	case at.Moved:
		heading += " · now at " + v.place(item.place())
	case at.Away:
		heading += " · in " + v.place(item.place())
	}
	lead, rest := splitLead(item.Finding.Reasoning)
	out := heading + "\n\n" + paragraph(lead, maxLeadBytes)
	if at.Suggestion != "" && isCommittable(item.Replacement) {
		out += suggestion(item.Replacement, at.Suggestion)
		item.Replacement = ""
	}
	if details := paragraph(rest, maxProseBytes) + v.advice(item); details != "" {
		out += folded("Details", strings.TrimSuffix(details, "\n")) + "\n"
	}
	return out + v.footer(item, "a question, `/clawrun dismiss REASON` or `/clawrun accept REASON`")
}

func (v View) footer(item Item, replies string) string {
	footer := identity(item) + " · " + shortCode(item.Finding.ID)
	if v.Commands {
		footer += " · reply with " + replies
	}
	return "<sub>" + footer + "</sub>\n"
}

// splitLead cuts a long reasoning after the last whole sentence that fits, and before any code.
func splitLead(reasoning string) (lead, rest string) {
	if len(reasoning) <= maxLeadBytes {
		return reasoning, ""
	}
	start, _, _ := strings.Cut(reasoning[:maxLeadBytes], "```")
	if end := max(strings.LastIndex(start, ". "), strings.LastIndex(start, ".\n")); end > 0 {
		return reasoning[:end+1], reasoning[end+1:]
	}
	return reasoning, reasoning
}

func paragraph(s string, limit int) string {
	if prose := Prose(text.Clip(s, limit)); prose != "" {
		return prose + "\n\n"
	}
	return ""
}

// advice returns the paragraphs that follow a finding's reasoning.
func (v View) advice(item Item) string {
	var out strings.Builder
	for _, part := range item.advice() {
		fmt.Fprintf(&out, "**%s**\n\n%s", capitalize(part.Label), paragraph(part.Text, maxProseBytes))
	}
	if item.Replacement != "" && len(item.Replacement) <= maxReplacementBytes {
		lines := strings.Split(strings.TrimSuffix(text.Printable(item.Replacement), "\n"), "\n")
		fmt.Fprintf(&out, "**Replace** %s **with**\n\n%s\n\n", v.place(item.place()), codeBlock("", lines))
	}
	places := lists.Map(item.otherPlaces(), v.place)
	if len(places) > 0 {
		fmt.Fprintf(&out, "**See also:** %s\n\n", strings.Join(places, ", "))
	}
	for _, mark := range item.marks() {
		fmt.Fprintf(&out, "**%s:** %s\n\n", capitalize(mark.Label), shortLine(mark.Text))
	}
	return out.String()
}

// otherPlaces returns the cause and the first few pieces of evidence after the first.
func (i Item) otherPlaces() []state.Evidence {
	const most = 3
	var places []state.Evidence
	if i.Cause != nil {
		places = append(places, *i.Cause)
	}
	for _, evidence := range i.Finding.Evidence[min(1, len(i.Finding.Evidence)):] {
		if len(places) < most && (i.Cause == nil || location(evidence) != location(*i.Cause)) {
			places = append(places, evidence)
		}
	}
	return places
}

func identity(item Item) string {
	f := item.Finding
	return fmt.Sprintf("%s · %s confidence", Inline(string(f.Category)), Inline(string(f.Confidence)))
}

// quickAction matches a line that GitLab would carry out as a command of the comment's author.
var quickAction = text.Pattern(`(?m)^/[[:alpha:]]`)

// isCommittable reports whether a replacement can be offered byte for byte. One that would need escaping cannot.
func isCommittable(replacement string) bool {
	lines := strings.ReplaceAll(replacement, "\r\n", "\n")
	return lines != "" && len(lines) <= maxReplacementBytes && text.Printable(lines) == lines &&
		longestTicks(lines) < maxFenceTicks && !quickAction().MatchString(lines)
}

// suggestion builds a fence that nothing in the replacement can close.
func suggestion(replacement, info string) string {
	lines := strings.TrimSuffix(strings.ReplaceAll(replacement, "\r\n", "\n"), "\n")
	fence := strings.Repeat("`", max(3, longestTicks(lines)+1))
	return fence + info + "\n" + lines + "\n" + fence + "\n\n"
}
