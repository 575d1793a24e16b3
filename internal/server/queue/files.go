package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// A run is accepted by one write, to the pending shelf, and stays there until it is final.
// Every change goes to the records shelf, which wins. So finding work never reads history.
const (
	pendingShelf state.ShelfName = "pending"
	recordShelf  state.ShelfName = "records"
	keyShelf     state.ShelfName = "keys"
	eventFolder                  = "events"
)

// Files is a queue in a directory, which any number of processes may share.
type Files struct {
	store  *state.Store
	limits Limits
	log    *slog.Logger
	wake   chan struct{}
	// adding makes the limit on depth exact within a process.
	adding sync.Mutex

	mu sync.Mutex
	// requests caches the pending shelf. An unreadable entry is the zero Request.
	requests map[string]Request
}

// NewFiles returns the queue in a store that keeps files.
func NewFiles(store *state.Store, limits Limits, log *slog.Logger) *Files {
	return &Files{store: store, limits: limits, log: log, wake: make(chan struct{}, 1)}
}

// keyEntry is written before its run, so a retry after a crash between the two makes that same run.
type keyEntry struct {
	ID          string `json:"id"`
	Fingerprint string `json:"fingerprint"`
}

// Add implements [Queue].
func (f *Files) Add(ctx context.Context, run Run, key string) (Run, bool, error) {
	f.adding.Lock()
	defer f.adding.Unlock()
	pending, err := f.names(string(pendingShelf))
	if err != nil {
		return Run{}, false, err
	}
	full := len(pending) >= f.limits.Depth
	if key != "" {
		if run.ID, err = f.reserve(ctx, key, run.Request, full); err != nil {
			return Run{}, false, err
		}
		if earlier, err := f.Get(ctx, run.ID); !errors.Is(err, ErrNotFound) {
			return earlier, false, err
		}
	}
	if full {
		return Run{}, false, ErrFull
	}
	data, err := json.Marshal(run)
	if err == nil {
		err = f.store.Shelf(pendingShelf).Put(ctx, run.ID, data)
	}
	if err != nil {
		return Run{}, false, fmt.Errorf("store the request: %w", err)
	}
	f.wakeDispatcher()
	return run, true, nil
}

// reserve returns the id that key stands for.
func (f *Files) reserve(ctx context.Context, key string, request Request, full bool) (string, error) {
	var entry keyEntry
	err := f.store.Shelf(keyShelf).Update(ctx, text.DigestOf(key), func(old []byte) ([]byte, error) {
		switch known := json.Unmarshal(old, &entry) == nil && IsID(entry.ID); {
		case known && entry.Fingerprint != request.Fingerprint():
			return nil, ErrKeyReused
		case known:
			return nil, nil
		case full:
			return nil, ErrFull
		}
		entry = keyEntry{ID: request.ID, Fingerprint: request.Fingerprint()}
		return json.Marshal(entry)
	})
	return entry.ID, err
}

// Get implements [Queue].
func (f *Files) Get(ctx context.Context, id string) (Run, error) {
	// The third look is for a run that started and ended between the first two.
	for _, shelf := range []state.ShelfName{recordShelf, pendingShelf, recordShelf} {
		if run, err := f.read(ctx, shelf, id); !errors.Is(err, ErrNotFound) {
			return run, err
		}
	}
	return Run{}, ErrNotFound
}

// read takes an unreadable record for a missing one. An unfinished run then starts again from its request.
func (f *Files) read(ctx context.Context, shelf state.ShelfName, id string) (Run, error) {
	if !IsID(id) {
		return Run{}, ErrNotFound
	}
	data, err := f.store.Shelf(shelf).Get(ctx, id)
	if errors.Is(err, state.ErrNotFound) {
		return Run{}, ErrNotFound
	}
	if err != nil {
		return Run{}, err
	}
	run, ok := decode(data, id)
	if !ok {
		f.log.Warn("unreadable record", "run", id, "file", f.store.Shelf(shelf).Path(id))
		return Run{}, ErrNotFound
	}
	return run, nil
}

func decode(data []byte, id string) (run Run, ok bool) {
	ok = json.Unmarshal(data, &run) == nil && run.ID == id && slices.Contains(run.Status.Values(), run.Status)
	return run, ok
}

// Update implements [Queue].
func (f *Files) Update(ctx context.Context, id string, change func(*Run) error) (Run, error) {
	known, err := f.Get(ctx, id)
	if err != nil {
		return Run{}, err
	}
	var run Run
	// The shelf may call this again, so each call starts afresh.
	err = f.store.Shelf(recordShelf).Update(ctx, id, func(old []byte) ([]byte, error) {
		var recorded bool
		run, recorded = decode(old, id)
		if !recorded {
			run = known
		}
		if err := change(&run); err != nil {
			return nil, err
		}
		return json.Marshal(run)
	})
	if err == nil && run.Status.Final() {
		f.removePending(ctx, id)
	}
	return run, err
}

// removePending takes a final run off the pending shelf. If that fails, the dispatcher tries again.
func (f *Files) removePending(ctx context.Context, id string) {
	if err := f.store.Shelf(pendingShelf).Delete(ctx, id); err != nil && ctx.Err() == nil {
		f.log.Warn("cannot take a finished run off the queue", "run", id, "error", err)
	}
}

// List implements [Queue].
func (f *Files) List(ctx context.Context, filter Filter) ([]Run, error) {
	folders := []string{string(pendingShelf), string(recordShelf)}
	switch {
	case filter.Status == Queued:
		folders = folders[:1]
	case filter.Status != "":
		folders = folders[1:]
	}
	ids, err := f.names(folders...)
	if err == nil && filter.Status == Running {
		ids, err = f.onlyPending(ids)
	}
	if err != nil {
		return nil, err
	}
	runs := []Run{}
	for _, id := range slices.Backward(ids) {
		if len(runs) == filter.Limit {
			break
		}
		if filter.Before != "" && id >= filter.Before {
			continue
		}
		run, err := f.Get(ctx, id)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		if err == nil && (filter.Status == "" || run.Status == filter.Status) && (filter.Repo == "" || run.Repo == filter.Repo) {
			runs = append(runs, run)
		}
	}
	return runs, nil
}

func (f *Files) onlyPending(ids []string) ([]string, error) {
	pending, err := f.names(string(pendingShelf))
	return slices.DeleteFunc(ids, func(id string) bool {
		_, found := slices.BinarySearch(pending, id)
		return !found
	}), err
}

// Unfinished implements [Queue].
func (f *Files) Unfinished(ctx context.Context, group string) ([]Request, error) {
	ids, err := f.names(string(pendingShelf))
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	fresh := make(map[string]Request, len(ids))
	var requests []Request
	for _, id := range ids {
		request, cached := f.requests[id]
		if !cached {
			run, err := f.Get(ctx, id)
			if err != nil && !errors.Is(err, ErrNotFound) {
				return nil, err
			}
			request = run.Request
		}
		fresh[id] = request
		if request.ID != "" && (group == "" || request.Group() == group) {
			requests = append(requests, request)
		}
	}
	f.requests = fresh
	return requests, nil
}

// names lists the ids in folders of the store, sorted. Unlike Shelf.List it needs no stat for each.
func (f *Files) names(folders ...string) ([]string, error) {
	var ids []string
	for _, folder := range folders {
		entries, err := os.ReadDir(filepath.Join(f.store.Dir(), folder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("list the queue: %w", err)
		}
		for _, entry := range entries {
			if IsID(entry.Name()) {
				ids = append(ids, entry.Name())
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// Check implements [Queue] with a real write, which a full or read-only disk refuses.
func (f *Files) Check(context.Context) error {
	probe, err := os.CreateTemp(f.store.Dir(), ".probe-")
	if err == nil {
		_ = os.Remove(probe.Name())
		_, err = probe.WriteString("probe")
		err = errors.Join(err, probe.Close())
	}
	if err != nil {
		return fmt.Errorf("the state directory cannot be written: %w", err)
	}
	return nil
}
