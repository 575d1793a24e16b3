package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// ErrNoReport means that a run has no result, or none yet.
var ErrNoReport = errors.New("the run has no report")

// Reports keeps each run's report for as long as the run, whatever gc does to the repository's state.
type Reports struct {
	shelf state.Shelf
	// shared holds large reports by their digest, so that runs with nothing due store no second copy.
	shared state.Shelf
}

// sharer stands on the shelf in place of a shared report, and holds what is the run's own.
type sharer struct {
	Digest string       `json:"digest"`
	Usage  *state.Usage `json:"usage"`
}

// NewReports returns the reports in the server's own store.
func NewReports(store *state.Store) Reports {
	return Reports{store.Shelf(state.Results), store.Shelf("shared-results")}
}

// reportName holds the review's id, so that a fenced attempt cannot replace its successor's report.
func reportName(id, reviewID string) string { return id + "." + reviewID + report.PackedSuffix }

func sharerName(id, reviewID string) string { return id + "." + reviewID + report.RepeatSuffix }

// Put stores a report. It becomes the run's once the run's ReviewID names it.
func (r Reports) Put(ctx context.Context, id string, result *report.Report) error {
	var data []byte
	var err error
	name := reportName(id, result.RunID)
	if digest := report.SharingDigest(result); digest == "" {
		data, err = report.Pack(result)
	} else if err = r.share(ctx, digest, *result); err == nil {
		name = sharerName(id, result.RunID)
		data, err = json.Marshal(sharer{digest, result.Usage})
	}
	if err == nil {
		err = r.shelf.Put(ctx, name, data)
	}
	if err != nil {
		return fmt.Errorf("store the report: %w", err)
	}
	return nil
}

// share writes the report even if it is there, which mends a damaged one. The touch keeps Prune off it.
func (r Reports) share(ctx context.Context, digest string, result report.Report) error {
	result.RunID, result.Usage = "", nil
	data, err := report.Pack(&result)
	if err == nil {
		err = r.shared.Put(ctx, digest+report.PackedSuffix, data)
	}
	if err != nil {
		return err
	}
	return r.shared.Touch(ctx, digest+report.PackedSuffix)
}

func (r Reports) readSharer(ctx context.Context, name string) (s sharer, err error) {
	data, err := r.shelf.Get(ctx, name)
	if err == nil && (json.Unmarshal(data, &s) != nil || s.Digest == "") {
		err = fmt.Errorf("%w: %s is damaged", state.ErrNotFound, name)
	}
	return s, err
}

// Get returns a run's report.
func (r Reports) Get(ctx context.Context, run Run) (*report.Report, error) {
	if run.ReviewID == "" && run.Status.Final() {
		run.ReviewID = run.PartialID
	}
	if run.ReviewID == "" {
		return nil, ErrNoReport
	}
	data, err := r.shelf.Get(ctx, reportName(run.ID, run.ReviewID))
	var own sharer
	if errors.Is(err, state.ErrNotFound) {
		if own, err = r.readSharer(ctx, sharerName(run.ID, run.ReviewID)); err == nil {
			data, err = r.shared.Get(ctx, own.Digest+report.PackedSuffix)
		}
	}
	switch {
	case errors.Is(err, state.ErrNotFound):
		return nil, ErrNoReport
	case err != nil:
		return nil, fmt.Errorf("read the report: %w", err)
	}
	result, err := report.Unpack(data)
	if err != nil {
		return nil, fmt.Errorf("%w that can be read: %w", ErrNoReport, err)
	}
	if own.Digest != "" {
		result.RunID, result.Usage = run.ReviewID, own.Usage
	}
	return result, nil
}

// Delete removes the report of one of a run's reviews.
func (r Reports) Delete(ctx context.Context, id, reviewID string) error {
	return errors.Join(r.shelf.Delete(ctx, reportName(id, reviewID)), r.shelf.Delete(ctx, sharerName(id, reviewID)))
}

// Prune removes the reports whose runs are gone.
func (r Reports) Prune(ctx context.Context, q Queue) error {
	entries, err := r.shelf.List(ctx)
	inUse := map[string]bool{}
	for _, entry := range entries {
		id, _, _ := strings.Cut(entry.Name, ".")
		if _, missing := q.Get(ctx, id); errors.Is(missing, ErrNotFound) {
			err = errors.Join(err, r.shelf.Delete(ctx, entry.Name))
		} else if strings.HasSuffix(entry.Name, report.RepeatSuffix) {
			own, readErr := r.readSharer(ctx, entry.Name)
			if inUse[own.Digest+report.PackedSuffix] = true; !errors.Is(readErr, state.ErrNotFound) {
				err = errors.Join(err, readErr)
			}
		}
	}
	if err != nil {
		return err // It is not known which shared reports are in use.
	}
	// A run stores the shared report before it names it.
	const grace = time.Hour
	entries, err = r.shared.List(ctx)
	for _, entry := range entries {
		if !inUse[entry.Name] && time.Since(entry.Modified) > grace {
			err = errors.Join(err, r.shared.Delete(ctx, entry.Name))
		}
	}
	return err
}
