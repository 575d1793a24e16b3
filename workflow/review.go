package workflow

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/npm"
	"github.com/clawrun/clawrun/state"
)

// ErrInterrupted is returned by a run that was drained before it finished.
var ErrInterrupted = errors.New("the run was interrupted")

// ReviewResult is what a run did.
type ReviewResult struct {
	// Report holds the run's id, verdict, coverage, cost and every finding in its scope.
	Report *Report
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
	Dropped []Drop
	// Published is the address of the summary comment, if one was posted.
	Published string
}

// Drop is a reported finding that was not kept.
type Drop struct {
	Feature string `json:"feature"`
	Title   string `json:"title,omitempty"`
	Reason  string `json:"reason"`
}

// Review reviews the selected features and reaches a verdict. It maps the checkout
// itself, and running it again after any interruption is the resume.
//
// A run that started and then failed returns its result beside the error.
func (w *Workspace) Review(ctx context.Context, options ReviewOptions) (*ReviewResult, error) {
	return w.review(ctx, "review", options)
}

// CI is [Workspace.Map] followed by [Workspace.Review], on one reading of the checkout.
func (w *Workspace) CI(ctx context.Context, options ReviewOptions) (*ReviewResult, error) {
	return w.review(ctx, "ci", options)
}

// run is one review run.
type run struct {
	*session
	options ReviewOptions
	started time.Time
	id      string
	panel   *panel
	survey  *survey
	known   *knownFindings
	answers *answerStore
	budget  *budget
	// registry is nil unless findings are checked against the npm registry.
	registry *npm.Verifier
	// project is the root of the project that the scope keeps to, or empty.
	project string
	// scope is every feature that the verdict speaks for; jobs is those of them to review.
	scope, jobs []*job

	// calls holds a token for each call in flight.
	calls chan struct{}
	// halted is closed when no new work may start.
	halted chan struct{}

	mu     sync.Mutex
	result ReviewResult
	usage  state.Usage
	// haltCause says why halted is closed.
	haltCause error
	failures  []error
	// unverified counts the findings whose second pass did not run.
	unverified int
}

func (w *Workspace) review(ctx context.Context, command string, options ReviewOptions) (*ReviewResult, error) {
	r, err := w.prepare(ctx, options)
	if err != nil {
		return nil, err
	}
	defer r.close()
	var to *publisher
	if options.PublishGitHub {
		if to, err = r.newPublisher(); err != nil {
			return nil, err
		}
	}
	lease, err := r.start(ctx, command)
	if err != nil {
		return nil, err
	}
	r.emit(Event{Kind: EventStart, Jobs: r.options.Jobs, Provider: string(r.panel.name), ProviderReason: r.panel.reason})
	go r.giveUpWhenStopped()
	r.execute(ctx, lease)
	r.clearLeftoverLocks(r.wanted)

	closing, cancel := r.closing(ctx)
	defer cancel()
	err = r.finish(closing, lease)
	r.emit(Event{Kind: EventDone, Reviewed: r.result.Reviewed, Findings: len(r.result.FindingIDs), Elapsed: time.Since(r.started)})
	if to != nil && r.result.Report.Status != state.RunCancelled {
		err = errors.Join(err, r.publish(ctx, to))
	}
	return &r.result, err
}

// prepare plans a run and writes nothing. The caller must call close.
func (w *Workspace) prepare(ctx context.Context, options ReviewOptions) (*run, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	r := &run{
		options: options, started: time.Now(), id: state.NewRunID(),
		budget: &budget{maxCalls: options.MaxCalls, maxTokens: options.MaxTokens},
		calls:  make(chan struct{}, options.Jobs), halted: make(chan struct{}),
	}
	var err error
	if r.session, err = w.begin(ctx, options.scope()); err != nil {
		return nil, err
	}
	r.planOnly = options.planOnly
	if err := r.plan(ctx); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *run) plan(ctx context.Context) error {
	var err error
	if r.panel, err = r.assemblePanel(&r.options); err != nil {
		return err
	}
	if r.settings.File.RegistryVerifier.Enabled && !r.options.SkipRegistryVerify {
		r.registry = npm.NewVerifier(r.settings.Review.NPMRegistry)
	}
	if r.head.Commit != "" && r.panel.readsCheckout() {
		// Git looks at the tree while it is mapped. A failure comes again to whoever needs the result.
		var looking sync.WaitGroup
		defer looking.Wait()
		looking.Go(func() { _, _ = r.lookAtTree(ctx) })
	}
	if r.survey, err = r.session.survey(ctx, false); err != nil {
		return err
	}
	// Features are read before findings, the reverse of the order they are written in,
	// so that every finding of a finished feature is seen.
	if r.known, err = r.loadFindings(ctx, r.survey.snapshot); err != nil {
		return err
	}
	r.answers = r.newAnswerStore(r.survey, r.options.Fresh)
	r.result.Mapped, r.result.Jobs = len(r.survey.Features), r.options.Jobs
	return r.selectJobs(ctx)
}

func (r *run) close() {
	if r.survey != nil {
		r.survey.close()
	}
	r.end()
}

// start stores the map, the plan and the run record, all before the first call.
func (r *run) start(ctx context.Context, command string) (*state.Lease, error) {
	var err error
	if r.result.Initialized, err = r.initializeIfNeeded(ctx, r.survey.Detected); err != nil {
		return nil, err
	}
	if _, err := r.store.CloseAbandonedRuns(ctx); err != nil {
		return nil, fmt.Errorf("close abandoned runs: %w", err)
	}
	changes := r.survey.compare(false)
	if command != "ci" {
		changes.stale = nil
	}
	if err := r.storeMap(ctx, r.survey, changes, r.known); err != nil {
		return nil, err
	}
	if err := r.storePlan(ctx); err != nil {
		return nil, err
	}
	record := r.newRunRecord(r.id, command, r.options.Args)
	record.Provider, record.Model = string(r.panel.name), r.panel.model()
	for _, j := range r.jobs {
		record.ClaimedFeatureIDs = append(record.ClaimedFeatureIDs, j.Record.ID)
	}
	lease, err := r.store.StartRun(ctx, record)
	if err != nil {
		return nil, fmt.Errorf("record the run: %w", err)
	}
	return lease, nil
}

func (s *session) newRunRecord(id, command string, args []string) state.Run {
	record := state.Run{
		ID: id, Command: command, RootPath: s.checkout.Root, Status: state.RunRunning,
		HeadSHA: state.OptionalString(s.head.Commit), BaseSHA: s.base(),
	}
	for _, arg := range args {
		record.Args = append(record.Args, s.redact(arg))
	}
	return record
}

func (s *session) base() string {
	if s.diff == nil {
		return ""
	}
	return s.diff.Base
}

func (r *run) emit(event Event) {
	if r.options.Progress == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	event.RunID, event.Total, event.Usage = r.id, len(r.jobs), r.usage
	r.options.Progress(event)
}

func (j *job) event(kind EventKind) Event {
	return Event{Kind: kind, Index: j.index, FeatureID: j.Record.ID, Title: j.Record.Title}
}
