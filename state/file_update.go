package state

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"
)

const (
	// parallelWrites lets the file system commit many files' syncs in one flush.
	parallelWrites = 32
	// createBatch bounds the files that are open while new records are written.
	createBatch = 128
)

func (b *fileBackend) update(ctx context.Context, edits []edit) error {
	if len(edits) == 0 {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	d, err := b.location.forWriting()
	if err != nil {
		return err
	}
	var folders []string
	for _, e := range edits {
		if folder := e.key.kind.folder; !slices.Contains(folders, folder) {
			if err := d.makeFolder(folder); err != nil {
				return b.failed("write", e.key.name(), err)
			}
			folders = append(folders, folder)
		}
	}
	for batch := range slices.Chunk(edits, createBatch) {
		rest, err := b.createAbsent(ctx, d, batch)
		if err == nil {
			err = inParallel(ctx, len(rest), parallelWrites, func(i int) error {
				return b.guarded(ctx, rest[i].key, func(d *disk) error { return b.apply(d, rest[i]) })
			})
		}
		if err != nil {
			return err
		}
	}
	// An edit that changed nothing is synced too. It may be the replay of one that
	// was killed between its rename and its sync.
	for _, folder := range folders {
		if err := d.sync(folder); err != nil {
			return b.failed("sync", folder, err)
		}
	}
	return nil
}

// createAbsent performs the edits whose keys are empty, and returns the rest. It needs no
// guards, because no writer replaces a file that it did not read: a link fails if another
// came first. All the files are written before any is synced, which halves the kernel's work.
func (b *fileBackend) createAbsent(ctx context.Context, d *disk, edits []edit) (rest []edit, err error) {
	staged := make([]*temp, len(edits))
	defer func() {
		for _, t := range staged {
			if t != nil {
				d.discard(t)
			}
		}
	}()
	err = inParallel(ctx, len(edits), runtime.GOMAXPROCS(0), func(i int) error {
		name := edits[i].key.name()
		if _, err := d.fs.Lstat(name); !isAbsent(err) {
			return b.failed("write", name, err)
		}
		next, err := edits[i].apply(content{})
		if err != nil || next.data == nil {
			return err
		}
		staged[i], err = d.stage(name, next.data)
		return b.failed("write", name, err)
	})
	if err != nil {
		return nil, err
	}
	err = inParallel(ctx, len(edits), parallelWrites, func(i int) error {
		if staged[i] == nil {
			return nil
		}
		return b.failed("write", edits[i].key.name(), staged[i].Sync())
	})
	if err != nil {
		return nil, err
	}
	for i, e := range edits {
		err := fs.ErrExist
		if staged[i] != nil {
			err = d.fs.Link(staged[i].name, e.key.name())
		}
		if errors.Is(err, fs.ErrExist) || cannotLink(err) {
			rest = append(rest, e)
		} else if err != nil {
			return nil, b.failed("write", e.key.name(), err)
		}
	}
	return rest, nil
}

// apply performs an edit whose guard is held, short of syncing the folder.
func (b *fileBackend) apply(d *disk, e edit) error {
	write, err := b.prepare(d, e, false)
	if err != nil {
		return err
	}
	return write()
}

// prepare is the part of apply that changes nothing. It returns the rest. taken says that
// the name is known to be in use, even if it reads as empty, as a dangling link does.
func (b *fileBackend) prepare(d *disk, e edit, taken bool) (write func() error, err error) {
	name := e.key.name()
	if err := d.makeFolder(e.key.kind.folder); err != nil {
		return nil, b.failed("write", name, err)
	}
	old, err := d.read(e.key)
	if err != nil {
		return nil, b.failed("read", name, err)
	}
	next, err := e.apply(old)
	if err != nil {
		return nil, err
	}
	return func() error {
		if next.setAside != nil {
			if next.data == nil {
				old.data = nil
			}
			movedTo, err := d.setAside(name, old.data)
			if err != nil {
				return b.failed("set aside", name, err)
			}
			next.setAside(movedTo)
		}
		if next.data == nil {
			return nil
		}
		err := d.writeAs(name, next.data, taken || old.data != nil)
		if taken || !errors.Is(err, fs.ErrExist) {
			return b.failed("write", name, err)
		}
		// createAbsent came between. Now that the file exists, the guard holds everyone off.
		write, err := b.prepare(d, e, true)
		if err != nil {
			return err
		}
		return write()
	}, nil
}
