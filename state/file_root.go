package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// location is where a state directory is or will be. It opens the directory on first use.
type location struct {
	dir string
	// checkout is the untrusted directory that dir is inside, or "". steps lead from it to dir.
	checkout string
	steps    []string
	warnings *warnings
	// wrap is the seam through which tests inject faults.
	wrap func(fileSystem) fileSystem

	mu       sync.Mutex
	opened   *disk
	prepared bool
	closed   bool
}

func locate(dir, within string, w *warnings) (*location, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("open state: %w", err)
	}
	l := &location{dir: dir, warnings: w}
	if checkout, err := os.Stat(within); err == nil {
		// Comparing files, not names, finds the checkout however the two paths spell it.
		var steps []string
		for at := dir; ; at = filepath.Dir(at) {
			if info, err := os.Stat(at); err == nil && os.SameFile(info, checkout) {
				l.checkout, l.steps = at, slices.Clone(steps)
			}
			if at == filepath.Dir(at) {
				break
			}
			steps = slices.Insert(steps, 0, filepath.Base(at))
		}
	}
	_, err = l.forReading()
	return l, err
}

// forReading returns nil if the directory does not exist.
func (l *location) forReading() (*disk, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d, err := l.open(false)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return d, err
}

// forWriting creates the directory if need be.
func (l *location) forWriting() (*disk, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d, err := l.open(true)
	if err != nil || l.prepared {
		return d, err
	}
	if len(l.steps) > 0 {
		if err := d.hideFromGit(); err != nil {
			return nil, fmt.Errorf("state directory %s: %w", l.dir, err)
		}
	}
	l.prepared = true
	return d, nil
}

func (l *location) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	wasOpen := l.opened != nil && !l.closed
	l.closed = true
	if !wasOpen {
		return nil
	}
	return l.opened.fs.Close()
}

func (l *location) open(create bool) (*disk, error) {
	if l.closed {
		return nil, fmt.Errorf("state directory %s: %w", l.dir, fs.ErrClosed)
	}
	if l.opened != nil {
		return l.opened, nil
	}
	open := l.openPlain
	if l.checkout != "" {
		open = l.openConfined
	}
	files, err := open(create)
	if err != nil {
		return nil, fmt.Errorf("state directory %s: %w", l.dir, err)
	}
	info, err := files.Stat(".")
	if err == nil && !info.IsDir() {
		err = errors.New("it is not a directory; move it away or choose another")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("state directory %s: %w", l.dir, err), files.Close())
	}
	if l.wrap != nil {
		files = l.wrap(files)
	}
	l.opened = &disk{fs: files, confined: l.checkout != "", access: accessOf(info), warnings: l.warnings}
	return l.opened, nil
}

func (l *location) openPlain(create bool) (fileSystem, error) {
	if create {
		if err := makePrivateDir(l.dir); err != nil {
			return nil, err
		}
	}
	return plainFS(l.dir), nil
}

func makePrivateDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := makePrivateDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(plainFS(parent), ".")
}

// openConfined refuses every symbolic link, even one that stays in the checkout:
// it would give files that git tracks a name under which they seem untracked.
func (l *location) openConfined(create bool) (fileSystem, error) {
	root, err := os.OpenRoot(l.checkout)
	for _, step := range l.steps {
		if err != nil {
			break
		}
		parent := root
		root, err = descend(parent, step, create)
		_ = parent.Close()
	}
	return confinedFS{root}, err
}

func descend(parent *os.Root, name string, create bool) (*os.Root, error) {
	info, err := parent.Lstat(name)
	switch {
	case create && errors.Is(err, fs.ErrNotExist):
		if err := parent.Mkdir(name, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if err := syncFolder(confinedFS{parent}, "."); err != nil {
			return nil, err
		}
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s in the checkout is %s, not a directory; remove it or keep the state elsewhere",
			name, describeMode(info.Mode()))
	}
	return parent.OpenRoot(name)
}

// hideFromGit makes a new state directory ignore itself. One that is in use is left as its owner keeps it.
func (d *disk) hideFromGit() error {
	names, err := d.names(".")
	if err != nil || slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, tempPrefix) }) {
		return err
	}
	return d.write(".gitignore", []byte("*\n"))
}

func describeMode(mode fs.FileMode) string {
	switch {
	case mode.IsDir():
		return "a directory"
	case mode.IsRegular():
		return "a file"
	case mode&fs.ModeSymlink != 0:
		return "a symbolic link"
	default:
		return "a special file"
	}
}

// access is the mode and owner that new files take from the state directory.
type access struct {
	folderMode fs.FileMode
	// uid and gid are -1 where a new file needs no change.
	uid, gid int
}

func accessOf(dir fs.FileInfo) access {
	owner := inodeOf(dir)
	a := access{folderMode: dir.Mode()&(fs.ModePerm|fs.ModeSetgid) | 0o700, uid: -1, gid: -1}
	if owner.gid != os.Getegid() {
		a.gid = owner.gid
	}
	// One command run as root must not leave files that shut the directory's owner out.
	if os.Geteuid() == 0 && owner.uid != 0 {
		a.uid = owner.uid
	}
	return a
}

func (a access) fileMode() fs.FileMode { return a.folderMode & 0o666 }

// grant overrides the umask. It does what it may: many volumes have no owners or modes to set.
func (a access) grant(f file, mode fs.FileMode) {
	if a.uid >= 0 || a.gid >= 0 {
		_ = f.Chown(a.uid, a.gid)
	}
	if mode&0o077 != 0 {
		_ = f.Chmod(mode)
	}
}
