package repo

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

var errNotRegular = errors.New("not a regular file")

// openRegular opens a regular file below root without following any link. An os.Root
// would follow one that stays inside, such as a link from a source file to .git/config.
func openRegular(root *os.File, path string) (file descriptor, size int64, err error) {
	fd, err := openBelow(int(root.Fd()), path)
	if err != nil {
		return -1, 0, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	var stat unix.Stat_t
	if err = unix.Fstat(fd, &stat); err == nil && stat.Mode&unix.S_IFMT != unix.S_IFREG {
		err = errNotRegular
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, 0, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return descriptor(fd), stat.Size, nil
}

// descriptor is an open regular file. An os.File would try to poll it, which costs as much as reading a small one.
type descriptor int

func (d descriptor) Read(buffer []byte) (int, error) {
	n, err := unix.Read(int(d), buffer)
	switch {
	case errors.Is(err, unix.EINTR):
		return 0, nil
	case err != nil:
		return 0, err
	case n == 0 && len(buffer) > 0:
		return 0, io.EOF
	}
	return n, nil
}

func (d descriptor) Close() error { return unix.Close(int(d)) }

func openBelow(dir int, path string) (int, error) {
	name, rest, deeper := strings.Cut(path, "/")
	if name == ".." {
		return -1, fs.ErrInvalid
	}
	// O_NONBLOCK keeps the opening of a pipe from waiting for a writer.
	flags := unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY
	if deeper {
		flags |= unix.O_DIRECTORY
	}
	fd, err := unix.Openat(dir, name, flags, 0)
	for errors.Is(err, unix.EINTR) {
		fd, err = unix.Openat(dir, name, flags, 0)
	}
	if err != nil || !deeper {
		return fd, err
	}
	defer func() { _ = unix.Close(fd) }()
	return openBelow(fd, rest)
}

func readRegular(root *os.File, path string, limit int) ([]byte, error) {
	file, size, err := openRegular(root, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return readSized(file, size, limit)
}

// readSized reads size bytes, or only the first few if that is beyond the limit.
func readSized(r io.Reader, size int64, limit int) ([]byte, error) {
	tooLarge := size > int64(limit)
	wanted := size
	if tooLarge {
		wanted = min(size, startBytes)
	}
	content := make([]byte, wanted)
	if _, err := io.ReadFull(r, content); err != nil {
		return nil, fmt.Errorf("read: %w", err)
	}
	if tooLarge {
		return nil, &TooLargeError{Size: size, Limit: limit, Start: content}
	}
	return content, nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ENAMETOOLONG)
}
