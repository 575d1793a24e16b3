package ask

import (
	"context"

	"github.com/clawrun/clawrun/state"
)

// Lease names the lease that a question is asked under. It only saves money: answers are stored
// outside every lease, so nothing is lost if two runs do ask at once.
type Lease struct {
	Key   Key
	RunID string
	// Waiting, unless nil, hears once that another run is asking. Reclaimed hears that such a run died.
	Waiting, Reclaimed func(lock *state.LockStatus)
}

// waitForTurn waits until the question may be asked, or until another run has stored its answer.
// It gives up with a [state.LockedError] once the settings allow no more waiting.
func (q *Question[T]) waitForTurn(ctx context.Context) (done func(), err error) {
	if q.Lease == nil {
		return q.Asker.waitForTurn(ctx)
	}
	s := q.Asker.session
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		select {
		case <-q.Asker.options.Drain:
			stop(ErrStopped)
		case <-waiting.Done():
		}
	}()
	// The lease is taken only with a free turn in hand, so that other runs can take the questions that wait here.
	var endTurn func()
	lease, err := s.Await(waiting, q.Lease.Waiting, func() (*state.Lease, error) {
		if endTurn, err = q.Asker.waitForTurn(waiting); err != nil {
			return nil, err
		}
		lease, err := s.Store.Hold(ctx, "ask-"+q.Lease.Key.Digest, q.Lease.RunID)
		if err != nil {
			endTurn()
		}
		return lease, err
	})
	if err != nil {
		return nil, err
	}
	if lease.Reclaimed() != nil && q.Lease.Reclaimed != nil {
		q.Lease.Reclaimed(lease.Reclaimed())
	}
	done = func() {
		s.Release(ctx, lease)
		endTurn()
	}
	if err := q.LookUp(ctx); err != nil {
		done()
		return nil, err
	}
	return done, nil
}
