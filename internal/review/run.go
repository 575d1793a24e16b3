package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/pipeline"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/runlog"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// Result is what a run did.
type Result struct {
	// Report holds the run's id, verdict, coverage, cost and every finding in its scope.
	Report *report.Report
	// ReportPath is the stored Markdown report, or empty if there is no such file.
	ReportPath string
	// Initialized is set if the run created the state.
	Initialized bool
	// Mapped counts the features of the checkout, Reviewed those that this run finished,
	// and Remaining those in its scope that still need a review.
	Mapped, Reviewed, Remaining int
	Jobs                        int
	// FindingIDs are the findings that this run's answers held.
	FindingIDs []string
	// Dropped lists what reviewers reported and the run did not keep.
	Dropped []state.Drop
	// Published is the address of the summary comment, if one was posted.
	Published string
	// StatusSet is true if the result was published whole, so that the commit's status has the verdict.
	StatusSet bool
	// Overridden is true if the review is incomplete, and a maintainer has let this commit pass.
	Overridden bool
	// Advice holds what Options.Advise asked for.
	Advice []string
	// Replayed is nil unless the run is a replay.
	Replayed *Replayed
}

// Publisher takes a run's result to where people see it.
type Publisher interface {
	// Accept is called before anything is paid for. An error ends the run.
	Accept(ctx context.Context, hasLinter bool) error
	// Publish is called unless the run was cancelled. snapshot is the reviewed files.
	Publish(ctx context.Context, s *session.Session, snapshot *repo.Snapshot, result *Result) error
}

// run holds the steps of one run, and what they work on.
type run struct {
	id      string
	started time.Time
	options Options

	session     *session.Session
	checkoutMap *featuremap.Map
	stored      *history.Findings
	lanes       *pipeline.Lanes
	budget      *ask.RunBudget
	asker       *ask.Asker
	pipeline    *pipeline.Pipeline
	monitor     *monitor
	fresh       freshReview

	selected selection
	tally    tally
	// changeName is empty, and change nil, unless the run has a diff.
	changeName string
	change     *changeRun
	// advice waits for what startAdvice began. It is nil before that.
	advice func() []string
	// removeCopy may be nil.
	removeCopy func()
	// past is the tree of a replay, or nil.
	past *scratch.Tree
}

// Run reviews what the options select. A run that started and then failed returns its result beside the error.
func Run(ctx context.Context, workspace *session.Workspace, options Options) (*Result, error) {
	r, err := prepare(ctx, workspace, options, false)
	if err != nil {
		return nil, err
	}
	defer r.close()
	to := options.Publisher
	if to != nil {
		if err := to.Accept(ctx, r.lanes.HasLinter()); err != nil {
			return nil, err
		}
	}
	result := &Result{Mapped: r.checkoutMap.Count(), Jobs: r.options.Jobs}
	if result.Initialized, err = r.session.InitializeIfNeeded(ctx, r.checkoutMap.Detect); err != nil {
		return nil, err
	}
	lease, err := r.start(ctx)
	if err != nil {
		return nil, err
	}
	r.monitor.emit(Event{Kind: EventStart, Jobs: r.options.Jobs, Provider: string(r.lanes.Provider), ProviderReason: r.lanes.Reason})
	go r.stopWhenTold()
	r.execute(ctx, lease)
	result.Advice = r.advice()
	if !r.monitor.isHalted() {
		clearLeftoverLocks(r.session.Lifetime, r.session, r.id)
	}

	closing, cancel := r.session.Closing(ctx)
	defer cancel()
	err = r.finish(closing, lease, result)
	if options.Replay != nil {
		r.describeReplay(result)
	}
	r.monitor.emit(Event{Kind: EventDone, Reviewed: result.Reviewed, Findings: len(result.FindingIDs), Elapsed: time.Since(r.started)})
	if to != nil && result.Report.Status != state.RunCancelled {
		err = errors.Join(err, to.Publish(ctx, r.session, r.checkoutMap.Snapshot, result))
	}
	return result, err
}

func (r *run) close() {
	if r.advice != nil {
		r.advice()
	}
	if r.removeCopy != nil {
		r.removeCopy()
	}
	if r.change != nil {
		r.change.Close()
	}
	if r.checkoutMap != nil {
		r.checkoutMap.Close()
	}
	r.leavePast()
	r.session.End()
}

// start stores the map and the run's record, both before the first call.
func (r *run) start(ctx context.Context) (*state.Lease, error) {
	s := r.session
	if _, err := s.Store.CloseAbandonedRuns(ctx); err != nil {
		return nil, fmt.Errorf("close abandoned runs: %w", err)
	}
	if err := cmp.Or(r.storeMap(ctx), r.beginFreshReview(ctx)); err != nil {
		return nil, err
	}
	record := runlog.NewRecord(s, r.id, r.options.Command, r.options.Args)
	record.Provider, record.Model = string(r.lanes.Provider), r.lanes.Model()
	for _, j := range r.selected.planned {
		record.ClaimedFeatureIDs = append(record.ClaimedFeatureIDs, j.id())
	}
	lease, err := s.Store.StartRun(ctx, record)
	if err != nil {
		return nil, fmt.Errorf("record the run: %w", err)
	}
	return lease, nil
}

func (r *run) storeMap(ctx context.Context) error {
	s, m := r.session, r.checkoutMap
	changes := m.Compare(false)
	if r.options.Command != "ci" || s.Scope.NamesHead() || s.Scope.Staged {
		changes.Stale = nil
	}
	return history.StoreMap(ctx, s, m, changes, r.stored)
}
