package workflow

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// InitOptions tunes [Workspace.Init].
type InitOptions struct {
	// Force describes the project again. Features, findings and an edited config stay.
	Force bool
}

// InitResult is what [Workspace.Init] wrote.
type InitResult struct {
	Created bool          `json:"created"`
	Project state.Project `json:"project"`
	Paths   []string      `json:"paths"`
}

// Init creates the state. Map and Review do so by themselves when it is missing.
func (w *Workspace) Init(ctx context.Context, options InitOptions) (*InitResult, error) {
	s, err := w.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	exists, err := s.HasProject(ctx)
	if err != nil {
		return nil, err
	}
	if exists && !options.Force {
		return nil, config.Invalid("project already initialized; use --force")
	}
	snapshot, err := s.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	detected, err := mapper.Detect(ctx, snapshot)
	if err != nil {
		return nil, fmt.Errorf("detect the project: %w", err)
	}
	project, err := s.Initialize(ctx, detected)
	if err != nil {
		return nil, err
	}
	paths := []string{}
	if dir := s.Store.Dir(); dir != "" {
		paths = []string{filepath.Join(dir, "project.json"), filepath.Join(dir, session.ConfigName)}
	}
	return &InitResult{Created: !exists, Project: project, Paths: paths}, nil
}
