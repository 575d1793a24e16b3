package state

import (
	"errors"
	"os"
	"path"
	"syscall"
)

const tempPrefix = ".tmp-"

// A record reaches the disk in one way: a temporary file beside it, a sync, and then its
// name. A reader or a crash sees the old content or the new, whole. The new content is sure
// to survive a power cut only after sync of its folder, which callers do once for many files.

// write stores a file, replacing any other of that name.
func (d *disk) write(name string, data []byte) error { return d.writeAs(name, data, true) }

// writeAs is write, but without replace it fails with fs.ErrExist if the name is taken.
func (d *disk) writeAs(name string, data []byte, replace bool) error {
	t, err := d.stage(name, data)
	if err != nil {
		return err
	}
	defer d.discard(t)
	if err := t.Sync(); err != nil {
		return err
	}
	return d.place(t, name, replace)
}

// stage writes the temporary file for name. The caller must discard it.
func (d *disk) stage(name string, data []byte) (*temp, error) {
	t, err := d.createTemp(path.Dir(name))
	if err != nil {
		return nil, err
	}
	if _, err := t.Write(data); err != nil {
		d.discard(t)
		return nil, err
	}
	return t, nil
}

// place gives t its name. Without replace it fails with fs.ErrExist if the name is taken,
// except where there are no hard links, so the caller must hold the name's guard.
func (d *disk) place(t *temp, name string, replace bool) error {
	if !replace {
		if err := d.fs.Link(t.name, name); !cannotLink(err) {
			return err
		}
	}
	err := d.fs.Rename(t.name, name)
	if err == nil {
		t.name = ""
	}
	return err
}

// cannotLink reports whether err says that the file system has no hard links.
func cannotLink(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EPERM) ||
		errors.Is(err, syscall.EMLINK) || errors.Is(err, syscall.EXDEV)
}

// discard closes t and removes its temporary name.
func (d *disk) discard(t *temp) {
	d.dropName(t)
	unlockAndClose(t)
}

func (d *disk) dropName(t *temp) {
	// The write may have succeeded, and then only gc would look here, so a passing fault gets a second try.
	if t.name != "" && d.remove(t.name) != nil {
		_ = d.remove(t.name)
	}
	t.name = ""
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
	// name is empty once the file has left it.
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
