// Package durable writes a file outside the store so that a crash leaves all of it or none,
// and so that a power cut does not undo a write that has returned.
package durable

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// File is a file to write.
type File struct {
	Content []byte
	// Mode is set as it is, whatever the umask.
	Mode fs.FileMode
	// TempName is the file's name, in the same folder, until it is complete. A fixed name lets
	// others find what a killed writer left, but allows only one writer. The default is random.
	TempName string
	// KeepExisting leaves a file that is already there, so that the first of several writers wins.
	KeepExisting bool
	// Prepare, if set, gets the path of the temporary file before anything is written to it.
	Prepare func(temp string)
}

// Write writes a file into a folder that exists.
func Write(path string, file File) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer root.Close()
	return WriteIn(root, filepath.Base(path), file)
}

// WriteIn is Write for a path below root.
func WriteIn(root *os.Root, path string, file File) error {
	if file.TempName == "" {
		file.TempName = ".clawrun-" + rand.Text()
	}
	dir := filepath.Dir(path)
	temp := filepath.Join(dir, file.TempName)
	_ = root.Remove(temp) // If a leftover stays, creating the file fails.
	out, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if file.Prepare != nil {
		file.Prepare(temp)
	}
	_, err = out.Write(file.Content)
	if err = errors.Join(err, out.Chmod(file.Mode), out.Sync(), out.Close()); err == nil {
		err = putInPlace(root, temp, path, file.KeepExisting)
	}
	if err != nil {
		return errors.Join(err, root.Remove(temp))
	}
	return SyncDir(root, dir)
}

func putInPlace(root *os.Root, temp, path string, keepExisting bool) error {
	if !keepExisting {
		return root.Rename(temp, path)
	}
	if err := root.Link(temp, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return root.Remove(temp)
}

// SyncDir makes the creation or removal of an entry in dir survive a power cut.
func SyncDir(root *os.Root, dir string) error {
	handle, err := root.Open(dir)
	if err != nil {
		return err
	}
	// Some shared folders of virtual machines cannot sync a directory.
	if err = handle.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, handle.Close())
}
