package state

import (
	"cmp"
	"context"
	"errors"
)

// Health is what [Store.Inspect] found.
type Health struct {
	// Writable and Locking are nil if writes and kernel locks work, and otherwise say why not.
	Writable, Locking error
	// NetworkFileSystem names the file system if it is shared or remote, such as "nfs".
	NetworkFileSystem string
	// OwnerUID owns the state directory. It is -1 if there is no directory yet.
	OwnerUID   int
	Unreadable []UnreadableError
}

// Inspect reads every record and tries a write and a lock. It leaves nothing behind.
func (s *Store) Inspect(ctx context.Context) (Health, error) {
	health, err := s.backend.inspect(ctx)
	if err != nil {
		return health, err
	}
	if s.answers != s.backend && health.Writable == nil {
		shared, err := s.answers.inspect(ctx)
		health.Writable = cmp.Or(err, shared.Writable, shared.Locking)
	}
	for _, table := range s.tables() {
		damaged, err := s.damagedIn(ctx, table)
		if err != nil {
			return health, err
		}
		for _, record := range damaged {
			health.Unreadable = append(health.Unreadable, *record.problem)
		}
	}
	return health, nil
}

// Repair moves each unreadable record into the folder aside, and returns them.
// One in a newer format is returned too, but stays in place, with an empty MovedTo.
func (s *Store) Repair(ctx context.Context) ([]UnreadableError, error) {
	var found []UnreadableError
	for _, table := range s.tables() {
		damaged, err := s.damagedIn(ctx, table)
		if err != nil {
			return found, err
		}
		for _, record := range damaged {
			problem, err := s.setAside(ctx, table, record.id)
			if err != nil {
				return found, err
			}
			if problem != nil {
				found = append(found, *problem)
			}
		}
	}
	s.sweep(ctx, sweepAll)
	return found, nil
}

// setAside looks again under the guard, since another process may have rebuilt the record.
func (s *Store) setAside(ctx context.Context, table checkedTable, id string) (problem *UnreadableError, err error) {
	err = s.backend.update(ctx, []edit{{key{table.kind, id}, func(old content) (revision, error) {
		problem = nil
		if old.exists() {
			problem = table.check(id, old)
		}
		if problem == nil || errors.Is(problem, errNewerSchema) {
			return revision{}, nil
		}
		return revision{setAside: func(name string) { problem.MovedTo = name }}, nil
	}}})
	return problem, err
}

// checkedTable is a table of any type of record, as far as checking goes.
type checkedTable struct {
	kind  kind
	check func(id string, stored content) *UnreadableError
}

func (t Table[T]) checked() checkedTable {
	return checkedTable{t.kind, func(id string, stored content) *UnreadableError {
		_, problem := t.read(id, stored)
		return problem
	}}
}

func (s *Store) tables() []checkedTable {
	return []checkedTable{
		s.projects().checked(), s.Features().checked(), s.Findings().checked(), s.Runs().checked(), s.Patches().checked(),
	}
}

type damagedRecord struct {
	id      string
	problem *UnreadableError
}

func (s *Store) damagedIn(ctx context.Context, table checkedTable) (damaged []damagedRecord, err error) {
	ids := []string{projectKey.id}
	if table.kind != kindProject {
		if ids, err = s.backend.ids(ctx, table.kind); err != nil {
			return nil, err
		}
	}
	problems := make([]*UnreadableError, len(ids))
	err = s.backend.each(ctx, table.kind, ids, func(i int, stored content) { problems[i] = table.check(ids[i], stored) })
	for i, problem := range problems {
		if problem != nil {
			damaged = append(damaged, damagedRecord{ids[i], problem})
		}
	}
	return damaged, err
}
