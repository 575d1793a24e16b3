package ask

import (
	"context"

	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/state"
)

// Slot is where the answer to one question is kept.
type Slot[T any] interface {
	// Find returns nil if no stored answer holds for this checkout.
	Find(ctx context.Context) (*T, error)
	Keep(ctx context.Context, answer T) error
}

// Question is one question with an answer of type T. [Question.Ask] takes every step. A caller
// that plans ahead may take the first two, LookUp and Reserve, earlier.
type Question[T any] struct {
	Asker   *Asker
	Client  *provider.Client
	Request provider.Request
	// Result makes the answer from the reply that Request.Accept took. Nil gives the zero value.
	Result func(ctx context.Context) (T, error)
	// Slot is nil if the answer is not worth keeping.
	Slot Slot[T]
	// Conversation, unless nil, lets the model look things up. Result must then record its Lookups.
	Conversation *Conversation
	// Lease, unless nil, keeps other runs from paying for the same question meanwhile.
	Lease *Lease

	// Answer is set once the store or the reviewer has given it.
	Answer *T

	// held is the lease that the question is being asked under, or nil.
	held     *state.Lease
	lookedUp bool
	// reserved is set once the question has been counted as reused, or has its next call in the budget.
	reserved bool
}

// LookUp sets Answer if one is stored. It costs nothing.
func (q *Question[T]) LookUp(ctx context.Context) (err error) {
	if q.lookedUp = true; q.Slot != nil {
		q.Answer, err = q.Slot.Find(ctx)
	}
	return err
}

// Reserve takes the first call from the budget, unless the question is answered.
func (q *Question[T]) Reserve(ctx context.Context) error {
	if !q.lookedUp {
		if err := q.LookUp(ctx); err != nil {
			return err
		}
	}
	switch {
	case q.reserved:
	case q.Answer != nil:
		q.Asker.CountReuse()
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
	if q.Conversation != nil {
		size += q.Conversation.bytes
	}
	return EstimateFor(q.Client, ApproxTokens(size))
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
			q.Asker.CountReuse()
		}
		return q.Answer, err
	}
	if err := q.converse(ctx, reserved); err != nil {
		return nil, err
	}
	return q.keepUnlessOvertaken(ctx)
}

// converse calls until the reviewer answers. The budget has reserved the first call.
func (q *Question[T]) converse(ctx context.Context, reserved Estimate) error {
	talk := q.Conversation
	if talk != nil {
		talk.resume(ctx)
	}
	for {
		err := q.Asker.call(ctx, q.Client, talk.next(q.Request), reserved)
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

func (q *Question[T]) keepResult(ctx context.Context) (*T, error) {
	ctx, cancel := q.Asker.session.Closing(ctx)
	defer cancel()
	var answer T
	var err error
	if q.Result != nil {
		answer, err = q.Result(ctx)
	}
	if err == nil && q.Slot != nil {
		err = Keep(ctx, q.Asker, q.Slot, answer)
	}
	if err == nil {
		q.Answer = &answer
	}
	return q.Answer, err
}
