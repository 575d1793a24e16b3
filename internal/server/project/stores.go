package project

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/state"
)

// maxIdleStores bounds the stores that stay open with no user.
const maxIdleStores = 16

// Stores shares one open store among all who work on a repository.
type Stores struct {
	open func(ctx context.Context, repo string) (*state.Store, error)

	mu     sync.Mutex
	shared map[string]*sharedStore
}

type sharedStore struct {
	*state.Store
	users int
}

// NewStores returns stores that open makes on demand.
func NewStores(open func(ctx context.Context, repo string) (*state.Store, error)) *Stores {
	return &Stores{open: open, shared: map[string]*sharedStore{}}
}

// Open returns a repository's store, which stays open until release is called.
func (s *Stores) Open(ctx context.Context, repo string) (_ *state.Store, release func(), _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	shared := s.shared[repo]
	if shared == nil {
		store, err := s.open(ctx, repo)
		if err != nil {
			return nil, nil, fmt.Errorf("open the state of %s: %w", repo, err)
		}
		shared = &sharedStore{Store: store}
		s.shared[repo] = shared
	}
	shared.users++
	return shared.Store, sync.OnceFunc(func() { s.release(repo, shared) }), nil
}

func (s *Stores) release(repo string, shared *sharedStore) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if shared.users--; shared.users == 0 && len(s.shared) > maxIdleStores {
		delete(s.shared, repo)
		_ = shared.Close() // It holds no lease, so there is nothing to lose.
	}
}

// Recent lists the repositories whose stores are open.
func (s *Stores) Recent() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.shared))
}

// Close closes every store.
func (s *Stores) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, shared := range s.shared {
		errs = append(errs, shared.Close())
	}
	clear(s.shared)
	return errors.Join(errs...)
}
