package fix

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/reviewers"
	"github.com/clawrun/clawrun/internal/runlog"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// Control is how a caller follows and stops the work. workflow.Control documents the fields.
type Control struct {
	Args     []string
	Progress func(step, subject string)
	Drain    <-chan struct{}
}

// findingRun is a run that asks one provider about stored findings.
type findingRun struct {
	session *session.Session
	control Control
	id      string
	client  *provider.Client
	asker   *ask.Asker
	record  state.Run
	// calling is the context of calls. It outlasts a drain by the shutdown grace.
	calling context.Context
}

// recordRun stores a run's record around work, whose context a drain ends. code may be nil if no answer rests on it.
func recordRun(ctx context.Context, s *session.Session, code ask.Tree, command string, control Control, work func(context.Context, *findingRun) error) error {
	r := &findingRun{session: s, control: control, id: state.NewRunID()}
	r.asker = reviewers.NewAsker(s, ask.Options{RunID: r.id, Tree: code, Drain: control.Drain})
	var err error
	if r.client, err = reviewers.NewClient(s, nil); err != nil {
		return err
	}
	if r.client == nil {
		reviewers.WarnOfUnusedKey(s)
		return &provider.Error{
			Provider: config.ProviderBuiltin, Kind: provider.Unavailable,
			Message: command + " needs a model or an agent; choose one with --provider",
		}
	}
	if _, err := s.Store.CloseAbandonedRuns(ctx); err != nil {
		return fmt.Errorf("close abandoned runs: %w", err)
	}
	r.record = runlog.NewRecord(s, r.id, command, control.Args)
	r.record.Provider, r.record.Model = string(r.client.Name()), r.client.Model()
	lease, err := s.Store.StartRun(ctx, r.record)
	if err != nil {
		return fmt.Errorf("record the run: %w", err)
	}
	working, stop := r.watchDrain(ctx)
	defer stop()
	var errs []error
	if err = work(working, r); errors.Is(err, ask.ErrStopped) {
		err = failure.ErrInterrupted
	}
	if err != nil {
		errs = []error{err}
	}
	finishErr := s.Store.FinishRun(s.Lifetime, lease, func(record *state.Run) {
		record.Status, record.Errors, record.Usage = failure.RunStatus(errs), runlog.Errors(s, errs), new(r.asker.Usage())
		record.ClaimedFeatureIDs, record.FindingIDs, record.PatchAttemptIDs = r.record.ClaimedFeatureIDs, r.record.FindingIDs, r.record.PatchAttemptIDs
	})
	if finishErr != nil {
		s.Warn(fmt.Sprintf("record the end of the run: %v", finishErr))
	} else {
		r.asker.Finish(s.Lifetime)
	}
	return err
}

func (r *findingRun) watchDrain(ctx context.Context) (working context.Context, stop func()) {
	calling, stopCalling := context.WithCancelCause(ctx)
	working, stopWorking := context.WithCancelCause(calling)
	r.calling = calling
	go func() {
		select {
		case <-r.control.Drain:
		case <-calling.Done():
			return
		}
		stopWorking(failure.ErrInterrupted)
		r.session.Stop()
		r.step("stopping", "a call in flight may finish; a second signal stops now")
		select {
		case <-time.After(r.session.Settings.ShutdownGrace):
			stopCalling(failure.ErrInterrupted)
		case <-calling.Done():
		}
	}()
	return working, func() { stopCalling(nil) }
}

func (r *findingRun) step(name, subject string) {
	if r.control.Progress != nil {
		r.control.Progress(name, subject)
	}
}

// copyTree makes a scratch copy of the working tree. The caller must discard it.
func (r *findingRun) copyTree(ctx context.Context) (*scratch.WorkingCopy, error) {
	r.step("copy", scratch.Top(r.session.Checkout))
	owner := reviewers.Owner(r.session, r.id)
	owner.Purpose = r.record.Command
	leaveOut := []string{r.session.Place.Dir}
	for _, dir := range r.session.Place.Ignored {
		leaveOut = append(leaveOut, filepath.Join(r.session.Checkout.Root, dir))
	}
	return scratch.Copy(ctx, owner, r.session.Checkout, r.session.Head.Commit, leaveOut)
}
