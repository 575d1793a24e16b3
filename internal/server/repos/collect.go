package repos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

// listing lists a repository for gc, which must find its store long after its runs are gone.
type listing struct {
	Repo        string    `json:"repo"`
	CollectedAt time.Time `json:"collectedAt"`
}

func (s *Stores) addToList(ctx context.Context, repo string) error {
	err := s.register.Update(ctx, mirror.Key(repo), func(old []byte) ([]byte, error) {
		if json.Valid(old) {
			return nil, nil
		}
		return json.Marshal(listing{Repo: repo, CollectedAt: time.Now()})
	})
	if err != nil {
		return fmt.Errorf("list %s among the server's repositories: %w", repo, err)
	}
	return nil
}

// Names returns the repositories that have a store, sorted.
func (s *Stores) Names(ctx context.Context) ([]string, error) {
	entries, err := s.register.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the repositories: %w", err)
	}
	var names []string
	for _, entry := range entries {
		s.mu.Lock()
		listed := listing{Repo: s.names[entry.Name]}
		s.mu.Unlock()
		if listed.Repo == "" {
			data, err := s.register.Get(ctx, entry.Name)
			if err != nil && !errors.Is(err, state.ErrNotFound) {
				return nil, fmt.Errorf("list the repositories: %w", err)
			}
			if json.Unmarshal(data, &listed) != nil || listed.Repo == "" {
				continue
			}
			s.mu.Lock()
			s.names[entry.Name] = listed.Repo
			s.mu.Unlock()
		}
		names = append(names, listed.Repo)
	}
	slices.Sort(names)
	return names, nil
}

// Collect runs gc on each store that no server has collected within half an interval, and returns the bytes removed.
// It then calls more with that store.
func (s *Stores) Collect(ctx context.Context, environ config.Environ, interval time.Duration, more storeStep) (reclaimed int64, err error) {
	entries, err := s.register.List(ctx)
	for _, entry := range entries {
		var due string
		claimErr := s.register.Update(ctx, entry.Name, func(old []byte) ([]byte, error) {
			var listed listing
			due = ""
			if json.Unmarshal(old, &listed) != nil || time.Since(listed.CollectedAt) < interval/2 {
				return nil, nil
			}
			due, listed.CollectedAt = listed.Repo, time.Now()
			return json.Marshal(listed)
		})
		if claimErr == nil && due != "" {
			var bytes int64
			bytes, claimErr = s.collect(ctx, environ, due, more)
			reclaimed += bytes
		}
		err = errors.Join(err, claimErr)
	}
	return reclaimed, err
}

type storeStep func(ctx context.Context, repo string, store *state.Store) error

func (s *Stores) collect(ctx context.Context, environ config.Environ, repo string, more storeStep) (int64, error) {
	store, release, err := s.Open(ctx, repo)
	if err != nil {
		return 0, err
	}
	defer release()
	report, err := workflow.GCStore(ctx, store, environ, workflow.GCOptions{Apply: true})
	if err == nil {
		err = more(ctx, repo, store)
	}
	if err != nil {
		return 0, fmt.Errorf("collect the state of %s: %w", repo, err)
	}
	return report.Bytes, nil
}
