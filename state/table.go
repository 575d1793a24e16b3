package state

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// Table is the records of one kind. Get one from a [Store].
type Table[T any] struct {
	store   *Store
	kind    kind
	noun    string
	decode  func(id string, data []byte) (T, error)
	rewrite func(id string, old []byte, value T, change func(*T) error) ([]byte, error)
}

func newTable[T any, P storable[T]](store *Store, of kind, noun string) Table[T] {
	return Table[T]{store: store, kind: of, noun: noun, decode: decodeRecord[T, P], rewrite: rewriteRecord[T, P]}
}

// Get returns one record. The error is ErrNotFound if there is none, and an
// *UnreadableError if it cannot be used.
func (t Table[T]) Get(ctx context.Context, id string) (T, error) {
	var none T
	if err := checkID(id); err != nil {
		return none, err
	}
	stored, err := t.store.backend.get(ctx, key{t.kind, id})
	if err != nil {
		return none, err
	}
	if !stored.exists() {
		return none, t.notFound(id)
	}
	value, unreadable := t.read(id, stored)
	if unreadable != nil {
		return none, unreadable
	}
	return value, nil
}

// IDs returns the ids of all records, sorted, without reading them.
func (t Table[T]) IDs(ctx context.Context) ([]string, error) {
	return t.store.backend.ids(ctx, t.kind)
}

// All returns every record, sorted by id. It warns of an unreadable one and goes on.
func (t Table[T]) All(ctx context.Context) ([]T, error) {
	ids, err := t.IDs(ctx)
	if err != nil {
		return nil, err
	}
	values, usable := make([]T, len(ids)), make([]bool, len(ids))
	if err := t.readAll(ctx, ids, func(i int, value T) { values[i], usable[i] = value, true }); err != nil {
		return nil, err
	}
	kept := values[:0]
	for i := range values {
		if usable[i] {
			kept = append(kept, values[i])
		}
	}
	return kept, nil
}

// Each is [Table.All] for a caller that need not keep the records. It calls visit for one
// at a time, in no order. visit must not use the store.
func (t Table[T]) Each(ctx context.Context, visit func(T)) error {
	ids, err := t.IDs(ctx)
	if err != nil {
		return err
	}
	var turn sync.Mutex
	return t.readAll(ctx, ids, func(_ int, value T) {
		turn.Lock()
		defer turn.Unlock()
		visit(value)
	})
}

// readAll calls visit concurrently, and then warns of the unreadable records in order.
func (t Table[T]) readAll(ctx context.Context, ids []string, visit func(index int, value T)) error {
	problems := make([]*UnreadableError, len(ids))
	err := t.store.backend.each(ctx, t.kind, ids, func(i int, stored content) {
		var value T
		if value, problems[i] = t.read(ids[i], stored); problems[i] == nil {
			visit(i, value)
		}
	})
	for _, problem := range problems {
		if problem != nil {
			t.store.warnings.add(problem)
		}
	}
	return err
}

// Update changes one record and returns it as stored. No other write comes between
// the read and the write. If change fails, or changes nothing, nothing is written.
func (t Table[T]) Update(ctx context.Context, id string, change func(*T) error) (T, error) {
	// Looking first keeps a mistyped id from creating anything.
	value, err := t.Get(ctx, id)
	if err == nil {
		err = t.store.backend.update(ctx, []edit{t.edit(id, refuse, change, &value)})
	}
	if err != nil {
		var none T
		return none, err
	}
	return value, nil
}

// Upsert changes or creates many records, each as [Table.Update] does. change may run
// concurrently. Where there is no record it gets one with an empty ID, which it must set.
// An unreadable record is set aside and made anew; one in a newer format is left as
// it is, with a warning. After an error, some of the records may have been written.
func (t Table[T]) Upsert(ctx context.Context, ids []string, change func(id string, record *T) error) error {
	edits := make([]edit, len(ids))
	for i, id := range ids {
		if err := checkID(id); err != nil {
			return err
		}
		e := t.edit(id, rebuild, func(record *T) error { return change(id, record) }, nil)
		edits[i] = edit{e.key, func(old content) (revision, error) {
			next, err := e.apply(old)
			if errors.Is(err, errNewerSchema) {
				t.store.warnings.add(err)
				return revision{}, nil
			}
			return next, err
		}}
	}
	return t.store.backend.update(ctx, edits)
}

// Delete removes a record. It is no error if there is none.
func (t Table[T]) Delete(ctx context.Context, id string) error {
	if err := checkID(id); err != nil {
		return err
	}
	return t.store.backend.remove(ctx, key{t.kind, id})
}

func (t Table[T]) notFound(id string) error {
	if t.kind == kindProject {
		return fmt.Errorf("project %w", ErrNotFound)
	}
	return fmt.Errorf("%s %w: %s", t.noun, ErrNotFound, id)
}

func (t Table[T]) read(id string, stored content) (T, *UnreadableError) {
	var none T
	err := stored.flaw
	if err == nil {
		var value T
		if value, err = t.decode(id, stored.data); err == nil {
			return value, nil
		}
	}
	return none, &UnreadableError{Name: key{t.kind, id}.name(), Err: err}
}

// ifUnusable says what an edit does about a record that is absent or unreadable.
type ifUnusable int

const (
	refuse ifUnusable = iota
	skip
	rebuild
)

// edit turns a change of a record into an edit of bytes. result, if not nil, gets the
// record as it is then stored.
func (t Table[T]) edit(id string, otherwise ifUnusable, change func(*T) error, result *T) edit {
	k := key{t.kind, id}
	return edit{k, func(old content) (revision, error) {
		var (
			value      T
			next       revision
			unreadable *UnreadableError
		)
		if old.exists() {
			value, unreadable = t.read(id, old)
		}
		switch {
		case old.exists() && unreadable == nil:
		case otherwise == skip:
			return next, nil
		case unreadable != nil && (otherwise == refuse || errors.Is(unreadable, errNewerSchema)):
			return next, unreadable
		case unreadable != nil:
			old.data, next.setAside = nil, t.store.warnSetAside(unreadable)
		case otherwise == refuse:
			return next, t.notFound(id)
		}
		var changed *T
		data, err := t.rewrite(id, old.data, value, func(record *T) error {
			changed = record
			return change(record)
		})
		if err != nil {
			return revision{}, err
		}
		if result != nil {
			*result = *changed
		}
		if data == nil {
			return revision{}, nil
		}
		next.data = data
		return next, checkSize(k, data)
	}}
}

func (s *Store) warnSetAside(problem *UnreadableError) func(string) {
	return func(name string) {
		s.warnings.add(&UnreadableError{Name: problem.Name, MovedTo: name, Err: problem.Err})
	}
}

func checkSize(k key, data []byte) error {
	if len(data) > k.kind.maxBytes {
		return fmt.Errorf("%s would have %d bytes, over the limit of %d", k.name(), len(data), k.kind.maxBytes)
	}
	return nil
}
