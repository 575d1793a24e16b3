package patch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// journal has an entry, named by checkout, step and patch, for each step under way.
const journal state.ShelfName = "journal"

// allWritten fills the entry of an apply after its last file. A file that someone has
// edited since no longer shows whether it was written.
const allWritten = "written"

type step string

const (
	applying step = "apply"
	undoing  step = "undo"
)

// Outcome is how a step ended.
type Outcome string

// The outcomes.
const (
	Applied    Outcome = "applied"
	RolledBack Outcome = "rolled back"
	Undone     Outcome = "undone"
)

// Fence fails once the lease that [Ledger.LeaseName] names is lost.
type Fence interface {
	Check(ctx context.Context) error
}

// Ledger applies and undoes the patches of one checkout.
//
// A step is written to the journal before any file, and struck out after all else. So
// whoever holds the lease next can finish it, by comparing the files with the manifest.
// No step ever overwrites a file that is neither as before nor as after.
type Ledger struct {
	Store *state.Store
	Key   Key
	// Checkout is the same for each process that works on this Folder.
	Checkout string
	Folder   *Folder
	// Tracked are the ids of manifests that came with the checkout, which the store does not read.
	Tracked []string
	// Settle brings the records in line with an outcome. It may be called again after a kill.
	Settle func(ctx context.Context, id string, outcome Outcome) error
}

// LeaseName names the lease that Apply, Undo and Recover need.
func (l *Ledger) LeaseName() string { return "patch-" + l.checkoutID() }

func (l *Ledger) checkoutID() string { return text.DigestOf(l.Checkout)[:12] }

func (l *Ledger) entry(s step, id string) string { return l.checkoutID() + "." + string(s) + "." + id }

func (l *Ledger) begin(ctx context.Context, s step, id string) error {
	if err := l.Store.Shelf(journal).Put(ctx, l.entry(s, id), nil); err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	return nil
}

func (l *Ledger) end(ctx context.Context, s step, id string) error {
	return l.Store.Shelf(journal).Delete(ctx, l.entry(s, id))
}

// Apply writes all of a patch or none. Once it has begun, only a lost lease stops it.
func (l *Ledger) Apply(ctx context.Context, fence Fence, m *Manifest) error {
	standing, err := l.Folder.Compare(m.Changes)
	if err != nil {
		return err
	}
	if len(standing.Pending) < len(m.Changes) {
		return editedDuringFix(append(standing.Foreign, standing.Done.Paths()...))
	}
	others, err := l.List(ctx)
	if err != nil {
		return err
	}
	for _, other := range others {
		if other.Valid {
			m.Sequence = max(m.Sequence, other.Sequence+1)
		}
	}
	m.NewFolders = l.Folder.missingFolders(m.Changes)
	ctx = context.WithoutCancel(ctx)
	if err := l.begin(ctx, applying, m.ID); err != nil {
		return err
	}
	if err = l.put(ctx, Manifests, m); err == nil {
		err = l.Folder.Write(m.Changes, func() error { return fence.Check(ctx) })
	}
	if err == nil {
		err = l.Store.Shelf(journal).Put(ctx, l.entry(applying, m.ID), []byte(allWritten))
	}
	if err != nil {
		return errors.Join(err, l.rollBack(ctx, fence, m))
	}
	return l.finishApply(ctx, m.ID)
}

func (l *Ledger) finishApply(ctx context.Context, id string) error {
	if err := l.Settle(ctx, id, Applied); err != nil {
		return err
	}
	return l.end(ctx, applying, id)
}

func (l *Ledger) rollBack(ctx context.Context, fence Fence, m *Manifest) error {
	standing, err := l.Folder.Compare(m.Changes)
	if err == nil {
		err = l.revert(ctx, fence, m, standing.Done)
	}
	if err == nil {
		err = l.Settle(ctx, m.ID, RolledBack)
	}
	if err == nil {
		err = l.Store.Shelf(Manifests).Delete(ctx, m.ID+".json")
	}
	if err != nil {
		return fmt.Errorf("the patch is not rolled back yet, which the next command does: %w", err)
	}
	return l.end(ctx, applying, m.ID)
}

// revert takes back the changes that are done. It ends with the lease still held.
func (l *Ledger) revert(ctx context.Context, fence Fence, m *Manifest, done Changes) error {
	check := func() error { return fence.Check(ctx) }
	if err := l.Folder.Write(done.reversed(), check); err != nil {
		return err
	}
	if err := check(); err != nil {
		return err
	}
	l.Folder.sweep(m.Changes, m.NewFolders)
	return nil
}

// Interrupted is a step in the journal.
type Interrupted struct {
	ID   string
	step step
}

// IsUndo tells an undo from an apply.
func (i Interrupted) IsUndo() bool { return i.step == undoing }

// Interrupted lists the steps in this checkout that are under way or were cut short. It needs no key and no folder.
func (l *Ledger) Interrupted(ctx context.Context) ([]Interrupted, error) {
	entries, err := l.Store.Shelf(journal).List(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the journal: %w", err)
	}
	var steps []Interrupted
	for _, entry := range entries {
		for _, s := range []step{applying, undoing} {
			if id, found := strings.CutPrefix(entry.Name, l.entry(s, "")); found && CheckID(id) == nil {
				steps = append(steps, Interrupted{ID: id, step: s})
			}
		}
	}
	return steps, nil
}

// Recover finishes a step that was cut short. An apply stands if every file was written,
// and is rolled back otherwise. An undo is completed, or dropped if a file was edited since.
// edited names the files that were left as someone else has made them.
func (l *Ledger) Recover(ctx context.Context, fence Fence, cut Interrupted) (outcome Outcome, edited []string, err error) {
	ctx = context.WithoutCancel(ctx)
	stored, err := l.Get(ctx, Manifests, cut.ID)
	switch {
	case errors.Is(err, state.ErrNotFound) && cut.IsUndo():
		return Undone, nil, l.end(ctx, undoing, cut.ID)
	case errors.Is(err, state.ErrNotFound):
		return RolledBack, nil, l.rollBack(ctx, fence, &Manifest{ID: cut.ID})
	case err != nil:
		return "", nil, err
	case !stored.Valid:
		return "", nil, l.unverified(cut.ID)
	}
	m := &stored.Manifest
	progress, err := l.Store.Shelf(journal).Get(ctx, l.entry(cut.step, cut.ID))
	if err != nil {
		return "", nil, fmt.Errorf("read the journal: %w", err)
	}
	standing, err := l.Folder.Compare(m.Changes)
	switch {
	case err != nil:
		return "", nil, err
	case !cut.IsUndo() && len(standing.Pending) == 0 && (len(standing.Foreign) == 0 || string(progress) == allWritten):
		return Applied, standing.Foreign, l.finishApply(ctx, m.ID)
	case !cut.IsUndo():
		return RolledBack, standing.Foreign, l.rollBack(ctx, fence, m)
	case len(standing.Foreign) > 0:
		l.Folder.sweep(m.Changes, nil)
		return "", nil, errors.Join(editedSince(m.ID, standing.Foreign), l.end(ctx, undoing, m.ID))
	default:
		return Undone, nil, l.finishUndo(ctx, fence, m, standing.Done)
	}
}
