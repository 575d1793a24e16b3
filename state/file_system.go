package state

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// fileSystem is every operation that the file back end performs inside its directory.
// Tests wrap it to inject faults. Names are relative to the directory.
type fileSystem interface {
	open(name string, flag int, perm fs.FileMode) (file, error)
	Lstat(name string) (fs.FileInfo, error)
	Stat(name string) (fs.FileInfo, error)
	Mkdir(name string, perm fs.FileMode) error
	Rename(from, to string) error
	Link(from, to string) error
	Remove(name string) error
	Close() error
}

// file is an open file or folder.
type file interface {
	io.ReadWriteCloser
	Stat() (fs.FileInfo, error)
	Readdirnames(n int) ([]string, error)
	Sync() error
	Truncate(size int64) error
	Chmod(mode fs.FileMode) error
	Chown(uid, gid int) error
	// tryLock takes a kernel lock, syscall.LOCK_EX or LOCK_SH, unless it would have to wait.
	tryLock(mode int) (locked bool, err error)
	unlock() error
	// touch sets the modification time by the file system's own clock.
	touch() error
	// backdate sets the modification time to long ago.
	backdate() error
	// control runs call on the descriptor.
	control(op string, call func(fd int) error) error
}

// confinedFS cannot be led out of its directory.
type confinedFS struct{ *os.Root }

func (c confinedFS) open(name string, flag int, perm fs.FileMode) (file, error) {
	return asFile(c.OpenFile(name, flag|syscall.O_NONBLOCK, perm))
}

// plainFS is a directory that only the operator can write, whose symbolic links are meant.
type plainFS string

func (p plainFS) at(name string) string { return filepath.Join(string(p), name) }

func (p plainFS) open(name string, flag int, perm fs.FileMode) (file, error) {
	// O_NONBLOCK keeps a FIFO from blocking the open, and means nothing to a regular file.
	return asFile(os.OpenFile(p.at(name), flag|syscall.O_NONBLOCK, perm))
}

func (p plainFS) Lstat(name string) (fs.FileInfo, error)    { return os.Lstat(p.at(name)) }
func (p plainFS) Stat(name string) (fs.FileInfo, error)     { return os.Stat(p.at(name)) }
func (p plainFS) Mkdir(name string, perm fs.FileMode) error { return os.Mkdir(p.at(name), perm) }
func (p plainFS) Rename(from, to string) error              { return os.Rename(p.at(from), p.at(to)) }
func (p plainFS) Link(from, to string) error                { return os.Link(p.at(from), p.at(to)) }
func (p plainFS) Remove(name string) error                  { return os.Remove(p.at(name)) }
func (plainFS) Close() error                                { return nil }

type osFile struct{ *os.File }

func asFile(f *os.File, err error) (file, error) {
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (f osFile) tryLock(mode int) (bool, error) {
	err := f.control("lock", func(fd int) error { return syscall.Flock(fd, mode|syscall.LOCK_NB) })
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

func (f osFile) unlock() error {
	return f.control("unlock", func(fd int) error { return syscall.Flock(fd, syscall.LOCK_UN) })
}

func (f osFile) touch() error { return f.control("touch", touchDescriptor) }

func (f osFile) backdate() error {
	return f.control("backdate", func(fd int) error { return syscall.Futimes(fd, make([]syscall.Timeval, 2)) })
}

// control runs call on the descriptor, which a concurrent Close cannot take away meanwhile.
func (f osFile) control(op string, call func(fd int) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var callErr error
	err = conn.Control(func(fd uintptr) {
		for callErr = call(int(fd)); errors.Is(callErr, syscall.EINTR); {
			callErr = call(int(fd))
		}
	})
	if err = errors.Join(err, callErr); err != nil {
		return &fs.PathError{Op: op, Path: f.Name(), Err: err}
	}
	return nil
}

// unlockAndClose unlocks first, because a child between fork and exec shares the
// descriptor and would keep the lock alive past the close.
func unlockAndClose(f file) {
	_ = f.unlock()
	_ = f.Close()
}

// lockedByOthers asks the kernel whether anyone has f locked. The shared lock that it
// takes for a moment does not disturb others who ask.
func lockedByOthers(f file) (bool, error) {
	free, err := f.tryLock(syscall.LOCK_SH)
	if free {
		return false, f.unlock()
	}
	return err == nil, err
}

// inode is what the kernel says of a file beyond fs.FileInfo.
type inode struct {
	device, number uint64
	uid, gid       int
	linked         bool
}

func inodeOf(info fs.FileInfo) inode {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return inode{uid: -1, gid: -1, linked: true}
	}
	return inode{
		device: uint64(stat.Dev), //nolint:unconvert // It is narrower on macOS.
		number: stat.Ino, uid: int(stat.Uid), gid: int(stat.Gid), linked: stat.Nlink > 0,
	}
}

// isAbsent also covers a path that runs through something other than a folder.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
