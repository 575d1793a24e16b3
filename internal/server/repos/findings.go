package repos

import (
	"context"
	"log/slog"

	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// FindingsAt returns all of a repository's findings as they stand at the commit of a run of the whole tree.
func (p *Repos) FindingsAt(ctx context.Context, run queue.Run, log *slog.Logger) ([]state.Finding, error) {
	checkout, err := p.Checkout(ctx, run, log)
	if err != nil {
		return nil, err
	}
	defer checkout.Close()
	workspace, err := checkout.Session(ctx)
	if err != nil {
		return nil, err
	}
	s, err := workspace.Begin(ctx, session.Scope{})
	if err != nil {
		return nil, err
	}
	defer s.End()
	snapshot, err := s.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	stored, err := history.Load(ctx, s, snapshot)
	if err != nil {
		return nil, err
	}
	var all []state.Finding
	for _, finding := range stored.All() {
		all = append(all, stored.Overall(finding))
	}
	return all, s.UnreadObject(snapshot)
}
