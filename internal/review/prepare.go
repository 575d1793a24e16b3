package review

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/fix"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/npm"
	"github.com/clawrun/clawrun/internal/pipeline"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/reviewers"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// prepare takes a run up to the end of the select step. The caller must call close.
func prepare(ctx context.Context, workspace *session.Workspace, options Options, planOnly bool) (*run, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	r := &run{id: state.NewRunID(), started: time.Now(), options: options}
	var err error
	if r.session, err = workspace.Begin(ctx, options.Scope); err != nil {
		return nil, err
	}
	r.session.PlanOnly = planOnly
	switch {
	case options.Replay != nil:
		err = r.enterPast(ctx)
	case planOnly:
		fix.WarnIfInterrupted(ctx, r.session)
	default:
		fix.FinishInterrupted(ctx, r.session)
	}
	if err == nil {
		err = r.load(ctx)
	}
	if err == nil {
		err = r.selectJobs(ctx)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// load chooses the lanes, maps the checkout, reads the rules and the stored findings, and makes the pipeline.
func (r *run) load(ctx context.Context) (err error) {
	s := r.session
	clients := &reviewers.Clients{Session: s, Admit: r.options.Admit, Queues: cmp.Or(r.shared().Queues, &provider.Queues{})}
	if r.lanes, err = pipeline.NewLanes(clients, r.options.Lanes, r.options.Verify); err != nil {
		return err
	}
	if r.lanes.IsStandIn && r.options.gates && !s.PlanOnly {
		return &provider.Error{Provider: config.ProviderBuiltin, Kind: provider.Unavailable, Message: "a gate needs a reviewer, and none is set up: " +
			"set CLAWPATCH_MODEL and a key, such as OPENAI_API_KEY, or GATEWAY_API_KEY with OPENAI_BASE_URL; " +
			"to gate on the built-in checks alone, set CLAWPATCH_PROVIDER=builtin"}
	}
	if !s.Scope.IsCommitted() || r.lanes.HasLinter() || r.lanes.HasAgent() {
		if err := s.WriteFiles(ctx); err != nil {
			return err
		}
	}
	// Git answers these while the checkout is mapped.
	r.startAdvice(ctx)
	var prefetching sync.WaitGroup
	defer prefetching.Wait()
	files := sync.OnceValue(func() ruleFiles { return r.readRuleFiles(ctx) })
	if s.Head.Commit != "" && r.lanes.HasAgent() {
		prefetching.Go(func() { _, _ = s.DirtyPaths(ctx) }) // If it fails, so will the step that needs it.
	}
	if s.Diff != nil {
		prefetching.Go(func() { files() })
		prefetching.Go(func() {
			r.changeName = r.options.ChangeName
			if r.changeName == "" {
				r.changeName = history.NameOfChange(ctx, s)
			}
		})
	}
	if err := r.mapCheckout(ctx); err != nil {
		return err
	}
	prefetching.Wait()
	r.checkoutMap.MarkRenamedAsNew(s.Diff)
	// Features are read before findings, the reverse of the order they are written in,
	// so that every finding of a finished feature is seen.
	if r.mapsOnlyChange() {
		r.stored, err = history.LoadNear(ctx, s, r.checkoutMap, r.changeName)
	} else {
		r.stored, err = history.Load(ctx, s, r.checkoutMap.Snapshot)
	}
	if err = cmp.Or(err, r.nameFreshReview(ctx)); err != nil {
		return err
	}
	if err := r.makePipeline(ctx, files()); err != nil || s.Diff == nil {
		return err
	}
	return r.openChange(ctx)
}

// mapsOnlyChange is false with a linter, whose results may lie anywhere.
func (r *run) mapsOnlyChange() bool { return r.options.readsChange() && !r.lanes.HasLinter() }

func (r *run) mapCheckout(ctx context.Context) (err error) {
	s := r.session
	switch {
	case !r.mapsOnlyChange():
		r.checkoutMap, err = featuremap.OfCheckout(ctx, s, false)
	case r.options.Command == "ci":
		// It also stands for `map`, so it leaves out only what would be slow.
		r.checkoutMap, err = featuremap.OfChange(ctx, s, repo.LargeTreeFiles)
	default:
		r.checkoutMap, err = featuremap.OfChange(ctx, s, featuremap.SmallTreeFiles)
	}
	if err != nil {
		return err
	}
	snapshot := r.checkoutMap.Snapshot
	if err := s.UnreadObject(snapshot); err != nil {
		return err
	}
	s.Warn(r.checkoutMap.Warnings...)
	if err := s.CheckPaths(snapshot); err != nil || !r.lanes.HasLinter() {
		return err
	}
	return reviewers.RefuseLinterElsewhere(ctx, s, snapshot)
}

func (r *run) makePipeline(ctx context.Context, files ruleFiles) error {
	s, options := r.session, &r.options
	teamRules, err := r.teamRules(files)
	if err != nil {
		return err
	}
	site := reviewers.NewSite(s, r.checkoutMap)
	if s.Diff == nil || len(s.Diff.Changes) > 0 {
		if r.removeCopy, err = site.CopyIfNeeded(ctx, r.id, r.lanes.Clients()...); err != nil {
			return err
		}
	}
	r.monitor = newMonitor(r.id, options.Progress, func() state.Usage { return r.asker.Usage() })
	r.budget = cmp.Or(r.shared().Budget, options.Budget(s.Settings))
	r.asker = reviewers.NewAsker(s, ask.Options{
		RunID: r.id, Tree: site, Fresh: r.fresh.name, Budget: r.budget, Parallel: options.Jobs, Drain: r.monitor.halted, Stop: r.monitor.halt,
		Sample: r.shared().Sample, Stored: func() { r.monitor.emit(Event{Kind: EventStored}) },
	})
	r.pipeline = &pipeline.Pipeline{
		Session: s, Map: r.checkoutMap, Stored: r.stored, Lanes: r.lanes, Site: site, Asker: r.asker, Rules: teamRules,
		RunID: r.id, FailOn: options.FailOn, Guidance: options.Guidance, Lookups: options.LookupLimit(), Verify: options.Verify,
	}
	if s.Settings.File.RegistryVerifier.Enabled && !options.SkipRegistryVerify {
		r.pipeline.Registry = npm.NewVerifier(s.Settings.Review.NPMRegistry)
	}
	return nil
}
