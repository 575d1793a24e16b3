package state

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// databasePollPeriod is for what sends no notification: a holder that dies, and a pooler in transaction mode.
	databasePollPeriod = 400 * time.Millisecond
	// listenerCheckPeriod is how long a listener trusts a silent connection.
	listenerCheckPeriod = 30 * time.Second
)

func (b *postgresBackend) watch(ctx context.Context) <-chan struct{} {
	return b.watchEvery(ctx, databasePollPeriod)
}

func (b *postgresBackend) watchEvery(ctx context.Context, period time.Duration) <-chan struct{} {
	ticks := make(chan struct{}, 1)
	b.database.listener.add(ticks, b.project)
	go func() {
		defer close(ticks)
		defer b.database.listener.remove(ticks)
		poll := time.NewTicker(period)
		defer poll.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-poll.C:
				tick(ticks)
			}
		}
	}()
	return ticks
}

// listener passes the database's notifications on to all who watch in this process.
// It has a connection of its own, from the first watch until the pool closes.
type listener struct {
	config *pgx.ConnConfig

	mu sync.Mutex
	// watchers maps each to its project.
	watchers map[chan struct{}]string
	stop     context.CancelFunc
	closed   bool
}

func (l *listener) add(ticks chan struct{}, project string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.watchers == nil {
		l.watchers = map[chan struct{}]string{}
	}
	l.watchers[ticks] = project
	if l.stop == nil && !l.closed {
		var ctx context.Context
		ctx, l.stop = context.WithCancel(context.Background())
		go l.run(ctx)
	}
}

func (l *listener) remove(ticks chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.watchers, ticks)
}

func (l *listener) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.stop != nil {
		l.stop()
	}
}

// wake ticks for one project, or for all if project is "".
func (l *listener) wake(project string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ticks, watched := range l.watchers {
		if project == "" || watched == project {
			tick(ticks)
		}
	}
}

func (l *listener) run(ctx context.Context) {
	for {
		l.listen(ctx)
		if pause(ctx, longestPause, 0) != nil {
			return
		}
	}
}

// listen returns when its connection fails. Why does not matter, since the poll goes on.
func (l *listener) listen(ctx context.Context) {
	conn, err := pgx.ConnectConfig(ctx, l.config)
	if err != nil {
		return
	}
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = conn.Close(closing)
	}()
	for ctx.Err() == nil {
		// Listening again changes nothing, and shows that the connection is alive.
		period, cancel := context.WithTimeout(ctx, listenerCheckPeriod)
		_, err := conn.Exec(period, "LISTEN clawrun_leases")
		if err == nil {
			l.wake("") // A release may have gone unheard.
			l.relay(period, conn)
		}
		cancel()
		if err != nil {
			return
		}
	}
}

func (l *listener) relay(ctx context.Context, conn *pgx.Conn) {
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		l.wake(notification.Payload)
	}
}
