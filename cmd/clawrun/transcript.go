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
	section("Sent to "+strings.TrimSpace(transcript.Provider+" "+transcript.Model)+":", transcript.Prompt)
	for i, lookup := range transcript.Lookups {
		if lookup.Remark != "" {
			section("It said:", lookup.Remark)
		}
		section(fmt.Sprintf("Look-up %d: %s %s", i+1, lookup.Tool, lookup.Arguments), lookup.Result)
	}
	section("Its answer:", transcript.Reply)
	if len(transcript.Steps) > 0 {
		section("What became of it:", strings.Join(transcript.Steps, "\n"))
	}
	return a.printText(out.String())
}
