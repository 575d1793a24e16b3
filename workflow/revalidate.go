package workflow

import (
	"context"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/fix"
	"github.com/clawrun/clawrun/internal/session"
)

// RevalidateOptions selects findings: one by its id, or else those that the filter
// accepts, with All or within a change. The filter's status defaults to open and uncertain.
type RevalidateOptions struct {
	Finding      string
	All          bool
	Since        string
	IncludeDirty bool
	Filter
	// Limit keeps to that many of the worst. Zero means all.
	Limit int
	Control
}

// Revalidation is how one Finding stands now: its Outcome, the Reasoning, and the validation Commands that
// were run, as "command => exit code". Skipped is set if the finding was left as it was.
type Revalidation = fix.Revalidation

// Revalidate asks the provider whether findings still stand in the working tree, and
// records each outcome. It returns those that it reached beside any error.
func (w *Workspace) Revalidate(ctx context.Context, options RevalidateOptions) ([]Revalidation, error) {
	if many := options.All || options.Since != "" || options.IncludeDirty; many == (options.Finding != "") {
		return nil, config.Invalid("revalidate takes either --finding, or else --all, --since or --include-dirty")
	}
	s, err := w.shared.BeginInitialized(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	return fix.Revalidate(ctx, s, fix.RevalidateOptions{
		Finding: options.Finding, Change: session.Scope{Since: options.Since, IncludeDirty: options.IncludeDirty},
		Filter: options.Filter, Limit: options.Limit, Control: fix.Control(options.Control),
	})
}
