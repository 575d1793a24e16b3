package postgres

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// waitingPeriod is how often a replica asks while it has calls that wait.
const waitingPeriod = 25 * time.Millisecond

// Limiter bounds the calls in flight over all replicas. While the database is away, no call starts.
type Limiter struct {
	queue      *Queue
	owner      string
	slots      int
	staleAfter time.Duration
	changed    chan struct{}
	stop       context.CancelFunc
	stopped    chan struct{}

	mu         sync.Mutex
	calls      map[int64]*call
	lastTicket int64
}

type call struct {
	repo    string
	granted bool
	ready   chan struct{}
}

// NewLimiter starts a limiter. The slots of a replica that is silent for staleAfter come free.
func (q *Queue) NewLimiter(slots int, staleAfter time.Duration) *Limiter {
	ctx, stop := context.WithCancel(context.Background())
	l := &Limiter{
		queue: q, owner: rand.Text(), slots: slots, staleAfter: max(staleAfter, time.Second),
		changed: make(chan struct{}, 1), stop: stop, stopped: make(chan struct{}), calls: map[int64]*call{},
	}
	go l.declareRegularly(ctx)
	return l
}

// Acquire waits for a slot.
func (l *Limiter) Acquire(ctx context.Context, repo string) (release func(), err error) {
	c := &call{repo: repo, ready: make(chan struct{})}
	var ticket int64
	l.change(func() {
		l.lastTicket++
		ticket, l.calls[l.lastTicket] = l.lastTicket, c
	})
	release = func() { l.change(func() { delete(l.calls, ticket) }) }
	select {
	case <-c.ready:
		return release, nil
	case <-ctx.Done():
		release()
		return nil, context.Cause(ctx)
	}
}

func (l *Limiter) change(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

func (l *Limiter) declareRegularly(ctx context.Context) {
	defer close(l.stopped)
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.changed:
		case <-due:
		}
		switch held, waiting, err := l.declare(ctx); {
		case err != nil:
			if ctx.Err() == nil {
				l.queue.Log.Warn("cannot share the limit on calls", "error", err)
			}
			due = time.After(time.Second)
		case waiting > 0:
			due = time.After(waitingPeriod)
		case held > 0:
			due = time.After(min(l.staleAfter/4, 2*time.Second))
		default:
			due = nil
		}
	}
}

// declare tells the database of every call of this replica, and starts those that it grants.
func (l *Limiter) declare(ctx context.Context) (held, waiting int, err error) {
	var grants []int64
	err = l.queue.try(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		tickets, repos, granted := []int64{}, []string{}, []bool{}
		l.mu.Lock()
		for _, ticket := range slices.Sorted(maps.Keys(l.calls)) {
			tickets, repos, granted = append(tickets, ticket), append(repos, l.calls[ticket].repo), append(granted, l.calls[ticket].granted)
		}
		l.mu.Unlock()
		return conn.QueryRow(ctx, "SELECT clawrun.share_calls($1, $2, $3, $4, $5, $6)",
			l.owner, tickets, repos, granted, l.slots, l.staleAfter.Milliseconds()).Scan(&grants)
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	for ticket, c := range l.calls {
		if !c.granted && err == nil && slices.Contains(grants, ticket) {
			c.granted = true
			close(c.ready)
		}
		if c.granted {
			held++
		}
	}
	return held, len(l.calls) - held, err
}

// Close gives back the slots of the last calls at once. If it cannot, they go stale.
func (l *Limiter) Close() error {
	l.stop()
	<-l.stopped
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _, err := l.declare(ctx)
	return err
}
