package postgres

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
)

var shared struct {
	sync.Mutex
	server *Server
}

// SharedURL returns a database that other tests use too, which costs less than [NewDatabase].
// Keep apart from them with a project from [NewName].
func SharedURL(t testing.TB) string {
	t.Helper()
	if given := os.Getenv("CLAWRUN_TEST_DATABASE_URL"); given != "" {
		return given
	}
	shared.Lock()
	defer shared.Unlock()
	if shared.server == nil {
		var err error
		shared.server, err = startServer(programs(t), nil)
		must(t, err)
	}
	return shared.server.URL()
}

// NewName returns a name for a project, a database or a role that no other test has.
func NewName() string { return "test_" + strings.ToLower(rand.Text()) }

// NewDatabase returns the URL of an empty database, which is dropped when the test ends.
func NewDatabase(t testing.TB) string {
	t.Helper()
	server, name := SharedURL(t), NewName()
	Exec(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { Exec(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	return Change(t, server, func(u *url.URL) { u.Path = "/" + name })
}

// Change returns a URL as change leaves it.
func Change(t testing.TB, databaseURL string, change func(*url.URL)) string {
	t.Helper()
	parsed, err := url.Parse(databaseURL)
	if err != nil {
		t.Fatal("the database URL of the tests cannot be parsed")
	}
	change(parsed)
	return parsed.String()
}

// Exec runs a statement on a connection of its own.
func Exec(t testing.TB, databaseURL, sql string, args ...any) {
	t.Helper()
	connected(t, databaseURL, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql, args...)
		return err
	})
}

// Value returns the one value that a query selects.
func Value[T any](t testing.TB, databaseURL, sql string, args ...any) (value T) {
	t.Helper()
	connected(t, databaseURL, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, sql, args...).Scan(&value)
	})
	return value
}

func connected(t testing.TB, databaseURL string, do func(context.Context, *pgx.Conn) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, databaseURL)
	must(t, err)
	defer func() { _ = conn.Close(ctx) }()
	must(t, do(ctx, conn))
}
