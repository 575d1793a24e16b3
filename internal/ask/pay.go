package ask

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/clawrun/clawrun/internal/provider"
)

// ErrHeld refuses a call that would fit if other runs held nothing.
var ErrHeld = fmt.Errorf("%w: the rest is held for open questions", ErrBudget)

// Payment is a call that is about to start, with the calls that a budget must still have room for.
type Payment struct {
	Call Estimate
	// Own will finish the open questions of this run, and Others those of other runs on the same account.
	Own, Others []Estimate
}

// Settle corrects a charge once its call has ended, so that one which a kill cuts off stays charged.
type Settle func(context.Context, provider.Usage)

// Account pays for calls from outside a run, such as from a repository's budget on a server.
type Account interface {
	// Charge books a call, or refuses it with ErrBudget.
	Charge(ctx context.Context, payment Payment) (Settle, error)
	// Holds returns the same for all runs that spend this money.
	Holds() *Holds
}

type accountKey struct{}

// WithAccount returns a context under which every call is charged to account, whichever step makes it.
func WithAccount(ctx context.Context, account Account) context.Context {
	return context.WithValue(ctx, accountKey{}, account)
}

// noAccount is the account of a run that has only its own budget.
type noAccount struct{ holds *Holds }

func (n noAccount) Holds() *Holds { return n.holds }

func (noAccount) Charge(context.Context, Payment) (Settle, error) {
	return func(context.Context, provider.Usage) {}, nil
}

// Holds keeps money free for the call that will finish each open question, so that no conversation
// is paid for and then left without its answer. It is in memory, so a kill leaves nothing held.
type Holds struct {
	// paying lets one payment be weighed at a time.
	paying chan struct{}

	mu   sync.Mutex
	open map[*tab]Estimate
	// closed is closed, and replaced, whenever a question ends.
	closed chan struct{}
}

// NewHolds returns holds with no open question.
func NewHolds() *Holds {
	return &Holds{paying: make(chan struct{}, 1), open: map[*tab]Estimate{}, closed: make(chan struct{})}
}

// tab pays for the calls of one question. It must be closed.
type tab struct {
	budget  *RunBudget
	account Account
	isOpen  bool
}

func (a *Asker) newTab(ctx context.Context) *tab {
	account, found := ctx.Value(accountKey{}).(Account)
	if !found {
		account = noAccount{a.options.Budget.ownHolds()}
	}
	return &tab{budget: a.options.Budget, account: account}
}

// pay books a call. Unless answer is zero, it also holds that for the call which will finish the question.
// A question that is not yet open waits for those that are, since they may leave some of what they hold.
func (t *tab) pay(ctx context.Context, call, answer Estimate) (Settle, error) {
	holds := t.account.Holds()
	for {
		select {
		case holds.paying <- struct{}{}:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		payment, hasCompany, closed := holds.beside(t)
		settle, err := t.charge(ctx, call, answer, payment)
		<-holds.paying
		if !errors.Is(err, ErrBudget) || t.isOpen || !hasCompany && !errors.Is(err, ErrHeld) {
			return settle, err
		}
		select {
		case <-closed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// beside returns what other questions hold, whether any of this run is open, and a signal that one has ended.
func (h *Holds) beside(t *tab) (held Payment, hasCompany bool, closed <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for other, answer := range h.open {
		isOwn := other.budget == t.budget
		hasCompany = hasCompany || isOwn
		switch {
		case other == t || answer == Estimate{}:
		case isOwn:
			held.Own = append(held.Own, answer)
		default:
			held.Others = append(held.Others, answer)
		}
	}
	return held, hasCompany, h.closed
}

func (t *tab) charge(ctx context.Context, call, answer Estimate, payment Payment) (Settle, error) {
	payment.Call = call
	if answer != (Estimate{}) {
		payment.Own = append(payment.Own, answer)
	}
	if t.isOpen && answer == (Estimate{}) {
		payment = Payment{Call: call} // This is the call that the money was held for.
	} else if err := t.budget.check(payment); err != nil {
		return nil, err
	}
	settle, err := t.account.Charge(ctx, payment)
	if err != nil {
		return nil, err
	}
	t.budget.book(call)
	holds := t.account.Holds()
	holds.mu.Lock()
	defer holds.mu.Unlock()
	holds.open[t], t.isOpen = answer, true
	return func(ctx context.Context, used provider.Usage) {
		t.budget.settle(call, used)
		settle(ctx, used)
	}, nil
}

func (t *tab) close() {
	holds := t.account.Holds()
	holds.mu.Lock()
	defer holds.mu.Unlock()
	delete(holds.open, t)
	close(holds.closed)
	holds.closed = make(chan struct{})
}
