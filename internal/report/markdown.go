package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/clawrun/clawrun/internal/lists"
)

// maxNamesPerReason bounds a `not reviewed` line. The JSON and HTML reports have every name.
const maxNamesPerReason = 50

// WriteFinding writes one finding as a page of its own, with the labels of clawpatch's `show`.
func WriteFinding(w io.Writer, item Item) error {
	f := item.Finding
	head := fmt.Sprintf("# %s\n\nid: %s\nseverity: %s\n", Inline(f.Title), Inline(f.ID), Inline(string(f.Severity)))
	return writeString(w, head+findingBody(item, "reasoning:\n"))
}

// Locations gives each piece of a finding's evidence as path:start-end.
func Locations(item Item) []string {
	return lists.Map(item.Finding.Evidence, location)
}

// writeMarkdown has the shape that merge gates parse. They take every `## ` line for a
// finding and every `- ` line for evidence, so the lines about the run use neither.
func writeMarkdown(w io.Writer, r *Report) error {
	head, items := fmt.Sprintf("# %s report\n\n", Inline(r.program())), r.Listed()
	if lines := runLines(r); lines != "" {
		head += lines + "\n"
	}
	err := writeString(w, fmt.Sprintf("%sfindings: %d\n\n", head, len(items)))
	for i := 0; err == nil && i < len(items); i++ {
		err = writeString(w, markdownFinding(items[i])+"\n")
	}
	return err
}

func runLines(r *Report) string {
	var out strings.Builder
	if r.Verdict != "" {
		writeField(&out, "verdict", string(r.Verdict))
	}
	for _, reason := range r.Reasons {
		writeField(&out, "why", reason)
	}
	for _, group := range r.Gaps() {
		fmt.Fprintf(&out, "not reviewed: %s (%s)\n", group.names(maxNamesPerReason, Inline), Inline(group.Reason))
	}
	for _, message := range r.Errors {
		writeField(&out, "error", message)
	}
	for _, fact := range r.facts() {
		writeField(&out, fact.Label, fact.Text)
	}
	for _, group := range r.drops() {
		fmt.Fprintf(&out, "not kept: %s (%s)\n", group.names(maxNamesPerReason, Inline), Inline(group.Reason))
	}
	for _, group := range r.skipped() {
		fmt.Fprintf(&out, "left out by rule: %s (%s)\n", group.names(maxNamesPerReason, Inline), Inline(group.Reason))
	}
	return out.String()
}

func markdownFinding(item Item) string {
	f := item.Finding
	return fmt.Sprintf("## %s: %s\n\nid: %s\n", Inline(string(f.Severity)), Inline(f.Title), Inline(f.ID)) + findingBody(item, "")
}

func findingBody(item Item, reasoningLabel string) string {
	f := item.Finding
	var out strings.Builder
	writeField(&out, "category", string(f.Category))
	writeField(&out, "confidence", string(f.Confidence))
	writeField(&out, "triage", string(f.Triage))
	writeField(&out, "status", string(f.Status))
	if item.FeatureTitle == "" {
		writeField(&out, "feature", f.FeatureID)
	} else {
		writeField(&out, "feature", item.FeatureTitle+parenthesis(f.FeatureID))
	}
	for _, mark := range item.marks() {
		writeField(&out, mark.Label, mark.Text)
	}
	if len(f.Evidence) > 0 {
		out.WriteString("\nevidence:\n")
	}
	for _, evidence := range f.Evidence {
		fmt.Fprintf(&out, "- %s\n", evidenceText(location(evidence)))
	}
	if reasoning := Prose(f.Reasoning); reasoning != "" {
		fmt.Fprintf(&out, "\n%s%s\n", reasoningLabel, reasoning)
	}
	for _, part := range item.advice() {
		fmt.Fprintf(&out, "\n%s:\n%s\n", part.Label, Prose(part.Text))
	}
	return out.String()
}

func writeField(out *strings.Builder, label, value string) {
	fmt.Fprintf(out, "%s: %s\n", label, Inline(value))
}
