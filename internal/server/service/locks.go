package service

import (
	"context"
	"errors"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
)

// LockKind says what a lock protects.
type LockKind string

// The kinds of lock.
const (
	RunLock     LockKind = "run"
	FeatureLock LockKind = "feature"
)

// Lock is a lease on a run or on a feature. Its Name is the id of either.
type Lock struct {
	queue.Lock
	Kind LockKind `json:"kind"`
	Repo string   `json:"repo"`
	// Run is the run that took the lock, if it is known, and Title that of the feature.
	Run   string `json:"run,omitempty"`
	Title string `json:"title,omitempty"`
}

// Locks judges the leases on running runs, and those on the features of every repository.
func (s *Service) Locks(ctx context.Context) ([]Lock, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	running, err := s.Queue.List(ctx, queue.Filter{Status: queue.Running, Limit: s.Settings.Current().Server.MaxQueued})
	if err != nil {
		return nil, err
	}
	locks := []Lock{}
	for _, run := range running {
		status, err := s.Leases.Held(ctx, queue.LeaseName(run.ID))
		if errors.Is(err, state.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		status.Name = run.ID
		locks = append(locks, Lock{Lock: *queue.LockOf(&status), Kind: RunLock, Repo: run.Repo, Run: run.ID})
	}
	repos, err := s.Repos.Stores.Names(ctx)
	for i := 0; i < len(repos) && err == nil; i++ {
		locks, err = s.appendFeatureLocks(ctx, locks, repos[i])
	}
	return locks, err
}

func (s *Service) appendFeatureLocks(ctx context.Context, locks []Lock, repo string) ([]Lock, error) {
	store, release, err := s.Repos.Stores.Open(ctx, repo)
	if err != nil {
		return nil, err
	}
	defer release()
	statuses, err := store.Locks(ctx)
	runs := map[string]string{}
	for _, status := range statuses {
		if _, known := runs[status.Holder.RunID]; !known {
			runs[status.Holder.RunID] = runOfReview(ctx, store, status.Holder.RunID)
		}
		feature, _ := store.Features().Get(ctx, status.Name) // Without a title, its id will do.
		locks = append(locks, Lock{Lock: *queue.LockOf(&status), Kind: FeatureLock, Repo: repo, Run: runs[status.Holder.RunID], Title: feature.Title})
	}
	return locks, err
}
