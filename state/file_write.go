package state

import (
	"errors"
	"os"
	"path"
	"syscall"
)

const tempPrefix = ".tmp-"

// write is the one way in which a record reaches the disk: a temporary file beside it,
// a sync, and a rename. A reader or a crash sees the old content or the new, whole.
// The new content is sure to survive a power cut only after sync of its folder, which
// callers do once for many files.
func (d *disk) write(name string, data []byte) error {
	t, err := d.createTemp(path.Dir(name))
	if err != nil {
		return err
	}
	defer unlockAndClose(t)
	if _, err = t.Write(data); err == nil {
		err = t.Sync()
	}
	if err == nil {
		err = d.fs.Rename(t.name, name)
	}
	if err != nil {
		_ = d.fs.Remove(t.name)
	}
	return err
}

// sync makes a folder's entries durable, and the first time the folder's own.
func (d *disk) sync(folder string) error {
	folder = path.Clean(folder)
	if err := syncFolder(d.fs, folder); err != nil || folder == "." {
		return err
	}
	if _, done := d.durableFolders.Load(folder); done {
		return nil
	}
	if err := syncFolder(d.fs, "."); err != nil {
		return err
	}
	d.durableFolders.Store(folder, true)
	return nil
}

func syncFolder(files fileSystem, folder string) error {
	f, err := files.open(folder, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	// Some file systems cannot sync a folder, and have nothing better to offer.
	if err := f.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// temp is a new file that its creator has locked, which keeps sweep away from it.
type temp struct {
	file
	name  string
	inode inode
}

func (d *disk) createTemp(folder string) (*temp, error) {
	const attempts = 5
	for range attempts {
		name := path.Join(folder, tempPrefix+randomHex(8))
		f, err := d.fs.open(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, d.access.fileMode())
		if err != nil {
			_ = d.fs.Remove(name) // A file server can fail after creating it.
			return nil, err
		}
		t, err := adoptTemp(f, name)
		if t != nil {
			d.access.grant(f, d.access.fileMode())
			return t, nil
		}
		unlockAndClose(f)
		_ = d.fs.Remove(name)
		if err != nil {
			return nil, err
		}
	}
	return nil, errors.New("another process keeps removing temporary files in " + folder)
}

// adoptTemp returns nil if a sweep came between the file's creation and its lock.
func adoptTemp(f file, name string) (*temp, error) {
	if locked, err := f.tryLock(syscall.LOCK_EX); !locked {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil || !inodeOf(info).linked {
		return nil, err
	}
	return &temp{file: f, name: name, inode: inodeOf(info)}, nil
}
