package ask

import (
	"cmp"
	"context"
	"errors"
	"time"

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
// that plans ahead may take the first, FindStored, earlier.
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
	// Begun, unless nil, hears that the question has its first call in the budget, or is left to another
	// run for now. A caller that waits for this before it asks the next gives out the budget in order.
	Begun func()

	// Answer is set once the store or the reviewer has given it.
	Answer *T

	// conversation is nil unless lookups is above zero. origin says who gave the last reply.
	conversation *conversation
	lookups      int
	origin       provider.Origin
	// cost is that of the calls so far, also those of a conversation that was taken up.
	cost Cost
	// held is the lease that the question is being asked under, or nil.
	held     *state.Lease
	searched bool
}

// FindStored sets Answer if one is stored. It costs nothing.
func (q *Question[T]) FindStored(ctx context.Context) (err error) {
	q.searched = true
	if q.Slot != nil {
		q.Answer, err = q.Slot.Find(ctx)
	}
	return err
}

// Ask returns the stored answer, or pays for a new one. That is stored before another
// question may take this one's turn, so a kill costs only the calls in flight.
func (q *Question[T]) Ask(ctx context.Context) (*T, error) {
	if !q.searched {
		if err := q.FindStored(ctx); err != nil {
			return nil, err
		}
	}
	if q.Answer == nil {
		if err := q.Asker.options.Budget.Exhausted(); err != nil {
			return nil, err
		}
		done, err := q.waitForTurn(ctx)
		if err != nil {
			return nil, err
		}
		defer done()
	}
	if q.Answer != nil {
		q.Asker.CountReuse(1)
		return q.Answer, nil
	}
	if err := q.converse(ctx); err != nil {
		return nil, err
	}
	return q.keepResult(ctx)
}

func (q *Question[T]) begin() {
	if q.Begun != nil {
		q.Begun()
	}
}

// converse calls until the reviewer answers.
func (q *Question[T]) converse(ctx context.Context) error {
	talk, tab := q.conversation, q.Asker.newTab(ctx)
	defer tab.close()
	isResumed := talk.resume(ctx)
	if isResumed {
		q.cost = talk.slot.unfinishedCost
	}
	firstTokens := 0
	for {
		next, err := q.payForNext(ctx, tab)
		if err != nil {
			return err
		}
		q.begin()
		started := time.Now()
		used, err := q.Asker.call(ctx, q.Client, next)
		q.cost = q.cost.Plus(costOf(next.request, used, time.Since(started)))
		q.origin, firstTokens = used.Origin, cmp.Or(firstTokens, next.estimate.Tokens)
		switch {
		case failure.ProviderKind(err) == provider.Overflow && talk.abandon():
			// The prompt alone did fit.
		case err != nil:
			return err
		case talk != nil && talk.pending != nil:
			if err := q.Asker.store(ctx, func(ctx context.Context) error { return talk.keepPending(ctx, q.cost) }); err != nil {
				return err
			}
		default:
			if !isResumed && !talk.wasHurried() && q.cost.InputTokens > 0 {
				q.Asker.countSample(q.sort(), sample{firstTokens, q.cost.Usage})
			}
			return nil
		}
	}
}

// paidCall is a request that the budget has booked.
type paidCall struct {
	request  provider.Request
	estimate Estimate
	settle   Settle
}

// payForNext allows look-ups only if the budget can also hold the call that answers after them.
// Otherwise the model must answer with what it has.
func (q *Question[T]) payForNext(ctx context.Context, tab *tab) (next paidCall, err error) {
	a, talk := q.Asker, q.conversation
	if err := a.mayCall(ctx); err != nil {
		return next, err
	}
	next.request = talk.next(q.Request)
	next.estimate = q.estimate(next.request)
	var answer Estimate
	if room := talk.room(); room > 0 {
		answer = estimateOf(q.Client, provider.Usage{InputTokens: next.estimate.Tokens + ApproxTokens(room), OutputTokens: replyTokens})
	}
	next.settle, err = tab.pay(ctx, next.estimate, answer)
	switch {
	case !errors.Is(err, ErrBudget):
		return next, a.stopUnlessCancelled(ctx, err)
	case talk.room() > 0:
		talk.isHurried = true
		return q.payForNext(ctx, tab)
	default:
		a.options.Budget.stop(err)
		return next, err
	}
}

// estimate prices the input of a call.
func (q *Question[T]) estimate(request provider.Request) Estimate {
	return estimateOf(q.Client, provider.Usage{InputTokens: ApproxTokens(request.SentBytes())})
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
		err = q.FindStored(closing)
		if q.Answer != nil {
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
