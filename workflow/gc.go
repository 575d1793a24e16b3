package workflow

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/gc"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/state"
)

// GCOptions tunes a collection. The zero value is a dry run under the retentions of the environment.
type GCOptions struct {
	// Apply removes what the report lists.
	Apply bool
	// OlderThan, if set, replaces every retention.
	OlderThan time.Duration
	// SharedCache lets answers expire in a cache directory that other stores may use.
	SharedCache bool
	// Discard is the id of a rescue to remove, even if it is the only copy. Nothing else is then collected.
	Discard string
}

// GCReport is the outcome of a collection. Its fields are:
//
//	DryRun   bool
//	Bytes    int64  the size of what was or would be removed
//	Items    a list of Kind, Name, Action ("remove", "rescue", "keep" or "failed"), Bytes and Reason
//	Rescues  the rescued work that has not expired
type GCReport = gc.Report

// GC reclaims the scratch trees of dead owners, after rescuing what exists only there, and
// temporary files, runs, answers, rescues and the findings of changes that never merged.
// It may return a report beside an error.
func (w *Workspace) GC(ctx context.Context, options GCOptions) (*GCReport, error) {
	s, err := w.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	mainline := history.NewMainline(ctx, s, false)
	defer mainline.Close()
	return options.collect(ctx, s.Settings.Retention, gc.Options{
		Store: s.Store, Homes: scratch.Homes(s.Store.Location(), scratch.Top(s.Checkout), s.Settings.Environ),
		Environ: s.Settings.Environ, Tracked: s.Place.Tracked, Program: w.shared.Options.Program, Merged: mainline.Merged,
	})
}

// GCStore is [Workspace.GC] for a store that belongs to no checkout, so no finding expires. environ is as in [Options].
func GCStore(ctx context.Context, store *state.Store, environ []string, options GCOptions) (*GCReport, error) {
	settings, _, err := config.Load(environ, config.Flags{})
	if err != nil {
		return nil, err
	}
	return options.collect(ctx, settings.Retention, gc.Options{
		Store: store, Homes: scratch.Homes(store.Location(), "", environ), Environ: environ, Program: "clawrun",
	})
}

func (o GCOptions) collect(ctx context.Context, retention config.Retention, target gc.Options) (*GCReport, error) {
	if o.OlderThan < 0 {
		return nil, config.Invalid("OlderThan is %s, but takes a time above zero", o.OlderThan)
	}
	if o.Discard != "" {
		report, err := gc.Discard(ctx, target.Store, o.Discard, o.Apply)
		if errors.Is(err, state.ErrNotFound) {
			err = config.Invalid("rescue not found: %q; `%s gc` lists them", o.Discard, target.Program)
		}
		return report, err
	}
	keep := func(days int) time.Duration { return cmp.Or(o.OlderThan, time.Duration(days)*24*time.Hour) }
	target.KeepRuns, target.KeepAnswers, target.KeepRescues = keep(retention.RunDays), keep(retention.AnswerDays), keep(retention.RescueDays)
	target.Apply, target.SharedCache = o.Apply, o.SharedCache
	return gc.Collect(ctx, target)
}

// RescueFile returns a file of a rescue, named ID.bundle or ID.patch.
func (w *Workspace) RescueFile(ctx context.Context, name string) ([]byte, error) {
	s, err := w.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	data, err := gc.Export(ctx, s.Store, name)
	if errors.Is(err, state.ErrNotFound) {
		err = config.Invalid("rescue file not found: %q; give ID.bundle or ID.patch, with an id that `%s gc` lists", name, w.shared.Options.Program)
	}
	return data, err
}
