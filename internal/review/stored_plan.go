package review

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// storedPlan records exactly what a run set out to read.
type storedPlan struct {
	SchemaVersion int             `json:"schemaVersion"`
	Commit        string          `json:"commit"`
	Base          string          `json:"base"`
	Features      []storedPlanned `json:"features"`
}

type storedPlanned struct {
	ID      string       `json:"featureId"`
	Files   []pinnedFile `json:"files"`
	Deleted []string     `json:"deleted,omitempty"`
}

type pinnedFile struct {
	Path   string `json:"path"`
	Digest string `json:"digest"`
}

func storePlan(ctx context.Context, s *session.Session, runID string, jobs []*job) error {
	plan := storedPlan{SchemaVersion: 1, Commit: s.Head.Commit, Base: s.Base(), Features: []storedPlanned{}}
	for _, j := range jobs {
		planned := storedPlanned{ID: j.id(), Files: []pinnedFile{}, Deleted: j.feature.Deleted}
		for _, file := range j.feature.Files {
			planned.Files = append(planned.Files, pinnedFile{Path: file.Path, Digest: file.Digest})
		}
		plan.Features = append(plan.Features, planned)
	}
	data, err := json.Marshal(plan)
	if err == nil {
		err = s.Store.Shelf(state.Plans).Put(ctx, runID+".json", data)
	}
	if err != nil {
		return fmt.Errorf("write the plan: %w", err)
	}
	return nil
}
