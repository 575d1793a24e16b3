package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

// These keep the largest result under 64 KB, which is less than agents allow a tool.
const (
	maxReviewFindings = 10
	pageSize          = 25
	maxPlaces         = 3
	maxMessages       = 5
	maxLineBytes      = 300
	maxBriefBytes     = 1000
	maxProseBytes     = 4000
)

// finding is a finding as an agent sees it. A list leaves out the reason and the fix.
type finding struct {
	ID         string              `json:"id"`
	Title      string              `json:"title"`
	Severity   state.Severity      `json:"severity"`
	Category   state.Category      `json:"category"`
	Confidence state.Confidence    `json:"confidence"`
	Status     state.FindingStatus `json:"status"`
	Places     []string            `json:"places,omitempty" jsonschema:"path:line or path:first-last, relative to the root"`
	Marks      []string            `json:"marks,omitempty" jsonschema:"An existing or a refuted finding does not fail the review."`
	Reason     string              `json:"reason,omitempty"`
	Fix        string              `json:"fix,omitempty"`
}

func describe(item workflow.Item) finding {
	f, places := item.Finding, report.Locations(item)
	out := finding{
		ID: f.ID, Title: text.Clip(text.OneLine(f.Title), maxLineBytes), Severity: f.Severity, Category: f.Category,
		Confidence: f.Confidence, Status: f.Status, Places: bounded(places[:min(len(places), maxPlaces)]),
	}
	for label := range report.Marks(item) {
		out.Marks = append(out.Marks, label)
	}
	return out
}

func explain(item workflow.Item, limit int) finding {
	out := describe(item)
	out.Reason, out.Fix = prose(item.Finding.Reasoning, limit), prose(item.Finding.Recommendation, limit)
	return out
}

func prose(s string, limit int) string { return text.Clip(text.Printable(s), limit) }

// bounded cuts a list of messages, and each of them, to size.
func bounded(messages []string) []string {
	var out []string
	for _, message := range messages[:min(len(messages), maxMessages)] {
		out = append(out, prose(message, maxLineBytes))
	}
	if rest := len(messages) - maxMessages; rest > 0 {
		out = append(out, fmt.Sprintf("and %d more", rest))
	}
	return out
}

type listInput struct {
	Status   state.FindingStatus `json:"status,omitempty" jsonschema:"The default is open."`
	Severity state.Severity      `json:"severity,omitempty" jsonschema:"Only this severity."`
	Offset   uint16              `json:"offset,omitempty" jsonschema:"The nextOffset of the page before."`
}

type listOutput struct {
	Total      int       `json:"total"`
	Findings   []finding `json:"findings"`
	NextOffset int       `json:"nextOffset,omitempty" jsonschema:"Left out on the last page."`
	Notes      []string  `json:"notes,omitempty"`
}

func (*server) listFindings(ctx context.Context, c *call, in listInput) (listOutput, error) {
	r, err := c.workspace.Report(ctx, workflow.ReportOptions{Filter: workflow.Filter{Status: cmp.Or(in.Status, state.FindingOpen), Severity: in.Severity}})
	if err != nil {
		return listOutput{}, err
	}
	return pageOf(r, in.Offset, c), nil
}

func pageOf(r *workflow.Report, offset uint16, c *call) listOutput {
	out := listOutput{Total: len(r.Items), Findings: []finding{}, Notes: bounded(c.warnings)}
	page := r.Items[min(int(offset), len(r.Items)):]
	if len(page) > pageSize {
		page, out.NextOffset = page[:pageSize], int(offset)+pageSize
	}
	for _, item := range page {
		out.Findings = append(out.Findings, describe(item))
	}
	return out
}

type loadInput struct {
	PullRequest string `json:"pullRequest,omitempty" jsonschema:"Its number or its address. The default is that of the current branch."`
	Offset      uint16 `json:"offset,omitempty" jsonschema:"The nextOffset of the page before."`
}

func (*server) loadPullRequest(ctx context.Context, c *call, in loadInput) (listOutput, error) {
	r, err := c.workspace.Load(ctx, in.PullRequest)
	if err != nil {
		return listOutput{}, err
	}
	return pageOf(r, in.Offset, c), nil
}

type showInput struct {
	ID string `json:"id" jsonschema:"A finding's id, or a unique start of it."`
}

type showOutput struct {
	Finding finding `json:"finding"`
	InTree  bool    `json:"inWorkingTree" jsonschema:"False if the cited code is not in the working tree."`
	Code    string  `json:"code,omitempty" jsonschema:"Numbered lines around the first place."`
	// Reproduction and Test are the reviewer's suggestions.
	Reproduction string   `json:"reproduction,omitempty"`
	Test         string   `json:"suggestedTest,omitempty"`
	History      []string `json:"history,omitempty" jsonschema:"The decisions on it, latest first."`
}

func (*server) showFinding(ctx context.Context, c *call, in showInput) (showOutput, error) {
	id, err := c.workspace.ResolveID(ctx, workflow.FindingID, in.ID)
	if err != nil {
		return showOutput{}, err
	}
	detail, err := c.workspace.Show(ctx, id)
	if err != nil {
		return showOutput{}, err
	}
	f := detail.Item.Finding
	out := showOutput{
		Finding: explain(detail.Item, maxProseBytes), InTree: detail.Holds,
		Reproduction: prose(string(f.Reproduction), maxProseBytes), Test: prose(string(f.SuggestedTest), maxProseBytes),
	}
	if excerpt := detail.Item.Excerpt; excerpt != nil {
		for i, line := range excerpt.Lines {
			out.Code += fmt.Sprintf("%d| %s\n", excerpt.Start+i, text.Clip(text.Visible(line), maxLineBytes))
		}
	}
	for _, d := range slices.Backward(f.History) {
		out.History = append(out.History, fmt.Sprintf("%s: %s", d.Status, cmp.Or(d.Note, d.Reasoning)))
	}
	out.History = bounded(out.History)
	return out, nil
}

type triageInput struct {
	ID     string              `json:"id" jsonschema:"A finding's id, or a unique start of it."`
	Status state.FindingStatus `json:"status"`
	Note   string              `json:"note" jsonschema:"The reason, for the people who read the finding's history."`
}

func (s *server) triageFinding(ctx context.Context, c *call, in triageInput) (finding, error) {
	if strings.TrimSpace(in.Note) == "" {
		return finding{}, errors.New("give the reason for the decision as the note")
	}
	if !in.Status.Unresolved() && !s.AllowDismiss {
		return finding{}, errors.New("only a person may end a finding here: fix it and review again, or tell them why it is wrong. They can start the server with --allow-dismiss")
	}
	id, err := c.workspace.ResolveID(ctx, workflow.FindingID, in.ID)
	if err != nil {
		return finding{}, err
	}
	// The history would otherwise pass an agent's decision for a person's.
	decided, err := c.workspace.Triage(ctx, id, in.Status, "Through MCP: "+in.Note)
	return describe(workflow.Item{Finding: decided}), err
}
