package service

import (
	"context"
	"errors"
	"slices"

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
}

// Locks judges the leases on running runs, and those on the features of their
// repositories and of the repositories that this process has used lately.
func (s *Service) Locks(ctx context.Context) ([]Lock, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	running, err := s.Queue.List(ctx, queue.Filter{Status: queue.Running, Limit: s.Settings.Current().Server.MaxQueued})
	if err != nil {
		return nil, err
	}
	locks, repos := []Lock{}, s.Repos.Stores.Recent()
	for _, run := range running {
		repos = append(repos, run.Repo)
		status, err := s.Leases.Held(ctx, queue.LeaseName(run.ID))
		if errors.Is(err, state.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		status.Name = run.ID
		locks = append(locks, Lock{Lock: *queue.LockOf(&status), Kind: RunLock, Repo: run.Repo})
	}
	slices.Sort(repos)
	for _, repo := range slices.Compact(repos) {
		store, release, err := s.Repos.Stores.Open(ctx, repo)
		if err != nil {
			return nil, err
		}
		statuses, err := store.Locks(ctx)
		if release(); err != nil {
			return nil, err
		}
		for _, status := range statuses {
			locks = append(locks, Lock{Lock: *queue.LockOf(&status), Kind: FeatureLock, Repo: repo})
		}
	}
	return locks, nil
}
