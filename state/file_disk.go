package state

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"
	"time"
)

const asideFolder = "aside"

// disk is an open state directory.
type disk struct {
	fs fileSystem
	// confined is true inside a checkout, where no symbolic link is followed.
	confined bool
	access   access
	warnings *warnings
	// durableFolders holds the folders whose own entry this process has synced.
	durableFolders sync.Map
}

func (d *disk) stat(name string) (fs.FileInfo, error) {
	if d.confined {
		return d.fs.Lstat(name)
	}
	return d.fs.Stat(name)
}

// hasFolder reports whether a folder can be read. Anything else in its place counts as empty.
func (d *disk) hasFolder(folder string) (bool, error) {
	if d == nil {
		return false, nil
	}
	info, err := d.stat(path.Clean(folder))
	if isAbsent(err) {
		return false, nil
	}
	if err == nil && !info.IsDir() {
		d.warnings.add(fmt.Errorf("%s in the state directory is %s, and is ignored", folder, describeMode(info.Mode())))
		return false, nil
	}
	return err == nil, err
}

// makeFolder creates a folder, after setting aside anything else of its name.
func (d *disk) makeFolder(folder string) error {
	folder = path.Clean(folder)
	info, err := d.stat(folder)
	if err == nil && info.IsDir() {
		return nil
	}
	if err == nil {
		err = d.evict(folder, fs.FileMode.IsDir)
	}
	if err != nil && !isAbsent(err) {
		return err
	}
	if err := d.fs.Mkdir(folder, d.access.folderMode.Perm()); err != nil {
		if errors.Is(err, fs.ErrExist) {
			return nil
		}
		return err
	}
	made, err := d.fs.open(folder, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	d.access.grant(made, d.access.folderMode)
	return made.Close()
}

// evict renames something that has the place of a folder or a guard. Those have no guard
// themselves, so a lock on the directory keeps two processes from both doing it, the
// second to what the first has just created.
func (d *disk) evict(name string, belongs func(fs.FileMode) bool) error {
	top, err := d.fs.open(".", os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer unlockAndClose(top)
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if locked, err := top.tryLock(syscall.LOCK_EX); locked || err != nil {
			break
		}
	}
	info, err := d.fs.Lstat(name)
	if err != nil || belongs(info.Mode()) {
		return err
	}
	// It stays beside its old name, because it may be the folder aside that is in the way.
	movedTo := name + ".aside-" + randomHex(4)
	if err := d.fs.Rename(name, movedTo); err != nil {
		return err
	}
	d.warnings.add(&UnreadableError{Name: name, MovedTo: movedTo, Err: errors.New("it is " + describeMode(info.Mode()))})
	return nil
}

// names lists a folder, in no order.
func (d *disk) names(folder string) ([]string, error) {
	if ok, err := d.hasFolder(folder); !ok {
		return nil, err
	}
	f, err := d.fs.open(path.Clean(folder), os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return f.Readdirnames(-1)
}

// read returns a file's content. The caller has checked its folder.
func (d *disk) read(k key) (content, error) {
	name := k.name()
	if d.confined {
		// os.Root would follow a link that stays inside the directory.
		if info, err := d.fs.Lstat(name); err == nil && !info.Mode().IsRegular() {
			return irregular(info), nil
		}
	}
	f, err := d.fs.open(name, os.O_RDONLY, 0)
	if isAbsent(err) {
		return content{}, nil
	}
	if errors.Is(err, syscall.ELOOP) || errors.Is(err, syscall.ENXIO) {
		return content{flaw: errors.New("it is not a file")}, nil
	}
	if err != nil {
		return content{}, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return content{}, err
	}
	return readOpen(f, info, k.kind.maxBytes)
}

func readOpen(f file, info fs.FileInfo, limit int) (content, error) {
	if !info.Mode().IsRegular() {
		return irregular(info), nil
	}
	if info.Size() > int64(limit) {
		return content{flaw: fmt.Errorf("it has %d bytes, over the limit of %d", info.Size(), limit)}, nil
	}
	// A file is replaced whole, so one read that gives the size it had is the end.
	first := make([]byte, info.Size()+1)
	count, err := f.Read(first)
	if err != nil && !errors.Is(err, io.EOF) {
		return content{}, err
	}
	data := bytes.NewBuffer(first[:count])
	if int64(count) != info.Size() {
		if _, err := data.ReadFrom(io.LimitReader(f, int64(limit-count))); err != nil {
			return content{}, err
		}
	}
	return content{data: data.Bytes()}, nil
}

func irregular(info fs.FileInfo) content {
	return content{flaw: fmt.Errorf("it is %s, not a file", describeMode(info.Mode()))}
}

// setAside keeps a file under a new name in the folder aside. With data it writes a
// copy, so that the old name is never empty; without, it moves the file.
func (d *disk) setAside(name string, data []byte) (string, error) {
	if err := d.makeFolder(asideFolder); err != nil {
		return "", err
	}
	to := path.Join(asideFolder, strings.ReplaceAll(name, "/", "-")+"."+NewRunID())
	var err error
	if data != nil {
		err = d.write(to, data)
	} else {
		err = d.fs.Rename(name, to)
	}
	if err != nil {
		return "", err
	}
	return to, d.sync(asideFolder)
}

func (d *disk) remove(name string) error {
	if err := d.fs.Remove(name); !isAbsent(err) {
		return err
	}
	return nil
}
