package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

// changeKind says which change to review.
type changeKind string

const (
	uncommitted changeKind = "uncommitted"
	staged      changeKind = "staged"
	branch      changeKind = "branch"
	commit      changeKind = "commit"
	commitRange changeKind = "range"
)

func (changeKind) Values() []changeKind {
	return []changeKind{uncommitted, staged, branch, commit, commitRange}
}

type reviewInput struct {
	Change   changeKind `json:"change" jsonschema:"uncommitted: the working tree against HEAD. staged: the index. branch: all since the default branch, uncommitted work included. commit and range need a revision."`
	Revision string     `json:"revision,omitempty" jsonschema:"For commit, a commit such as HEAD~1. For range, A..B."`
	Paths    []string   `json:"paths,omitempty" jsonschema:"Keep to these files and folders, relative to the root."`
}

type reviewOutput struct {
	Run      string        `json:"run"`
	Verdict  state.Verdict `json:"verdict" jsonschema:"pass, warn or fail"`
	Reasons  []string      `json:"reasons,omitempty"`
	Complete bool          `json:"complete" jsonschema:"False if part of the change was not reviewed."`
	// NotReviewed and Errors explain a review that is not complete.
	NotReviewed []string    `json:"notReviewed,omitempty"`
	Errors      []string    `json:"errors,omitempty"`
	LeftOut     []string    `json:"leftOut,omitempty" jsonschema:"Changed files that a rule kept from the model."`
	Lines       state.Tally `json:"lines"`
	Usage       state.Usage `json:"usage"`
	Total       int         `json:"total" jsonschema:"The number of findings, of which only the worst are given."`
	Findings    []finding   `json:"findings"`
	Notes       []string    `json:"notes,omitempty"`
}

func (in reviewInput) narrow(options workflow.ReviewOptions) (workflow.ReviewOptions, error) {
	if needs := in.Change == commit || in.Change == commitRange; needs != (in.Revision != "") {
		return options, errors.New("give a revision with the changes commit and range, and with no other")
	}
	options.Paths, options.Advise = in.Paths, true
	options.IncludeDirty, options.Staged, options.Branch = in.Change == uncommitted, in.Change == staged, in.Change == branch
	if in.Change == commit {
		options.Commit = in.Revision
	} else {
		options.Range = in.Revision
	}
	return options, nil
}

func (s *server) reviewChange(ctx context.Context, c *call, in reviewInput) (out reviewOutput, err error) {
	options, err := in.narrow(s.Review)
	if err != nil {
		return out, err
	}
	if c.Params.GetProgressToken() != nil {
		var stop func()
		options.Progress, stop = reportProgress(ctx, c)
		defer stop()
	}
	result, err := c.workspace.Review(ctx, options)
	if result == nil || err != nil && len(result.Report.Listed()) == 0 {
		return out, err
	}
	r := result.Report
	items := slices.Clone(r.Listed())
	slices.SortStableFunc(items, activeFirst)
	out = reviewOutput{
		Run: r.RunID, Verdict: r.Verdict, Reasons: bounded(r.Reasons), Complete: err == nil && !r.Unfinished(),
		LeftOut:     bounded(report.LeftOut(r, maxMessages)),
		NotReviewed: bounded(report.Gaps(r, maxMessages)), Errors: bounded(r.Errors), Lines: r.Coverage.Lines, Usage: *r.Usage,
		Total: len(items), Findings: []finding{}, Notes: bounded(slices.Concat(result.Advice, c.warnings)),
	}
	for _, item := range items[:min(len(items), maxReviewFindings)] {
		out.Findings = append(out.Findings, explain(item, maxBriefBytes))
	}
	return out, nil
}

func activeFirst(a, b workflow.Item) int {
	switch {
	case a.Active() == b.Active():
		return 0
	case a.Active():
		return -1
	default:
		return 1
	}
}

// heartbeat is how often a long call is said to be alive. Some clients give up on one that is silent for a minute.
const heartbeat = 15 * time.Second

// reportProgress sends a notification for each event. The protocol wants a number that grows with
// each, so it counts them and gives no total.
func reportProgress(ctx context.Context, c *call) (progress func(workflow.Event), stop func()) {
	var mu sync.Mutex
	sent, finished, message := 0, 0, "reading the change"
	send := func(change func()) {
		mu.Lock()
		defer mu.Unlock()
		change()
		sent++
		// A client that has gone cancels the review too.
		_ = c.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: c.Params.GetProgressToken(), Progress: float64(sent), Message: message})
	}
	var beating sync.WaitGroup
	done := make(chan struct{})
	beating.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(heartbeat):
				send(func() {})
			}
		}
	})
	progress = func(e workflow.Event) {
		switch e.Kind {
		case workflow.EventStart:
			send(func() { message = "reviewing with " + e.Provider })
		case workflow.EventLockWait:
			send(func() { message = "waiting for another run" })
		case workflow.EventFeatureDone, workflow.EventFeatureError:
			finished++
			send(func() { message = fmt.Sprintf("finished %d of %d features", finished, e.Total) })
		}
	}
	return progress, func() { close(done); beating.Wait() }
}
