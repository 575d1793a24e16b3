package state

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Database is a PostgreSQL database that holds the stores of any number of projects.
// A program that only opens stores does not need it: see [Options.DatabaseURL].
type Database struct {
	*server
	closeOnce sync.Once
}

// server is what all users of one URL in this process share.
type server struct {
	url string
	// address names the database in messages.
	address  string
	pool     *pgxpool.Pool
	listener *listener
	writers  writers
	// reached and wrote are set by the first success. Before it, a failure is most likely a wrong setting.
	reached, wrote atomic.Bool
	// users is guarded by servers.
	users int
}

var servers struct {
	sync.Mutex
	byURL map[string]*server
}

// OpenDatabase connects, and brings the tables in the schema clawrun up to date.
// Within a process, all databases and stores that are open on one URL share
// one pool and one listener. No PG variable and no ~/.pgpass is read.
func OpenDatabase(ctx context.Context, url string) (*Database, error) {
	return openDatabase(ctx, url, retryPolicy{patience: defaultDatabaseWait})
}

func openDatabase(ctx context.Context, url string, retry retryPolicy) (*Database, error) {
	shared, err := joinServer(url)
	if err != nil {
		return nil, err
	}
	database := &Database{server: shared}
	if !shared.reached.Load() {
		retry = retryPolicy{patience: min(retry.patience, firstContactWait)}
	}
	if err := shared.try(ctx, retry, migrate); err != nil {
		database.Close()
		return nil, err
	}
	return database, nil
}

func joinServer(url string) (*server, error) {
	servers.Lock()
	defer servers.Unlock()
	if servers.byURL[url] == nil {
		config, err := poolConfig(url)
		if err != nil {
			return nil, err
		}
		// The pool connects on first use, so this does not wait.
		pool, err := pgxpool.NewWithConfig(context.Background(), config)
		if err != nil {
			return nil, fmt.Errorf("make a connection pool: %w", err)
		}
		if servers.byURL == nil {
			servers.byURL = map[string]*server{}
		}
		target := config.ConnConfig
		servers.byURL[url] = &server{
			url: url, pool: pool, listener: &listener{config: target},
			address: "postgres://" + net.JoinHostPort(target.Host, strconv.Itoa(int(target.Port))) + "/" + target.Database,
		}
	}
	servers.byURL[url].users++
	return servers.byURL[url], nil
}

// Close gives up this use of the pool. The last one closes it.
func (d *Database) Close() { d.closeOnce.Do(d.leave) }

func (s *server) leave() {
	servers.Lock()
	s.users--
	last := s.users == 0
	if last {
		delete(servers.byURL, s.url)
	}
	servers.Unlock()
	if !last {
		return
	}
	s.listener.close()
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		s.pool.Close()
	}()
	// Saying goodbye to a server that is cut off takes pgx 15 seconds.
	select {
	case <-closed:
	case <-time.After(time.Second):
	}
}

// String names the database, without the user or the password.
func (d *Database) String() string { return d.address }

// Pool returns the shared pool, for a program that keeps tables of its own beside the stores.
// It must not be closed. Leases are renewed through it, so hold no connection for long.
func (d *Database) Pool() *pgxpool.Pool { return d.pool }

// Ping checks, without a retry, that the database answers and that its schema is not newer than this program.
func (d *Database) Ping(ctx context.Context) error {
	return d.try(ctx, retryPolicy{}, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := pendingMigrations(ctx, conn)
		return err
	})
}
