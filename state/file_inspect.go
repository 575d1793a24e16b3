package state

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func (b *fileBackend) inspect(ctx context.Context) (Health, error) {
	health := Health{OwnerUID: -1}
	d, err := b.readable(ctx, ".")
	if err != nil {
		return health, err
	}
	nearest := b.location.dir
	info, err := os.Stat(nearest)
	for errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		info, err = os.Stat(nearest)
	}
	if err != nil {
		return health, b.failed("inspect", ".", err)
	}
	health.NetworkFileSystem = networkFileSystem(nearest)
	if d == nil {
		health.Writable = b.failed("create", ".", unix.Access(nearest, unix.W_OK|unix.X_OK))
		return health, nil
	}
	health.OwnerUID = inodeOf(info).uid
	written := []string{
		".", guardFolder, kindFeatureLease.folder, kindNamedLease.folder, kindFeature.folder,
		kindFinding.folder, kindRun.folder, kindPatch.folder, string(Answers), string(Reports),
	}
	for _, folder := range written {
		if ok, _ := d.hasFolder(folder); ok && health.Writable == nil && health.Locking == nil {
			writeErr, lockErr := d.tryOut(folder)
			health.Writable, health.Locking = b.failed("write", folder, writeErr), b.failed("lock in", folder, lockErr)
		}
	}
	return health, nil
}

// checkWritable makes the folder and that of the guards if they are missing, and tries both.
func (b *fileBackend) checkWritable(ctx context.Context, folder string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	d, err := b.location.forWriting()
	if err != nil {
		return err
	}
	for _, folder := range []string{folder, guardFolder} {
		if err = d.makeFolder(folder); err == nil {
			err = errors.Join(d.tryOut(folder))
		}
		if err != nil {
			return b.failed("write", folder, err)
		}
	}
	return nil
}

// tryOut writes a file in a folder, and checks that a lock on it keeps a second one out.
func (d *disk) tryOut(folder string) (writeErr, lockErr error) {
	t, err := d.createTemp(folder)
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Op == "lock" {
		return nil, err
	}
	if err != nil {
		return err, nil
	}
	defer unlockAndClose(t)
	defer func() { _ = d.fs.Remove(t.name) }()
	if _, err := t.Write([]byte("\n")); err != nil {
		return err, nil
	}
	second, err := d.fs.open(t.name, os.O_RDONLY, 0)
	if err != nil {
		return err, nil
	}
	defer func() { _ = second.Close() }()
	locked, err := lockedByOthers(second)
	if err == nil && !locked {
		err = errors.New("the file system grants the same lock twice")
	}
	return nil, err
}
