// Package service is everything that can be asked of the server. The API, the inbox,
// the webhook and the pages all call it, and none of them goes around it.
//
// Titles, reasons, branch names and findings come from repositories and reviewers.
// They are text: escape them wherever they are shown.
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/server/metrics"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/pulls"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/repos"
	"github.com/clawrun/clawrun/internal/server/spend"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/internal/wait"
	"github.com/clawrun/clawrun/state"
)

// Service answers requests. Fill in every field.
type Service struct {
	Settings *config.Live
	Queue    queue.Queue
	Reports  queue.Reports
	// Leases is the store that holds the leases on runs.
	Leases  *state.Store
	Repos   *repos.Repos
	Pulls   *pulls.Pulls
	Spend   spend.Book
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// StateDir holds the mirrors and work trees, whichever the back end.
	StateDir string
	// Drain is closed when the process is to stop.
	Drain <-chan struct{}
}

var (
	// ErrDraining means that this process is stopping. Its successor will take the request.
	ErrDraining = errors.New("the server is stopping; try again")
	// ErrFinished means that a run has ended, and so cannot be cancelled.
	ErrFinished = errors.New("the run has already ended")
	// ErrNoFinding means that a run's report does not hold that finding.
	ErrNoFinding = errors.New("no such finding in this run")
)

// Ready returns why the server cannot take a run now, if it cannot.
func (s *Service) Ready(ctx context.Context) error {
	if s.draining() {
		return ErrDraining
	}
	if err := s.Queue.Check(ctx); err != nil {
		return err
	}
	return checkDisk(s.StateDir)
}

// bounded keeps a client from waiting out a database's outage, as a run does.
func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	const patience = 15 * time.Second
	return context.WithTimeout(ctx, patience)
}

func (s *Service) draining() bool { return wait.IsOver(s.Drain) }

// Problem is an error as a client is told of it.
type Problem struct {
	// Status is the HTTP status.
	Status  int    `json:"-"`
	Code    string `json:"code"`
	Message string `json:"error"`
}

// Explain turns an error of this package into what a client is told, with no secret in it.
// It logs those that are the server's own trouble.
func (s *Service) Explain(err error) Problem {
	problem := Problem{Message: text.OneLine(checks.Redact(s.Settings.Current().Redact(err.Error())))}
	_, invalid := errors.AsType[*config.Error](err)
	switch {
	case errors.Is(err, queue.ErrNotFound), errors.Is(err, ErrNoFinding), errors.Is(err, ErrNoRepo), errors.Is(err, state.ErrNotFound):
		problem.Status, problem.Code = http.StatusNotFound, "not-found"
	case errors.Is(err, mirror.ErrNotAllowed):
		problem.Status, problem.Code = http.StatusForbidden, "repo-not-allowed"
	case errors.Is(err, ErrTooLarge):
		problem.Status, problem.Code = http.StatusRequestEntityTooLarge, "too-large"
	case invalid:
		problem.Status, problem.Code = http.StatusBadRequest, "invalid"
	case errors.Is(err, queue.ErrKeyReused):
		problem.Status, problem.Code = http.StatusUnprocessableEntity, "key-reused"
	case errors.Is(err, queue.ErrNoReport), errors.Is(err, ErrFinished), errors.Is(err, mirror.ErrNoRevision):
		problem.Status, problem.Code = http.StatusConflict, "conflict"
	case errors.Is(err, queue.ErrFull):
		problem.Status, problem.Code = http.StatusTooManyRequests, "queue-full"
	default:
		problem.Status, problem.Code = http.StatusServiceUnavailable, "unavailable"
		if !errors.Is(err, ErrDraining) && !errors.Is(err, context.Canceled) {
			s.Log.Error("request failed", "error", err)
		}
	}
	return problem
}

// Cancel ends a waiting run at once. A running one first lets its calls in flight
// finish, so that they are not paid for again; until then its Stopping is set.
func (s *Service) Cancel(ctx context.Context, id string) (queue.Run, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	run, err := queue.Stop(ctx, s.Queue, id, queue.Cancelled, "cancelled on request")
	if err == nil && run.Status.Final() && run.Status != queue.Cancelled {
		return run, fmt.Errorf("%w as %s", ErrFinished, run.Status)
	}
	return run, err
}
