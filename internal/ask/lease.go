package ask

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/state"
)

// Lease says that a question is asked under a lease of its own. Answers are stored outside
// every lease, so nothing is lost if two runs do ask at once. Only the holder goes on with its own.
type Lease struct {
	// Waiting, unless nil, hears once that another run is asking. Reclaimed hears that such a run died.
	Waiting, Reclaimed func(lock *state.LockStatus)
}

// waitForTurn waits until the question may be asked, or until another run has stored its answer.
// It gives up with a [state.LockedError] once the settings allow no more waiting.
func (q *Question[T]) waitForTurn(ctx context.Context) (done func(), err error) {
	if q.Lease == nil {
		return q.Asker.waitForTurn(ctx)
	}
	options := &q.Asker.options
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		select {
		case <-options.Drain:
			stop(ErrStopped)
		case <-waiting.Done():
		}
	}()
	// The lease is taken only with a free turn in hand, so that other runs can take the questions that wait here.
	var endTurn func()
	lease, err := options.Store.Await(waiting, options.LockWait, q.Lease.Waiting, func() (*state.Lease, error) {
		if endTurn, err = q.Asker.waitForTurn(waiting); err != nil {
			return nil, err
		}
		lease, err := options.Store.Hold(ctx, "ask-"+q.Key, options.RunID)
		if err != nil {
			endTurn()
			q.begin()
		}
		return lease, err
	})
	if err != nil {
		return nil, err
	}
	if lease.Reclaimed() != nil && q.Lease.Reclaimed != nil {
		q.Lease.Reclaimed(lease.Reclaimed())
	}
	q.held = lease
	done = func() {
		if err := lease.Release(ctx); err != nil {
			options.Warn(fmt.Sprintf("release a lease: %v", err))
		}
		endTurn()
	}
	if err := q.FindStored(ctx); err != nil {
		done()
		return nil, err
	}
	return done, nil
}

// lostQuestion returns an error if the question's own lease has gone to another run.
func (q *Question[T]) lostQuestion(ctx context.Context) error {
	if q.held != nil {
		if err := q.held.Check(ctx); errors.Is(err, state.ErrLeaseLost) {
			return err
		}
	}
	return nil
}

// lostLease is lostQuestion, and also looks at the lease that ctx may come from, such as a feature's.
func (q *Question[T]) lostLease(ctx context.Context) error {
	if cause := context.Cause(ctx); errors.Is(cause, state.ErrLeaseLost) {
		return cause
	}
	closing, cancel := q.Asker.options.Closing(ctx)
	defer cancel()
	return q.lostQuestion(closing)
}
