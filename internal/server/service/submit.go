package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
)

// Ask is what a client may choose about a run.
type Ask struct {
	Repo string `json:"repo"`
	Head string `json:"head"`
	Base string `json:"base"`
}

// Submission is an Ask and what the server knows about how it came.
type Submission struct {
	Ask
	Origin queue.Origin
	// Key makes a repeat return the first run. Each origin has keys of its own.
	Key string
	// Pull, if set, gets the result. The run supersedes the older ones of that pull request.
	Pull *queue.Pull
	// Delay keeps the run waiting for this long.
	Delay time.Duration
	Fresh bool
}

const maxKeyBytes = 255

// ErrSkipped means that the operator's config leaves a pull request unreviewed.
var ErrSkipped = errors.New("the server's config skips this pull request")

// Submit returns once the run is durable. created is false if its key was seen before.
func (s *Service) Submit(ctx context.Context, submission Submission) (run queue.Run, created bool, err error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	if run, err = s.newRun(submission); err != nil {
		return run, false, err
	}
	if pull := submission.Pull; pull != nil && submission.Origin == queue.FromWebhook {
		if reason := s.Repos.Policies.For(run.Repo).Skips(*pull); reason != "" {
			return run, false, cmp.Or(s.Pulls.Skipped(ctx, run.Request, reason), fmt.Errorf("%w: %s", ErrSkipped, reason))
		}
	}
	key := submission.Key
	if key != "" {
		key = string(submission.Origin) + ":" + key
	}
	if run, created, err = s.Queue.Add(ctx, run, key); err != nil {
		return run, false, err
	}
	if created {
		s.Metrics.Accepted(run.Origin)
		s.Log.Info("run accepted", "run", run.ID, "repo", run.Repo, "head", run.Head, "base", run.Base, "source", run.Origin)
	}
	if !run.Status.Final() {
		if err := s.Pulls.Accepted(ctx, run.Request); err != nil {
			s.Log.Warn("the commit gets no status until the run has a result", "run", run.ID, "error", err)
		}
	}
	if _, err := queue.Supersede(ctx, s.Queue, run.Group()); err != nil {
		s.Log.Warn("older runs are superseded when this one starts", "run", run.ID, "error", err)
	}
	return run, created, nil
}

// RunAgain asks for what a run asked for. key is that of a [Submission].
func (s *Service) RunAgain(ctx context.Context, id, key string) (queue.Run, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	run, err := s.Queue.Get(ctx, id)
	if err != nil {
		return run, err
	}
	ask := Ask{Repo: run.CloneURL, Head: run.Head, Base: run.Base}
	run, _, err = s.Submit(ctx, Submission{Ask: ask, Pull: run.Pull, Origin: queue.FromAPI, Key: key})
	return run, err
}

func (s *Service) newRun(submission Submission) (none queue.Run, _ error) {
	head, base := strings.TrimSpace(submission.Head), strings.TrimSpace(submission.Base)
	if strings.TrimSpace(submission.Repo) == "" || head == "" {
		return none, config.Invalid(`a request needs "repo" and "head", as in {"repo": "https://github.com/acme/shop", "head": "main"}`)
	}
	if len(submission.Key) > maxKeyBytes {
		return none, config.Invalid("Idempotency-Key takes at most %d bytes", maxKeyBytes)
	}
	address, err := s.Allowed(submission.Repo)
	if err != nil {
		return none, err
	}
	if err := mirror.CheckRevision(head); err != nil {
		return none, config.Invalid("head is %.80q, but %w", head, err)
	}
	if err := mirror.CheckRevision(base); err != nil && base != "" {
		return none, config.Invalid("base is %.80q, but %w", base, err)
	}
	run := queue.Run{Status: queue.Queued, Request: queue.Request{
		ID: queue.NewID(), Repo: address.String(), CloneURL: address.URL(), Head: head, Base: base,
		Origin: submission.Origin, Pull: submission.Pull, CreatedAt: queue.Now(), Fresh: submission.Fresh,
	}}
	if submission.Delay > 0 {
		run.NotBefore = run.CreatedAt.Add(submission.Delay)
	}
	return run, nil
}

// Allowed normalises a repository's address, and refuses one that may not be reviewed.
func (s *Service) Allowed(repo string) (mirror.Address, error) {
	address, err := mirror.ParseAddress(repo)
	if err != nil {
		return address, config.Invalid("repo is refused: %w", err)
	}
	return address, s.Repos.Mirrors.Allowed.Check(address)
}

// PullClosed is the reason of a run that [Service.ClosePull] cancelled.
const PullClosed = "the pull request was closed"

// ClosePull cancels the unfinished runs of a pull request that were asked for before it was closed.
func (s *Service) ClosePull(ctx context.Context, repo string, pull queue.Pull) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	address, err := s.Allowed(repo)
	if err != nil {
		return err
	}
	requests, err := s.Queue.Unfinished(ctx, queue.Request{Repo: address.String(), Pull: &pull}.Group())
	if err != nil {
		return err
	}
	for _, request := range requests {
		if request.Pull.UpdatedAt.After(pull.UpdatedAt) {
			continue
		}
		if _, err := queue.Stop(ctx, s.Queue, request.ID, queue.Cancelled, PullClosed); err != nil {
			return fmt.Errorf("cancel run %s: %w", request.ID, err)
		}
	}
	return nil
}
