package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	// stepSummaryBytes leaves room, under GitHub's 1 MiB, for what else the step appends.
	stepSummaryBytes = 900 << 10
	// Untrusted text is cut to these sizes before it is escaped, so that no cut falls inside an escape or a fence.
	maxLineBytes  = 300
	maxProseBytes = 1500
	// maxListEntries bounds each list that is not one of findings.
	maxListEntries = 8
	// omissionBytes is kept for the line that counts what did not fit.
	omissionBytes = 500
)

// View writes a report as Markdown for the author of a change. The zero value has no links.
type View struct {
	// Link returns the address of a place in the reviewed commit, or "".
	Link func(state.Evidence) string
	// Threads holds the address of each finding's thread, by its id.
	Threads map[string]string
	// Notes are lines of Markdown about the publication itself.
	Notes []string
	// Override says who let an incomplete review pass, and why. It is untrusted text.
	Override string
	// Commands is set where a comment can answer the review.
	Commands bool
}

// StepSummary writes the report for a GitHub Actions job's summary page, within GitHub's size limit.
func StepSummary(w io.Writer, r *Report) error {
	return writeString(w, View{}.Overview(r, stepSummaryBytes)+"\n")
}

// Overview returns the report in at most limit bytes: the round and what blocks it, the other open findings, those
// that have ended, what the change does, and last what was not reviewed and the cost. When space is
// short, the least urgent findings lose their details first, and then their line.
func (v View) Overview(r *Report, limit int) string {
	items := slices.SortedStableFunc(slices.Values(r.Listed()), func(a, b Item) int { return r.urgency(a) - r.urgency(b) })
	blocking := r.Blocking()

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
	head, middle := fit(v.openingBlocks(r)...), fit(otherHeading(len(items)-blocking, blocking))
	// The closing blocks take at most a third of what is left, so that they cannot crowd out the findings.
	kept := room * 2 / 3
	room -= kept
	tail := fit(v.closingBlocks(r, room/4)...)
	entries, omission := v.entries(r, items, room+kept)
	blocking = min(blocking, len(entries))
	return head + strings.Join(entries[:blocking], "") + middle + strings.Join(entries[blocking:], "") + omission + tail
}

// entries writes as many findings as fit in room bytes, and a line that counts the rest.
func (v View) entries(r *Report, items []Item, room int) (entries []string, omission string) {
	blocking := r.Blocking()
	entries = linesWithin(items, room, func(item Item) string { return v.headline(r, item) + "\n\n" })
	if len(entries) < blocking {
		// Every blocker must be there to be named, if only by its id and a few words.
		const idAndMarkupBytes = 45
		entries = linesWithin(items[:blocking], room, func(item Item) string {
			words := text.Clip(location(item.place())+" "+item.Finding.Title, min(maxLineBytes, room/blocking-idAndMarkupBytes))
			return shortCode(item.Finding.ID) + " " + code(words) + "\n\n"
		})
	}
	room -= len(strings.Join(entries, ""))
	detailed := 0
	for ; detailed < len(entries); detailed++ {
		var details string
		if item := items[detailed]; v.Threads[item.Finding.ID] == "" {
			details = folded("Details", paragraph(item.Finding.Reasoning, maxProseBytes)+v.advice(item)+identity(item)+"\n") + "\n"
		}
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

// linesWithin writes the first items, as far as they fit in room bytes.
func linesWithin(items []Item, room int, write func(Item) string) (lines []string) {
	for _, item := range items {
		line := write(item)
		if len(line) > room {
			break
		}
		lines, room = append(lines, line), room-len(line)
	}
	return lines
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

func (v View) openingBlocks(r *Report) []string {
	title := "## " + Inline(r.program()) + " review"
	switch {
	case v.Override != "":
		title += ": overridden"
	case r.Verdict != "":
		title += ": " + Inline(r.Outcome())
	}
	round := capitalize(r.roundLine())
	if r.Commit != "" {
		round = fmt.Sprintf("Commit %.10s: %s", Inline(r.Commit), r.roundLine())
	}
	blocks := []string{title + "\n", "**" + round + ".**\n"}
	if r.Unfinished() {
		blocks = append(blocks, "The review is incomplete: "+shortLine(r.WhyUnfinished())+"\n")
	}
	if v.Override != "" {
		blocks = append(blocks, capitalize(shortLine(v.Override))+"\n")
	}
	if r.NoReviewer {
		blocks = append(blocks, "No reviewer is configured, so only the built-in checks ran.\n")
	}
	return blocks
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

// closingBlocks returns whole blocks, so that any of them can be dropped. listBytes is the room for each list of findings.
func (v View) closingBlocks(r *Report, listBytes int) []string {
	var facts []string
	for _, fact := range r.facts() {
		if fact.Text != r.usage() && fact.Label != "reviewer" { // Those are shown unfolded.
			facts = append(facts, capitalize(fact.Label)+": "+shortLine(fact.Text))
		}
	}
	isFixed := func(item Item) bool { return item.Finding.Status == state.FindingFixed }
	blocks := []string{
		v.endedBlock(r, "dismissed", listBytes, func(item Item) bool { return !isFixed(item) }), v.endedBlock(r, "fixed", listBytes, isFixed),
		groupsBlock("Not reviewed", r.Gaps()), groupsBlock("Left out by rule", r.skipped()), bullets("**Errors**\n\n", sentences(r.Errors)),
	}
	if r.Summary != "" {
		blocks = append(blocks, "**The change:** "+Inline(text.Clip(r.Summary, maxProseBytes))+"\n")
	}
	for _, note := range slices.Concat(v.Notes, sentences(r.ReviewerNotes())) {
		blocks = append(blocks, "> "+note+"\n")
	}
	if v.Commands {
		blocks = append(blocks, "<sub>Reply in a finding's thread, or write `/clawrun help` for the commands.</sub>\n")
	}
	if len(facts) > 0 {
		blocks = append(blocks, folded("Cost: "+cmp.Or(r.usage(), "no calls"), bullets("", facts)))
	}
	return blocks
}

func groupsBlock(heading string, groups []GapGroup) string {
	var lines []string
	for _, group := range groups {
		lines = append(lines, group.names(maxListEntries, shortCode)+" ("+shortLine(group.Reason)+")")
	}
	return bullets("**"+heading+"**\n\n", lines)
}

// endedBlock lists findings that have ended, each with how. A long list is folded.
func (v View) endedBlock(r *Report, label string, room int, belongs func(Item) bool) string {
	items := r.sorted(func(item Item) bool { return !r.lists(item) && belongs(item) })
	if len(items) == 0 {
		return ""
	}
	lines := linesWithin(items, room, func(item Item) string { return "* " + v.headline(r, item) + "<br>" + item.ending() + "\n" })
	if len(lines) < len(items) {
		lines = linesWithin(items, room, func(item Item) string { return shortCode(item.Finding.ID) + "\n" })
	}
	if rest := len(items) - len(lines); rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more\n", rest))
	}
	heading := count(len(items), label+" finding")
	if len(items) > maxListEntries {
		return folded(heading, strings.Join(lines, ""))
	}
	return "### " + heading + "\n\n" + strings.Join(lines, "")
}

// folded takes a label of our own, and Markdown that ends in a line break.
func folded(label, markdown string) string {
	return "<details><summary>" + label + "</summary>\n\n" + markdown + "\n</details>\n"
}

func sentences(messages []string) []string {
	return lists.Map(messages, func(message string) string { return escapeLineStart(strings.TrimSpace(shortLine(message))) })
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

func (v View) headline(r *Report, item Item) string {
	parts := []string{title(item)}
	if r.isNew(item) {
		parts = append(parts, "_new_")
	}
	if place := item.place(); item.Finding.Status != state.FindingFixed && place.Path != "" {
		parts = append(parts, v.place(place))
	}
	if status := item.Finding.Status; status != state.FindingOpen && r.lists(item) {
		parts = append(parts, "_"+Inline(string(status))+"_")
	}
	for _, mark := range item.marks() {
		parts = append(parts, "_"+mark.Label+"_")
	}
	if address := v.Threads[item.Finding.ID]; address != "" {
		parts = append(parts, "[thread]("+address+")")
	}
	return strings.Join(append(parts, shortCode(item.Finding.ID)), " · ")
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
