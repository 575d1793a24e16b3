package state

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"
)

// ErrUnavailable means that the database did not answer for as long as the store could wait.
// A write that fails with it may have been done, whole, or not at all.
var ErrUnavailable = errors.New("the database is unavailable")

const (
	defaultDatabaseWait = 5 * time.Minute
	firstContactWait    = 3 * time.Second
	forever             = time.Duration(math.MaxInt64)
	// firstAttemptLimit finds a connection that went silent. It doubles each time that it is
	// used up, so that a statement that is merely slow gets through.
	firstAttemptLimit = 5 * time.Second
	longestPause      = time.Second
	// replyGrace lets a statement that is under way finish after its context has ended.
	// Otherwise an interrupted claim would leave a lease that no one knows of.
	replyGrace = time.Second
)

// retryPolicy says how one operation rides out an outage. The zero value tries once.
type retryPolicy struct {
	patience time.Duration
	// sending is added to each attempt's limit, for a large statement.
	sending time.Duration
	// waiting, if not nil, is told when an outage has lasted for a while.
	waiting func()
}

// statement is one attempt at something that is safe to repeat.
type statement func(ctx context.Context, conn *pgx.Conn) error

// try runs do until it succeeds, fails for good, or patience or ctx runs out.
func (s *server) try(ctx context.Context, retry retryPolicy, do statement) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	start, limit := time.Now(), firstAttemptLimit+retry.sending
	for failures := 0; ; failures++ {
		began := time.Now()
		passing, err := s.attempt(ctx, limit, do)
		switch {
		case err == nil:
			s.reached.Store(true)
			return nil
		case !passing:
			return fmt.Errorf("%s: %w", s.address, err)
		case time.Since(began) >= limit:
			limit *= 2
		}
		// The cause is not wrapped: an attempt's deadline must not pass for the caller's.
		err = fmt.Errorf("%w: %s: %s", ErrUnavailable, s.address, lastLine(err))
		waited := time.Since(start)
		if retry.patience == 0 || failures > 0 && waited >= retry.patience {
			return err
		}
		if retry.waiting != nil && waited > longestPause {
			retry.waiting()
		}
		if cause := pause(ctx, 25*time.Millisecond, failures); cause != nil {
			return fmt.Errorf("%w (%w)", err, cause)
		}
	}
}

// attempt reports whether its error is of a sort that passes.
func (s *server) attempt(caller context.Context, limit time.Duration, do statement) (passing bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), limit)
	defer cancel()
	defer context.AfterFunc(caller, func() { time.AfterFunc(replyGrace, cancel) })()
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
			return s.passes(refusal), refusal
		}
		return !errors.Is(err, puddle.ErrClosedPool), err
	}
	defer conn.Release()
	err = do(ctx, conn.Conn())
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if refusal.Code == codeReadOnly {
			_ = conn.Conn().Close(ctx) // After a failover, a new connection finds the new primary.
		}
		return s.passes(refusal), err
	}
	return err != nil && (conn.Conn().IsClosed() || ctx.Err() != nil), err
}

const (
	codeReadOnly     = "25006"
	codeNoTable      = "42P01"
	codeNotPermitted = "42501"
)

// passes knows the codes of a connection that broke (08), a transaction that lost a race (40),
// a server that stops or starts (57), too many connections, and a lock that took too long.
func (s *server) passes(refusal *pgconn.PgError) bool {
	class := refusal.Code[:min(2, len(refusal.Code))]
	return slices.Contains([]string{"08", "40", "57"}, class) || refusal.Code == "53300" || refusal.Code == "55P03" ||
		refusal.Code == codeReadOnly && s.wrote.Load()
}

func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == code
}

// lastLine shortens pgx's list of the addresses that it tried.
func lastLine(err error) string {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return "no reply"
	}
	message := err.Error()
	return strings.TrimSpace(message[strings.LastIndex(message, "\n")+1:])
}

// pause sleeps for a random time that grows with the failures so far.
func pause(ctx context.Context, first time.Duration, failures int) error {
	longest := min(first<<min(failures, 10), longestPause)
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(longest/4 + rand.N(longest*3/4)):
		return nil
	}
}
