package state

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"
)

// ShelfName names a shelf. It is also the name of the shelf's folder.
type ShelfName string

// The shelves that clawrun uses. Any other name of the form of an id makes a new one,
// except those of the store's own folders.
const (
	// Answers holds reviewers' answers, by the digest of the question.
	Answers ShelfName = "answers"
	// Changes holds the record of each change that was reviewed: what was read, found and decided.
	Changes ShelfName = "changes"
	// FreshReviews holds the name of each fresh review that has not finished.
	FreshReviews ShelfName = "fresh"
	// Plans holds what runs of earlier releases set out to review. Only gc looks at it.
	Plans ShelfName = "plans"
	// Reports holds rendered reports.
	Reports ShelfName = "reports"
	// Results holds what each run found, from which a report is rendered.
	Results ShelfName = "results"
	// UsageNotes holds what each run had cost when its last call began, until its record says.
	UsageNotes ShelfName = "usage"
	// Settings has one entry, config.json, at the top of the store.
	Settings ShelfName = "settings"
)

const settingsEntry = "config.json"

// Shelf keeps bytes by name, up to 256 MiB each, or 128 MiB in a database. A name has the form of an id.
// An entry is written whole or not at all. Get one from a [Store].
type Shelf struct {
	store *Store
	name  ShelfName
}

// Entry describes something on a shelf.
type Entry struct {
	Name     string
	Size     int64
	Modified time.Time
}

// Shelf returns the shelf of that name.
func (s *Store) Shelf(name ShelfName) Shelf { return Shelf{store: s, name: name} }

// Get returns an entry. The error is ErrNotFound if there is none that can be trusted.
func (s Shelf) Get(ctx context.Context, name string) ([]byte, error) {
	k, err := s.key(name)
	if err != nil {
		return nil, err
	}
	if !s.untrusted(k) {
		stored, err := s.backend().get(ctx, k)
		if err != nil || stored.data != nil {
			return stored.data, err
		}
		if stored.flaw != nil {
			s.store.warnings.add(fmt.Errorf("%s is ignored: %w", k.name(), stored.flaw))
		}
	}
	return nil, fmt.Errorf("%s: %w", k.name(), ErrNotFound)
}

// Put stores an entry, replacing any other of that name.
func (s Shelf) Put(ctx context.Context, name string, data []byte) error {
	if data == nil {
		data = []byte{}
	}
	return s.Update(ctx, name, func([]byte) ([]byte, error) { return data, nil })
}

// Update replaces an entry with what change makes of it. No other write comes between.
// old is nil if there is no entry. If change returns nil, the entry stays as it is.
func (s Shelf) Update(ctx context.Context, name string, change func(old []byte) ([]byte, error)) error {
	next, err := s.edit(name, change)
	if err != nil {
		return err
	}
	return s.backend().update(ctx, []edit{next})
}

func (s Shelf) edit(name string, change func(old []byte) ([]byte, error)) (edit, error) {
	k, err := s.key(name)
	return edit{k, func(old content) (revision, error) {
		var trusted []byte
		if !s.untrusted(k) {
			trusted = bytes.Clone(old.data)
		}
		data, err := change(trusted)
		if err != nil || data == nil || (old.data != nil && bytes.Equal(data, old.data)) {
			return revision{}, err
		}
		next := revision{data: data}
		if old.flaw != nil {
			next.setAside = s.store.warnSetAside(&UnreadableError{Name: k.name(), Err: old.flaw})
		}
		return next, checkSize(k, data)
	}}, err
}

// CheckWritable tries a write to a shelf that is kept in files, and leaves no entry. It does not ask a database.
func (s Shelf) CheckWritable(ctx context.Context) error {
	of, err := s.kind()
	if files, ok := s.backend().(*fileBackend); ok && err == nil {
		return files.checkWritable(ctx, of.folder)
	}
	return err
}

// Delete removes an entry. It is no error if there is none.
func (s Shelf) Delete(ctx context.Context, name string) error {
	k, err := s.key(name)
	if err != nil {
		return err
	}
	return s.backend().remove(ctx, k)
}

// List returns the entries that can be trusted, sorted by name.
func (s Shelf) List(ctx context.Context) ([]Entry, error) {
	of, err := s.kind()
	if err != nil {
		return nil, err
	}
	entries, err := s.backend().entries(ctx, of)
	return slices.DeleteFunc(entries, func(entry Entry) bool {
		k, err := s.key(entry.Name)
		return err != nil || s.untrusted(k)
	}), err
}

// Versions returns the version of each entry that can be trusted, sorted by name, without reading any.
func (s Shelf) Versions(ctx context.Context) ([]Version, error) {
	of, err := s.kind()
	if err != nil {
		return nil, err
	}
	versions, err := s.backend().versions(ctx, of)
	return slices.DeleteFunc(versions, func(v Version) bool { return s.untrusted(key{of, v.ID}) }), err
}

// Each calls visit concurrently with every entry that can be trusted. visit must not use the store.
func (s Shelf) Each(ctx context.Context, visit func(name string, data []byte)) error {
	of, err := s.kind()
	if err != nil {
		return err
	}
	names, err := s.backend().ids(ctx, of)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return s.untrusted(key{of, name}) })
	return s.backend().each(ctx, of, names, func(i int, stored content) { visit(names[i], stored.data) })
}

// Path returns the file in which an entry is or would be kept, to show to a person.
// It is "" if the name is invalid or the store does not keep files.
func (s Shelf) Path(name string) string {
	k, err := s.key(name)
	if err != nil {
		return ""
	}
	return s.backend().path(k)
}

func (s Shelf) backend() backend {
	if s.name == Answers {
		return s.store.answers
	}
	return s.store.backend
}

func (s Shelf) untrusted(k key) bool {
	return s.backend() == s.store.backend && s.store.untrusted(k.name())
}

func (s Shelf) kind() (kind, error) {
	if s.name == Settings {
		return kind{maxBytes: maxRecordBytes}, nil
	}
	folder := string(s.name)
	reserved := []string{
		kindFeature.folder, kindFinding.folder, kindRun.folder, kindPatch.folder, kindFeatureLease.folder,
		kindNamedLease.folder, guardFolder, asideFolder, projectKey.name(), settingsEntry,
	}
	if slices.Contains(reserved, folder) {
		return kind{}, fmt.Errorf("%w %q: the store keeps that name for itself", ErrInvalidID, folder)
	}
	return kind{folder: folder, maxBytes: maxBlobBytes}, checkID(folder)
}

func (s Shelf) key(name string) (key, error) {
	of, err := s.kind()
	if err != nil {
		return key{}, err
	}
	if s.name == Settings && name != settingsEntry {
		return key{}, fmt.Errorf("%w %.80q: the settings shelf has only %s", ErrInvalidID, name, settingsEntry)
	}
	return key{of, name}, checkID(name)
}
