// Package review carries out one review run. Its steps run in this order, and each returns a value:
//
//   - select (selection.go) says which features are in scope, and which of them to review;
//   - read (read.go) has every lane read the code, and returns their answers;
//   - judge (judge.go) merges those into findings, limits them, and gives them a second pass;
//   - commit (commit.go) stores the findings with their feature, under its lease;
//   - finish (finish.go) counts the coverage, reaches the verdict and stores the report.
//
// dispatch.go takes whole features through the middle three side by side, each under its lease.
// change_run.go takes a change through them, and claims a feature only to commit.
package review

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/fix"
	"github.com/clawrun/clawrun/internal/npm"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/rules"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// Result is what a run did. workflow.ReviewResult documents the fields.
type Result struct {
	Report                            *report.Report
	ReportPath, Published             string
	Initialized, StatusSet            bool
	Mapped, Reviewed, Remaining, Jobs int
	FindingIDs, Advice                []string
	Dropped                           []state.Drop
}

// run holds the steps of one run, and what they work on.
type run struct {
	id      string
	started time.Time
	options Options

	session     *session.Session
	checkoutMap *session.CheckoutMap
	known       *findings.Known
	lanes       *laneSet
	teamRules   rules.Set
	budget      *ask.RunBudget
	asker       *ask.Asker
	monitor     *monitor

	selected  selection
	reader    *reader
	judge     *judge
	committer *committer

	// changeRules and earlier are nil unless the run has a diff.
	changeRules *findings.Change
	earlier     earlierFindings
	closeRules  func()
	// removeExport is nil unless a lane reads the checkout.
	removeExport func()
	// answered holds the questions about the change, once they have been asked.
	answered []*question
}

// Run reviews what the options select. A run that started and then failed returns its result beside the error.
func Run(ctx context.Context, workspace *session.Workspace, options Options) (*Result, error) {
	if options.Publish != "" {
		return runAndPublish(ctx, workspace, options)
	}
	return carryOut(ctx, workspace, options, nil)
}

// carryOut takes a run through its steps. to is nil if the result is not published.
func carryOut(ctx context.Context, workspace *session.Workspace, options Options, to *forgeJob) (*Result, error) {
	r, err := prepare(ctx, workspace, options, false)
	if err != nil {
		return nil, err
	}
	defer r.close()
	if to != nil {
		if err := to.accept(ctx, r); err != nil {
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
	r.monitor.emit(Event{Kind: EventStart, Jobs: r.options.Jobs, Provider: string(r.lanes.provider), ProviderReason: r.lanes.reason})
	go r.giveUpWhenStopped()
	var advising sync.WaitGroup
	if options.Advise {
		advising.Go(func() { result.Advice = advise(ctx, r.session, &r.options) })
	}
	r.execute(ctx, lease)
	advising.Wait()
	if !r.monitor.isHalted() {
		clearLeftoverLocks(r.session.Wanted, r.session, r.id)
	}

	closing, cancel := r.session.Closing(ctx)
	defer cancel()
	err = r.finish(closing, lease, result)
	r.monitor.emit(Event{Kind: EventDone, Reviewed: result.Reviewed, Findings: len(result.FindingIDs), Elapsed: time.Since(r.started)})
	if to != nil && result.Report.Status != state.RunCancelled {
		err = errors.Join(err, to.publish(ctx, r, result))
	}
	return result, err
}

// prepare takes a run up to the end of the select step. The caller must call close.
func prepare(ctx context.Context, workspace *session.Workspace, options Options, planOnly bool) (*run, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	if planOnly && options.PullRequest {
		return nil, config.Invalid("--dry-run asks the forge nothing, so give it --since in place of --pull-request")
	}
	r := &run{id: state.NewRunID(), started: time.Now(), options: options}
	var err error
	if r.session, err = workspace.Begin(ctx, options.Change); err != nil {
		return nil, err
	}
	if r.session.PlanOnly = planOnly; planOnly {
		fix.WarnIfInterrupted(ctx, r.session)
	} else {
		fix.FinishInterrupted(ctx, r.session)
	}
	if err = r.load(ctx); err == nil {
		r.connectSteps(ctx)
		err = r.selectJobs(ctx)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// load chooses the lanes, maps the checkout, and reads the rules and the stored findings.
func (r *run) load(ctx context.Context) (err error) {
	if r.lanes, err = newLaneSet(r.session, r.options.Lanes, r.options.Verify, r.options.Admit); err != nil {
		return err
	}
	if r.usesWorkTree() {
		if err := r.session.WriteFiles(ctx); err != nil {
			return err
		}
	}
	// Git answers these while the checkout is mapped.
	var prefetching sync.WaitGroup
	defer prefetching.Wait()
	files := sync.OnceValue(func() ruleFiles { return r.readRuleFiles(ctx) })
	prefetching.Go(func() { files() })
	if r.session.Head.Commit != "" && r.lanes.readsCheckout() {
		prefetching.Go(func() { r.session.PrefetchTree(ctx) })
	}
	// A linter's results may lie anywhere.
	onlyChange := r.options.readsChange() && !r.lanes.hasLinter()
	if onlyChange {
		r.checkoutMap, err = r.session.MapChange(ctx)
	} else {
		r.checkoutMap, err = r.session.MapCheckout(ctx, false)
	}
	if err != nil {
		return err
	}
	if err := r.session.UnreadObject(r.checkoutMap.Snapshot); err != nil {
		return err
	}
	r.session.Warn(r.checkoutMap.Warnings...)
	if err := r.prepareTree(ctx); err != nil {
		return err
	}
	if err := r.loadTeamRules(files()); err != nil {
		return err
	}
	// Features are read before findings, the reverse of the order they are written in,
	// so that every finding of a finished feature is seen.
	if onlyChange {
		r.known, err = r.session.LoadFindingsOfChange(ctx, r.checkoutMap)
	} else {
		r.known, err = r.session.LoadFindings(ctx, r.checkoutMap.Snapshot)
	}
	return err
}

// usesWorkTree reports whether anything in the run reads files other than through git.
func (r *run) usesWorkTree() bool {
	return !r.session.Scope.IsCommitted() || r.lanes.hasLinter() || r.lanes.readsCheckout() || r.agentVerifies()
}

func (r *run) agentVerifies() bool {
	return r.lanes.verifier != nil && r.lanes.verifier.ReadsCheckout()
}

// prepareTree sees that whatever reads files by itself will read the ones under review.
func (r *run) prepareTree(ctx context.Context) error {
	s, snapshot := r.session, r.checkoutMap.Snapshot
	err := s.CheckPaths(snapshot)
	if err == nil && r.lanes.hasLinter() {
		err = s.RefuseLinterElsewhere(ctx, snapshot)
	}
	if err == nil && (r.lanes.readsCheckout() || r.agentVerifies()) && s.Diff != nil && len(s.Diff.Changes) > 0 {
		r.removeExport, err = s.ExportForAgents(ctx, snapshot, r.id)
	}
	return err
}

func (r *run) connectSteps(ctx context.Context) {
	s, options := r.session, &r.options
	r.monitor = newMonitor(r.id, options.Progress, func() state.Usage { return r.asker.Usage() })
	r.budget = options.budget(s.Settings)
	r.asker = ask.New(s, ask.Options{RunID: r.id, Budget: r.budget, Parallel: options.Jobs, Drain: r.monitor.halted, Stop: r.monitor.halt})
	answers := ask.NewAnswers(s, r.checkoutMap, options.Fresh)
	r.reader = &reader{session: s, checkoutMap: r.checkoutMap, lanes: r.lanes, teamRules: r.teamRules, asker: r.asker, answers: answers, options: options}
	r.judge = &judge{session: s, known: r.known, failOn: options.FailOn, rules: findings.WholeTree{Known: r.known, RunID: r.id}}
	if s.Diff != nil {
		r.changeRules, r.closeRules = s.ChangeRules(ctx, r.checkoutMap, r.known, r.id)
		r.judge.rules, r.earlier = r.changeRules, findEarlier(r.changeRules, r.checkoutMap)
	}
	if options.readsChange() && r.lanes.hasModel() {
		r.reader.change = newChangeReader(ctx, r.reader, r.monitor, r.earlier)
	}
	if s.Settings.File.RegistryVerifier.Enabled && !options.SkipRegistryVerify {
		r.judge.registry = npm.NewVerifier(s.Settings.Review.NPMRegistry)
	}
	if options.Verify {
		r.judge.verifier = &verifier{
			session: s, snapshot: r.checkoutMap.Snapshot, client: r.lanes.verifier, asker: r.asker, answers: answers,
			known: r.known, monitor: r.monitor, lookups: options.lookups(),
		}
	}
	r.committer = &committer{runID: r.id, redact: s.Redact, lanes: r.lanes, effort: string(s.Settings.Provider.Effort), fresh: options.Fresh, keepsReports: s.Diff != nil, known: r.known}
}

func (r *run) close() {
	if r.removeExport != nil {
		r.removeExport()
	}
	if r.closeRules != nil {
		r.closeRules()
	}
	if r.checkoutMap != nil {
		r.checkoutMap.Close()
	}
	r.session.End()
}

// start stores the map, the plan and the run record, all before the first call.
func (r *run) start(ctx context.Context) (*state.Lease, error) {
	s := r.session
	if _, err := s.Store.CloseAbandonedRuns(ctx); err != nil {
		return nil, fmt.Errorf("close abandoned runs: %w", err)
	}
	changes := r.checkoutMap.Compare(false)
	if r.options.Command != "ci" || s.Scope.NamesHead() || s.Scope.Staged {
		changes.Stale = nil
	}
	if err := s.StoreMap(ctx, r.checkoutMap, changes, r.known); err != nil {
		return nil, err
	}
	if err := storePlan(ctx, s, r.id, r.selected.planned); err != nil {
		return nil, err
	}
	record := s.NewRunRecord(r.id, r.options.Command, r.options.Args)
	record.Provider, record.Model = string(r.lanes.provider), r.lanes.model()
	for _, j := range r.selected.planned {
		record.ClaimedFeatureIDs = append(record.ClaimedFeatureIDs, j.id())
	}
	lease, err := s.Store.StartRun(ctx, record)
	if err != nil {
		return nil, fmt.Errorf("record the run: %w", err)
	}
	return lease, nil
}
