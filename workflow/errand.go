package workflow

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// Control is how a caller follows and stops a fix or a revalidation. Every field may be left out.
type Control struct {
	// Args is the command line, for the run's record.
	Args []string
	// Progress hears of each step as it begins.
	Progress func(step, subject string)
	// Drain, once closed, stops the work. A call in flight may still finish and be stored.
	Drain <-chan struct{}
}

// errand is a run that asks one provider about stored findings.
type errand struct {
	*session
	Control
	id     string
	client *provider.Client
	record state.Run
	usage  state.Usage
	// calling outlasts a drain by the shutdown grace.
	calling context.Context
}

// runErrand records a run around work, whose context a drain ends.
func (s *session) runErrand(ctx context.Context, command string, control Control, work func(context.Context, *errand) error) error {
	e := &errand{session: s, Control: control, id: state.NewRunID()}
	var err error
	if e.client, err = s.newClient(s.settings.Provider, nil); err != nil {
		return err
	}
	if e.client == nil {
		return &provider.Error{
			Provider: config.ProviderBuiltin, Kind: provider.Unavailable,
			Message: command + " needs a model or an agent; choose one with --provider",
		}
	}
	if _, err := s.store.CloseAbandonedRuns(ctx); err != nil {
		return fmt.Errorf("close abandoned runs: %w", err)
	}
	e.record = s.newRunRecord(e.id, command, control.Args)
	e.record.Provider, e.record.Model = string(e.client.Name()), e.client.Model()
	lease, err := s.store.StartRun(ctx, e.record)
	if err != nil {
		return fmt.Errorf("record the run: %w", err)
	}
	working, stop := e.watchDrain(ctx)
	defer stop()
	var errs []error
	if err = work(working, e); errors.Is(err, provider.ErrDrained) {
		err = ErrInterrupted
	}
	if err != nil {
		errs = []error{err}
	}
	finishErr := s.store.FinishRun(s.wanted, lease, func(record *state.Run) {
		record.Status, record.Errors, record.Usage = statusAfter(errs), s.runErrors(errs), &e.usage
		record.ClaimedFeatureIDs, record.FindingIDs, record.PatchAttemptIDs = e.record.ClaimedFeatureIDs, e.record.FindingIDs, e.record.PatchAttemptIDs
	})
	if finishErr != nil {
		s.warn(fmt.Sprintf("record the end of the run: %v", finishErr))
	}
	return err
}

func (e *errand) watchDrain(ctx context.Context) (working context.Context, stop func()) {
	calling, stopCalling := context.WithCancelCause(ctx)
	working, stopWorking := context.WithCancelCause(calling)
	e.calling = calling
	go func() {
		select {
		case <-e.Drain:
		case <-calling.Done():
			return
		}
		stopWorking(ErrInterrupted)
		e.giveUp()
		e.step(string(EventStopping), "a call in flight may finish; a second signal stops now")
		select {
		case <-time.After(e.settings.ShutdownGrace):
			stopCalling(ErrInterrupted)
		case <-calling.Done():
		}
	}()
	return working, func() { stopCalling(errFinished) }
}

func (e *errand) step(name, subject string) {
	if e.Progress != nil {
		e.Progress(name, subject)
	}
}

func (e *errand) ask(request provider.Request) error {
	request.Drain = e.Drain
	usage, err := e.client.Ask(e.calling, request)
	addUsage(&e.usage, usage)
	return err
}

// copyTree makes a scratch copy of the working tree. The caller must pass it to discard.
func (e *errand) copyTree(ctx context.Context) (*scratch.WorkingCopy, error) {
	e.step("copy", scratch.Top(e.checkout))
	owner := scratch.Owner{
		Store: e.store, RunID: e.id, Purpose: e.record.Command, Environ: e.settings.Environ,
		Homes: scratch.Homes(e.store.Location(), scratch.Top(e.checkout), e.settings.Environ),
	}
	leaveOut := []string{e.place.dir}
	for _, dir := range e.place.ignored {
		leaveOut = append(leaveOut, filepath.Join(e.checkout.Root, dir))
	}
	return scratch.Copy(ctx, owner, e.checkout, e.head.Commit, leaveOut)
}

func (s *session) discard(ctx context.Context, tree *scratch.WorkingCopy) {
	if err := tree.Close(ctx); err != nil {
		s.warn(fmt.Sprintf("%v; `%s gc` reclaims it", err, s.options.Program))
	}
}

// await claims a lease, and waits for its holder as long as the settings allow.
// waiting is told once why it waits.
func (s *session) await(ctx context.Context, waiting func(reason string), claim func() (*state.Lease, error)) (*state.Lease, error) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	changed, patience := s.store.WatchLocks(watching), time.After(s.settings.Locks.Wait)
	for {
		lease, err := claim()
		conflict, held := errors.AsType[*state.LockedError](err)
		if !held || s.settings.Locks.Wait == 0 {
			return lease, err
		}
		if waiting != nil {
			waiting(conflict.Lock.Reason)
			waiting = nil
		}
		select {
		case <-changed:
		case <-patience:
			return claim()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (s *session) release(ctx context.Context, lease *state.Lease) {
	if err := lease.Release(ctx); err != nil {
		s.warn(fmt.Sprintf("release a lease: %v", err))
	}
}

// whyUnshowable says why the file that a finding cites, if it is there, cannot be put to a model.
func whyUnshowable(v *survey, f *state.Finding) string {
	path := citedPath(f)
	if mapper.LikelySecret(path) {
		return fmt.Sprintf("%.200q is likely to hold secrets, and is never shown to a model", path)
	}
	if _, err := v.snapshot.Read(path); err != nil && v.snapshot.Has(path) {
		return fmt.Sprintf("%.200q cannot be read: %v", path, err)
	}
	return ""
}

// filesAbout returns what a model is shown with a finding, best first: the cited files,
// those that its patches changed, and its feature's. No likely secret file is among them.
func filesAbout(v *survey, detail *FindingDetail) []prompt.File {
	var paths []string
	for _, piece := range detail.Item.Finding.Evidence {
		paths = append(paths, piece.Path)
	}
	for _, attempt := range detail.Patches {
		if attempt.Status == state.PatchApplied {
			paths = append(paths, attempt.FilesChanged...)
		}
	}
	feature := detail.Feature
	if owner, owned := v.Owner(citedPath(&detail.Item.Finding)); owned {
		feature = &owner.Record
	}
	if feature != nil {
		for _, test := range feature.Tests {
			paths = append(paths, test.Path)
		}
		for _, ref := range slices.Concat(feature.OwnedFiles, feature.ContextFiles) {
			paths = append(paths, ref.Path)
		}
	}
	var files []prompt.File
	for i, path := range paths {
		if slices.Index(paths, path) < i || mapper.LikelySecret(path) {
			continue
		}
		if content, err := v.snapshot.Read(path); err == nil {
			files = append(files, prompt.File{Path: path, Lines: text.Lines(content)})
		}
	}
	return files
}
