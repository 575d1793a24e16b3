package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Options says where a store is and how it judges locks. It needs Dir, or DatabaseURL and Project.
type Options struct {
	// Dir is the state directory. It is created by the first write.
	Dir string
	// DatabaseURL, such as postgres://user:password@host/name, keeps the store in PostgreSQL.
	// Dir, Within, AnswerDir, Grace and DisableProbe are then not used.
	DatabaseURL string
	// Project is the store's scope within the database: any text of up to 512 bytes.
	Project string
	// DatabaseWait is how long an operation retries while the database is away, before it fails
	// with ErrUnavailable. Zero means 5 minutes. A write to Answers retries until its context ends.
	DatabaseWait time.Duration
	// Within is a checkout whose content is not trusted. If Dir is inside it,
	// no symbolic link in Dir, or on the way there, is followed.
	Within string
	// Untrusted reports whether a path within the store, such as answers/1f, came
	// with the checkout. Such a lock is stale, and such a shelf entry is not found.
	Untrusted func(name string) bool
	// AnswerDir, if set, holds the Answers shelf, so that several stores can share it.
	AnswerDir string
	// StaleAfter is the age at which a lock from another host goes stale.
	// Zero means 30 seconds for a lock that is renewed and 2 hours for one that is not.
	StaleAfter time.Duration
	// Grace is how long an unreadable lock counts as held. Zero means a minute.
	Grace time.Duration
	// DisableProbe turns off rule L2, which asks the kernel whether a holder is alive.
	DisableProbe bool
	// Warn is told of each problem that the store works around, such as an
	// unreadable record, once. Calls do not overlap, and must not use the store.
	Warn func(error)
}

// Store holds the records and leases of one project. Any number of goroutines and
// processes may use the same store at once.
//
// A function that is given a record to change should be quick, and must not write to the
// store. If another write comes first it may be called again, and only its last call counts.
type Store struct {
	dir       string
	location  string
	backend   backend
	answers   backend
	policy    policy
	untrusted func(name string) bool
	warnings  *warnings

	mu     sync.Mutex
	leases map[*Lease]struct{}
}

// Open returns the store in options.Dir. It creates nothing, so it can read state
// that is read-only or does not exist yet. With options.DatabaseURL it does as [OpenDatabase] does.
func Open(ctx context.Context, options Options) (*Store, error) {
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case options.Dir == "" && options.DatabaseURL == "":
		return nil, errors.New("open state: no directory was given")
	case options.StaleAfter < 0 || options.Grace < 0 || options.DatabaseWait < 0:
		return nil, errors.New("open state: StaleAfter, Grace and DatabaseWait must not be negative")
	case options.DatabaseURL != "":
		return openInDatabase(ctx, options)
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, fmt.Errorf("open state: %w", err)
	}
	options.Dir = dir
	store := newStore(options)
	if store.backend, err = openFileBackend(options, store.warnings); err != nil {
		return nil, err
	}
	store.answers = store.backend
	if options.AnswerDir != "" {
		options.Dir = options.AnswerDir
		if store.answers, err = openFileBackend(options, store.warnings); err != nil {
			return nil, errors.Join(err, store.backend.close())
		}
	}
	return store, nil
}

// newStore returns a store that still lacks its back ends.
func newStore(options Options) *Store {
	return &Store{
		dir: options.Dir, location: options.Dir, policy: policyOf(options), untrusted: untrustedOf(options),
		warnings: &warnings{report: options.Warn, given: map[string]bool{}},
		leases:   map[*Lease]struct{}{},
	}
}

func untrustedOf(options Options) func(string) bool {
	if options.Untrusted == nil {
		return func(string) bool { return false }
	}
	return options.Untrusted
}

// Close releases the leases that are still held, and then the store itself.
func (s *Store) Close() error {
	s.mu.Lock()
	held := slices.Collect(maps.Keys(s.leases))
	s.mu.Unlock()
	var errs []error
	for _, lease := range held {
		errs = append(errs, lease.Release(context.Background()))
	}
	if s.answers != s.backend {
		errs = append(errs, s.answers.close())
	}
	return errors.Join(append(errs, s.backend.close())...)
}

// Dir returns the state directory as an absolute path, or "" if the store is in a database.
func (s *Store) Dir() string { return s.dir }

// Location says where the store is, to show to a person. It holds no password.
func (s *Store) Location() string { return s.location }

// Project returns the project, or ErrNotFound if the store was never initialised.
func (s *Store) Project(ctx context.Context) (Project, error) {
	return s.projects().Get(ctx, projectKey.id)
}

// UpdateProject changes the project, starting from an empty one if there is none.
func (s *Store) UpdateProject(ctx context.Context, change func(*Project) error) (Project, error) {
	var project Project
	e := s.projects().edit(projectKey.id, rebuild, change, &project)
	if err := s.backend.update(ctx, []edit{e}); err != nil {
		return Project{}, err
	}
	return project, nil
}

func (s *Store) projects() Table[Project] { return newTable[Project](s, kindProject, "project") }

// Features returns the table of features.
func (s *Store) Features() Table[Feature] { return newTable[Feature](s, kindFeature, "feature") }

// Findings returns the table of findings.
func (s *Store) Findings() Table[Finding] { return newTable[Finding](s, kindFinding, "finding") }

// Runs returns the table of runs.
func (s *Store) Runs() Table[Run] { return newTable[Run](s, kindRun, "run") }

// Patches returns the table of patch attempts.
func (s *Store) Patches() Table[Patch] { return newTable[Patch](s, kindPatch, "patch attempt") }

// warnings passes each distinct warning on once.
type warnings struct {
	report func(error)
	mu     sync.Mutex
	given  map[string]bool
}

func (w *warnings) add(err error) {
	if w.report == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if message := err.Error(); !w.given[message] {
		w.given[message] = true
		w.report(err)
	}
}
