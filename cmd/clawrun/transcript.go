package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) showTranscript(ctx context.Context, w *workflow.Workspace, findingID string) error {
	transcript, err := w.Transcript(ctx, findingID)
	if err != nil {
		return err
	}
	if a.json {
		return printResult(a, transcript)
	}
	var out strings.Builder
	// The text is indented, so that none of it can pass for a heading.
	section := func(heading, body string) {
		fmt.Fprintf(&out, "%s\n", text.OneLine(heading))
		for line := range strings.Lines(body) {
			out.WriteString(strings.TrimRight("    "+line, " \r\n") + "\n")
		}
		out.WriteString("\n")
	}
	exchange := func(t *workflow.Transcript) {
		section("Sent to "+strings.TrimSpace(t.Provider+" "+t.Model)+":", t.Prompt)
		for _, lookup := range t.Lookups {
			if lookup.Remark != "" {
				section("It said:", lookup.Remark)
			}
			section(lookup.InWords()+":", lookup.Result)
		}
		if a.verbose {
			section("Its whole reply:", t.Reply)
		}
	}
	finding := &transcript.Item.Finding
	section(fmt.Sprintf("%s: %s", finding.Severity, finding.Title), strings.TrimSpace(finding.Reasoning+"\n"+string(finding.Reproduction)))
	if len(transcript.Steps) > 0 {
		section("What became of the report:", strings.Join(transcript.Steps, "\n"))
	}
	exchange(transcript)
	if transcript.SecondPass != nil {
		out.WriteString("The second pass\n\n")
		exchange(transcript.SecondPass)
	}
	return a.printText(out.String())
}
