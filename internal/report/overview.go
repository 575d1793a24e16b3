package report

import (
	"cmp"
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
	maxLineBytes    = 300
	maxSummaryBytes = 600
	maxProseBytes   = 1500
	// maxListEntries bounds each list that is not one of findings.
	maxListEntries = 8
	// omissionBytes is kept for the line that counts what did not fit.
	omissionBytes = 500
)

// View writes a report as Markdown for the author of a change. The zero value has no links.
type View struct {
	// Link returns the address of a place in the reviewed commit, or "".
	Link func(state.Evidence) string
	// Notes are lines of Markdown about the publication itself.
	Notes []string
	// Commands is set where a comment can answer the review.
	Commands bool
}

// StepSummary writes the report for a GitHub Actions job's summary page, within GitHub's size limit.
func StepSummary(w io.Writer, r *Report) error {
	return writeString(w, View{}.Overview(r, stepSummaryBytes)+"\n")
}

// Overview returns the report in at most limit bytes: the verdict and what blocks it, what the change
// does, the other findings, and last what was not reviewed and the cost. When space is short, the
// least urgent findings lose their details first, and then their line.
func (v View) Overview(r *Report, limit int) string {
	items := r.Listed()
	items = slices.SortedStableFunc(slices.Values(items), func(a, b Item) int { return r.urgency(a) - r.urgency(b) })
	blocking := len(items)
	if i := slices.IndexFunc(items, func(item Item) bool { return !r.Blocks(item) }); i >= 0 {
		blocking = i
	}

	room := limit - omissionBytes
	fit := func(blocks ...string) string {
		var kept strings.Builder
		for _, block := range blocks {
			if block != "" && len(block) < room {
				kept.WriteString(block + "\n")
				room -= len(block) + 1
			}
		}
		return kept.String()
	}
	head := fit(verdictBlocks(r, blocking)...)
	middle := fit(changeBlock(r), otherHeading(len(items)-blocking, blocking))
	// The closing blocks take at most half of what is left, so that long errors cannot crowd out the findings.
	kept := room / 2
	room -= kept
	tail := fit(v.closingBlocks(r)...)
	entries, omission := v.entries(r, items, room+kept)
	blocking = min(blocking, len(entries))
	return head + strings.Join(entries[:blocking], "") + middle + strings.Join(entries[blocking:], "") + omission + tail
}

// entries writes as many findings as fit in room bytes, and a line that counts the rest.
func (v View) entries(r *Report, items []Item, room int) (entries []string, omission string) {
	for _, item := range items {
		line := v.headline(item) + "\n\n"
		if len(line) > room {
			break
		}
		entries, room = append(entries, line), room-len(line)
	}
	detailed := 0
	for ; detailed < len(entries); detailed++ {
		item := items[detailed]
		details := folded("Details", paragraph(item.Finding.Reasoning, maxProseBytes)+v.advice(item)+identity(item)+"\n") + "\n"
		if len(details) > room {
			break
		}
		entries[detailed], room = entries[detailed]+details, room-len(details)
	}
	if detailed < len(items) {
		omission = fmt.Sprintf("Shortened to fit: %d listed without details, %d not listed. %s has them all.\n\n",
			len(entries)-detailed, len(items)-len(entries), code(r.command()))
	}
	return entries, omission
}

func (r *Report) urgency(item Item) int {
	if r.Blocks(item) {
		return -1
	}
	return urgency(item)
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

func verdictBlocks(r *Report, blocking int) []string {
	title := "## " + Inline(r.program()) + " review"
	if r.Verdict != "" {
		title += ": " + Inline(string(r.Verdict))
	}
	switch {
	case blocking == 1:
		return []string{title + "\n", "**1 finding blocks this change.**\n"}
	case blocking > 1:
		return []string{title + "\n", fmt.Sprintf("**%d findings block this change.**\n", blocking)}
	case r.Unfinished():
		return []string{title + "\n", "**The review is incomplete, so it does not pass:** " + shortLine(r.WhyUnfinished()) + "\n"}
	case r.Verdict == state.VerdictPass || r.Verdict == state.VerdictWarn:
		return []string{title + "\n", "**Nothing blocks this change.**\n", reasonsBlock(r)}
	default:
		return []string{title + "\n", reasonsBlock(r)}
	}
}

// reasonsBlock settles the plural that a verdict's reasons leave open. Gates parse those, so they keep their wording.
func reasonsBlock(r *Report) string {
	reasons := make([]string, len(r.Reasons))
	for i, reason := range r.Reasons {
		ending := "s"
		if slices.Contains(strings.Fields(reason), "1") {
			ending = ""
		}
		reasons[i] = strings.Replace(reason, "(s)", ending, 1)
	}
	return bullets("", sentences(reasons))
}

func changeBlock(r *Report) string {
	if summary := Inline(text.Clip(r.Summary, maxSummaryBytes)); summary != "" {
		return "**The change:** " + summary + "\n"
	}
	return ""
}

func otherHeading(others, blocking int) string {
	switch {
	case others == 0:
		return ""
	case blocking == 0:
		return "### " + count(others, "finding") + "\n"
	default:
		return "### " + count(others, "other finding") + "\n"
	}
}

// closingBlocks returns whole blocks, so that any of them can be dropped.
func (v View) closingBlocks(r *Report) []string {
	var facts []string
	for _, fact := range r.facts() {
		if fact.Text != r.usage() { // That is their heading.
			facts = append(facts, capitalize(fact.Label)+": "+shortLine(fact.Text))
		}
	}
	blocks := []string{v.dismissedBlock(r)}
	for _, note := range v.Notes {
		blocks = append(blocks, "> "+note+"\n")
	}
	if v.Commands {
		blocks = append(blocks, "<sub>Answer in a comment: `/clawrun dismiss ID REASON`, `/clawrun ask QUESTION` or `/clawrun review`.</sub>\n")
	}
	blocks = append(blocks, groupsBlock("Not reviewed", r.gaps()), groupsBlock("Left out by rule", r.skipped()), bullets("**Errors**\n\n", sentences(r.Errors)))
	if len(facts) > 0 {
		blocks = append(blocks, folded("Cost: "+cmp.Or(r.usage(), "no calls"), bullets("", facts)))
	}
	return blocks
}

func groupsBlock(heading string, groups []gapGroup) string {
	var lines []string
	for _, group := range groups {
		lines = append(lines, group.names(maxListEntries, shortCode)+" ("+shortLine(group.Reason)+")")
	}
	return bullets("**"+heading+"**\n\n", lines)
}

// dismissedBlock lists what people ruled out, with their reasons.
func (v View) dismissedBlock(r *Report) string {
	var lines []string
	for _, item := range r.sorted(func(item Item) bool { return !r.lists(item) && item.Finding.Status != state.FindingFixed }) {
		lines = append(lines, strings.TrimSuffix(v.headline(item)+" · "+shortLine(item.DecisionNote()), " · "))
	}
	if len(lines) == 0 {
		return ""
	}
	return folded(count(len(lines), "dismissed finding"), bullets("", lines))
}

// folded takes a label of our own, and Markdown that ends in a line break.
func folded(label, markdown string) string {
	return "<details><summary>" + label + "</summary>\n\n" + markdown + "\n</details>\n"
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

func (v View) headline(item Item) string {
	parts := []string{title(item)}
	if place := item.place(); place.Path != "" {
		parts = append(parts, v.place(place))
	}
	if status := item.Finding.Status; status != state.FindingOpen {
		parts = append(parts, "_"+Inline(string(status))+"_")
	}
	for _, mark := range item.marks() {
		parts = append(parts, "_"+mark.Label+"_")
	}
	return strings.Join(parts, " · ")
}

// place writes a location, as a link if it has an address.
func (v View) place(e state.Evidence) string {
	label := shortCode(location(e))
	if v.Link == nil || len(e.Path) > maxLineBytes {
		return label
	}
	if address := v.Link(e); address != "" {
		return "[" + label + "](" + address + ")"
	}
	return label
}

func title(item Item) string {
	return "**" + Inline(capitalize(string(item.Finding.Severity))) + ":** " + shortLine(item.Finding.Title)
}

func shortLine(s string) string { return Inline(text.Clip(s, maxLineBytes)) }

func shortCode(s string) string { return code(text.Clip(s, maxLineBytes)) }
