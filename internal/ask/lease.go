package ask

import (
	"context"
	"errors"

	"github.com/clawrun/clawrun/state"
)

// Lease names the lease that a question is asked under. Answers are stored outside
// every lease, so nothing is lost if two runs do ask at once. Only the holder goes on with its own.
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
	q.held = lease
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

// keepUnlessOvertaken stores the answer that has arrived. If a run that took over has stored one meanwhile, that one
// stands, since a verdict may rest on it. If that run is still asking, this answer is stored but not used.
func (q *Question[T]) keepUnlessOvertaken(ctx context.Context) (*T, error) {
	closing, cancel := q.Asker.session.Closing(ctx)
	defer cancel()
	if err := q.LookUp(closing); err == nil && q.Answer != nil {
		return q.Answer, nil
	}
	answer, err := q.keepResult(ctx)
	if err != nil || q.held == nil {
		return answer, err
	}
	if lost := q.held.Check(closing); errors.Is(lost, state.ErrLeaseLost) {
		q.Answer = nil
		return nil, lost
	}
	return answer, nil
}
