package ask

import (
	"cmp"
	"context"
	"errors"

	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/state"
)

// ErrOvertaken means that another run has stored an answer since this one last looked.
var ErrOvertaken = errors.New("another run has answered meanwhile")

// Slot is where the answer to one question is kept.
type Slot[T any] interface {
	// Find returns nil if no stored answer holds for this checkout.
	Find(ctx context.Context) (*T, error)
	// Keep may refuse with ErrOvertaken.
	Keep(ctx context.Context, answer T) error
}

// Question is one question with an answer of type T. [Question.Ask] takes every step. A caller
// that plans ahead may take the first two, FindStored and Reserve, earlier.
type Question[T any] struct {
	Asker   *Asker
	Client  *provider.Client
	Request provider.Request
	// Result makes the answer from the reply that Request.Accept took. Nil gives the zero value.
	Result func(ctx context.Context) (T, error)
	// Slot is nil if the answer is not worth keeping.
	Slot Slot[T]
	// Key is the digest of the question.
	Key string
	// Lease, unless nil, keeps other runs from paying for the same question meanwhile.
	Lease *Lease

	// Answer is set once the store or the reviewer has given it.
	Answer *T

	// conversation is nil unless the model may look things up. origin says who gave the last reply.
	conversation *conversation
	origin       provider.Origin
	// held is the lease that the question is being asked under, or nil.
	held     *state.Lease
	searched bool
	// reserved is set once the question has been counted as reused, or has its next call in the budget.
	reserved bool
}

// FindStored sets Answer if one is stored. It costs nothing.
func (q *Question[T]) FindStored(ctx context.Context) (err error) {
	q.searched = true
	if q.Slot != nil {
		q.Answer, err = q.Slot.Find(ctx)
	}
	return err
}

// Reserve takes the first call from the budget, unless the question is answered.
func (q *Question[T]) Reserve(ctx context.Context) error {
	if !q.searched {
		if err := q.FindStored(ctx); err != nil {
			return err
		}
	}
	switch {
	case q.reserved:
	case q.Answer != nil:
		q.Asker.CountReuse(1)
	default:
		if err := q.Asker.options.Budget.reserve(q.Estimate()); err != nil {
			return err
		}
	}
	q.reserved = true
	return nil
}

// Estimate prices the input of the next call.
func (q *Question[T]) Estimate() Estimate {
	size := len(q.Request.Prompt)
	if q.conversation != nil {
		size += q.conversation.bytes
	}
	return EstimateFor(q.Client, ApproxTokens(size))
}

// MostLookups returns how many look-ups the model may make.
func (q *Question[T]) MostLookups() int {
	if q.conversation == nil {
		return 0
	}
	return q.conversation.limit
}

// Ask returns the stored answer, or pays for a new one. That is stored before another
// question may take this one's turn, so a kill costs only the calls in flight.
func (q *Question[T]) Ask(ctx context.Context) (*T, error) {
	if err := q.Reserve(ctx); err != nil || q.Answer != nil {
		return q.Answer, err
	}
	reserved := q.Estimate()
	done, err := q.waitForTurn(ctx)
	if err == nil {
		defer done()
	}
	if err != nil || q.Answer != nil {
		q.Asker.options.Budget.release(reserved)
		if err == nil {
			q.Asker.CountReuse(1)
		}
		return q.Answer, err
	}
	if err := q.converse(ctx, reserved); err != nil {
		return nil, err
	}
	return q.keepResult(ctx)
}

// converse calls until the reviewer answers. The budget has reserved the first call.
func (q *Question[T]) converse(ctx context.Context, reserved Estimate) error {
	talk := q.conversation
	if talk != nil {
		talk.resume(ctx)
	}
	for {
		origin, err := q.Asker.call(ctx, q.Client, talk.next(q.Request), reserved)
		q.origin = origin
		switch {
		case failure.ProviderKind(err) == provider.Overflow && talk.abandon():
			// The prompt alone did fit.
		case err != nil || talk == nil || talk.pending == nil:
			return err
		default:
			if err := q.Asker.store(ctx, talk.keepPending); err != nil {
				return err
			}
		}
		reserved = q.Estimate()
		if err := q.Asker.options.Budget.reserve(reserved); err != nil {
			return err
		}
	}
}

// keepResult stores the answer that has arrived. If a run that took over has stored one meanwhile, that one
// stands, since a verdict may rest on it. If that run is still asking, this answer is stored but not used.
func (q *Question[T]) keepResult(ctx context.Context) (*T, error) {
	closing, cancel := q.Asker.options.Closing(ctx)
	defer cancel()
	var answer T
	var err error
	if q.Result != nil {
		answer, err = q.Result(closing)
	}
	for isKept := q.Slot == nil; err == nil && !isKept; {
		if isKept, err = q.Keep(closing, answer); err != nil || isKept {
			break
		}
		if err = q.FindStored(closing); q.Answer != nil {
			return q.Answer, nil
		}
		err = cmp.Or(err, q.lostLease(ctx))
	}
	if err = cmp.Or(err, q.lostQuestion(closing)); err != nil {
		return nil, err
	}
	q.Answer = &answer
	return q.Answer, nil
}

// Keep stores an answer, and reports whether it did: it does not if another run has stored one meanwhile.
func (q *Question[T]) Keep(ctx context.Context, answer T) (isKept bool, err error) {
	err = q.Asker.store(ctx, func(ctx context.Context) error {
		err := q.Slot.Keep(ctx, answer)
		isKept = !errors.Is(err, ErrOvertaken)
		if !isKept {
			return nil
		}
		return err
	})
	return isKept, err
}
