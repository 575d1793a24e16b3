package repos

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/clawrun/clawrun/state"
)

// maxIdleStores bounds the stores that stay open with no user.
const maxIdleStores = 64

// Stores shares one open store among all who work on a repository.
type Stores struct {
	register state.Shelf
	open     func(ctx context.Context, repo string) (*state.Store, error)

	mu     sync.Mutex
	shared map[string]*sharedStore
	// names holds the name in each entry of the register, which never changes.
	names map[string]string
}

type sharedStore struct {
	*state.Store
	users int
}

// NewStores returns stores that open makes on demand. server keeps the list of them.
func NewStores(server *state.Store, open func(ctx context.Context, repo string) (*state.Store, error)) *Stores {
	return &Stores{register: server.Shelf("repos"), open: open, shared: map[string]*sharedStore{}, names: map[string]string{}}
}

// Open returns a repository's store, which stays open until release is called.
func (s *Stores) Open(ctx context.Context, repo string) (_ *state.Store, release func(), _ error) {
	shared := s.join(repo, nil)
	if shared == nil {
		// Opening may wait for a database, so it holds no lock.
		if err := s.addToList(ctx, repo); err != nil {
			return nil, nil, err
		}
		store, err := s.open(ctx, repo)
		if err != nil {
			return nil, nil, fmt.Errorf("open the state of %s: %w", repo, err)
		}
		shared = s.join(repo, store)
		if shared.Store != store {
			_ = store.Close() // Another came first, and this one was never used.
		}
	}
	return shared.Store, sync.OnceFunc(func() { s.release(repo, shared) }), nil
}

// join adds a user to the repository's store. If it has none, opened becomes that, unless it is nil.
func (s *Stores) join(repo string, opened *state.Store) *sharedStore {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shared[repo] == nil && opened != nil {
		s.shared[repo] = &sharedStore{Store: opened}
	}
	if shared := s.shared[repo]; shared != nil {
		shared.users++
	}
	return s.shared[repo]
}

func (s *Stores) release(repo string, shared *sharedStore) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if shared.users--; shared.users == 0 && len(s.shared) > maxIdleStores {
		delete(s.shared, repo)
		_ = shared.Close() // It holds no lease, so there is nothing to lose.
	}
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
