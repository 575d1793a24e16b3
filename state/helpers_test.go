package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

// patience is how long a test waits for something that should happen at once.
const patience = 30 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// got unwraps a result: got(f())(t).
func got[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		must(t, err)
		return value
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("error = %v, want %v", err, want)
	}
}

func wantErrorAs[E error](t testing.TB, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("error = %v, want a %T", err, typed)
	}
	return typed
}

func equal[T comparable](t testing.TB, what string, have, want T) {
	t.Helper()
	if have != want {
		t.Fatalf("%s = %v, want %v", what, have, want)
	}
}

func equalList[T comparable](t testing.TB, what string, have []T, want ...T) {
	t.Helper()
	if !slices.Equal(have, want) {
		t.Fatalf("%s = %v, want %v", what, have, want)
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func receive[T any](t testing.TB, what string, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatalf("gave up waiting for %s", what)
		panic("unreachable")
	}
}

func openStore(t testing.TB, options Options) *Store {
	t.Helper()
	store := got(Open(context.Background(), options))(t)
	filesOf(store).witness.dir = plainFS(filepath.Join(options.Dir, "no-witness"))
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func filesOf(store *Store) *fileBackend { return store.backend.(*fileBackend) }

// pose makes a store describe its process as change has it.
func pose(store *Store, change func(*identity)) *Store {
	self := identify()
	change(&self)
	filesOf(store).self = func() identity { return self }
	return store
}

// onAnotherHost makes every lock foreign to a store, even its own, and its locks foreign to all.
func onAnotherHost(store *Store) *Store {
	filesOf(store).self = func() identity {
		return identity{hostname: "host-" + randomHex(8), bootID: randomHex(8), pid: os.Getpid()}
	}
	return store
}

// wrapFiles puts wrap between a store that has not been used yet and its directory.
func wrapFiles(store *Store, wrap func(fileSystem) fileSystem) *Store {
	at := filesOf(store).location
	at.wrap = wrap
	if at.opened != nil {
		at.opened.fs = wrap(at.opened.fs)
	}
	return store
}

// die ends a lease as a kill does: nothing is written, and the kernel lock goes.
func die(lease *Lease) {
	lease.mu.Lock()
	defer lease.mu.Unlock()
	unlockAndClose(lease.tenure.(*fileTenure).file)
	lease.end(context.Canceled)
}

func addFeatures(t testing.TB, store *Store, ids ...string) {
	t.Helper()
	must(t, store.Features().Upsert(context.Background(), ids, func(id string, feature *Feature) error {
		feature.ID, feature.Title = id, "Feature "+id
		return nil
	}))
}

func featureOf(t testing.TB, store *Store, id string) Feature {
	t.Helper()
	return got(store.Features().Get(context.Background(), id))(t)
}

func report(id string) Finding {
	return Finding{ID: id, Title: "Finding " + id, Category: CategoryBug, Severity: SeverityHigh, Confidence: ConfidenceHigh}
}

func reviewed(findingIDs ...string) Change {
	change := Change{Feature: func(feature *Feature, _ []Finding) { feature.Status = FeatureReviewed }}
	for _, id := range findingIDs {
		change.Findings = append(change.Findings, report(id))
	}
	return change
}

func triage(ctx context.Context, store *Store, id, note string) error {
	return errorOf(store.Findings().Update(ctx, id, func(finding *Finding) error {
		finding.Status = FindingWontFix
		finding.History = append(finding.History, Decision{Kind: DecisionTriage, Status: FindingWontFix, Note: OptionalString(note)})
		return nil
	}))
}

func numbered(prefix string, count int) []string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = fmt.Sprintf("%s%05d", prefix, i)
	}
	return ids
}

func writeFile(t testing.TB, dir, name, text string) string {
	t.Helper()
	file := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(file), 0o700))
	must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func readFile(t testing.TB, dir, name string) string {
	t.Helper()
	return string(got(os.ReadFile(filepath.Join(dir, name)))(t))
}

func glob(t testing.TB, dir, pattern string) []string {
	t.Helper()
	return got(filepath.Glob(filepath.Join(dir, pattern)))(t)
}

func setAge(t testing.TB, file string, age time.Duration) {
	t.Helper()
	must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-age)))
}

func plainLock(runID, hostname string, pid int, age time.Duration) string {
	return fmt.Sprintf(`{"lockedByRunId":%q,"lockedAt":%q,"hostname":%q,"pid":%d}`,
		runID, time.Now().Add(-age).UTC().Format(time.RFC3339Nano), hostname, pid)
}

// warningLog collects what a store passes to Options.Warn.
type warningLog struct {
	mu   sync.Mutex
	errs []error
}

func (w *warningLog) add(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.errs = append(w.errs, err)
}

func (w *warningLog) all() []error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.errs)
}
