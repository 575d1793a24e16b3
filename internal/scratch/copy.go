package scratch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

const (
	maxCopyBytes = 20 << 30
	maxCopyFiles = 2_000_000
	copiers      = 8
)

// WorkingCopy is a tree that holds a copy of someone's working tree, installed dependencies
// included. Its files are copies or clones and never hard links, so no write reaches the originals.
// Names within it are relative to its top.
type WorkingCopy struct {
	*Tree
	// Root is the copy of the checkout's root.
	Root string
	// Origin is the checkout that was copied, and Base its head at the time.
	Origin *repo.Checkout
	Base   string

	top string
	// git is nil without a repository.
	git   *repo.Checkout
	files map[string]*copied
	// withheld maps the project's own links that lead out of the tree to their targets.
	withheld map[string]string
	// secrets are the likely secret files, which are not in the tree until Connect.
	secrets map[string]*copied
}

// copied is a file or a link as it was put into the tree.
type copied struct {
	from string
	// target is set for a link.
	target string
	// isSource is false for what git ignores. Only a regular source file has a digest.
	isSource bool
	digest   string
	mode     fs.FileMode
	stamp    stamp
}

// Copy returns a copy of the whole work tree that holds the checkout, so that a nested
// project still finds its siblings. base is its head, and leaveOut holds absolute paths.
// The copy has no other repository's .git and no build cache.
func Copy(ctx context.Context, owner Owner, origin *repo.Checkout, base string, leaveOut []string) (*WorkingCopy, error) {
	w := &WorkingCopy{Origin: origin, Base: base, top: Top(origin), files: map[string]*copied{}, withheld: map[string]string{}, secrets: map[string]*copied{}}
	record := Record{Repository: Path(origin.GitDir), Base: base, Source: Path(w.top)}
	_, err := create(ctx, owner, record, func(t *Tree) (err error) {
		w.Tree, w.Root = t, filepath.Join(t.Dir, origin.Prefix)
		c := copier{WorkingCopy: w, leaveOut: leaveOut}
		if c.sources, err = listSources(ctx, origin, w.top); err != nil {
			return err
		}
		if origin.IsGit() {
			if w.git, err = borrow(ctx, t.Dir, origin.GitDir, base, owner.Environ); err == nil && base != "" {
				_, err = w.git.Git(ctx, "read-tree", base)
			}
			if err != nil {
				return err
			}
		}
		return c.run(ctx)
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// copier fills a working copy.
type copier struct {
	*WorkingCopy
	leaveOut []string
	sources  *sources
	bytes    int64

	mu      sync.Mutex
	workers *errgroup.Group
}

func (c *copier) run(ctx context.Context) error {
	c.workers, ctx = errgroup.WithContext(ctx)
	c.workers.SetLimit(copiers)
	walkErr := c.folder(ctx, mount{from: c.top, name: "."}, c.top, ".")
	if err := c.workers.Wait(); err != nil {
		return err
	}
	return errors.Join(walkErr, c.watchRepository())
}

// mount is a folder that is copied as a whole, and its name in the tree.
type mount struct{ from, name string }

func (c *copier) folder(ctx context.Context, m mount, from, name string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	children, err := os.ReadDir(from)
	if err != nil {
		return unlessDispensable(err, c.sources.hasBelow(name))
	}
	if name != "." && !c.sources.hasBelow(name) && isBuildCache(children) {
		return nil
	}
	if err := os.MkdirAll(filepath.Join(c.Dir, name), 0o755); err != nil {
		return err
	}
	for _, child := range children {
		childFrom, childName := filepath.Join(from, child.Name()), filepath.Join(name, child.Name())
		switch {
		case child.Name() == ".git" || slices.Contains(c.leaveOut, childFrom):
		case child.IsDir():
			err = c.folder(ctx, m, childFrom, childName)
		case child.Type()&fs.ModeSymlink != 0:
			err = c.link(ctx, m, childFrom, childName)
		case child.Type().IsRegular():
			err = c.file(child, childFrom, childName)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// unlessDispensable lets go of what has vanished, and of what git ignores and we may not
// read, such as a database's folder.
func unlessDispensable(err error, isSource bool) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) && !isSource {
		return nil
	}
	return err
}

func (c *copier) file(entry fs.DirEntry, from, name string) error {
	file := &copied{from: from, isSource: c.sources.has(name)}
	info, err := entry.Info()
	if err != nil {
		return unlessDispensable(err, file.isSource)
	}
	c.mu.Lock()
	count := len(c.files)
	c.mu.Unlock()
	if c.bytes += info.Size(); c.bytes > maxCopyBytes || count > maxCopyFiles {
		return fmt.Errorf("the work tree has over %d GiB or %d files by %q; put a CACHEDIR.TAG file in the ignored folders that no test needs",
			maxCopyBytes>>30, maxCopyFiles, name)
	}
	c.workers.Go(func() error { return c.add(name, file) })
	return nil
}

func (c *copier) add(name string, file *copied) error {
	list := c.files
	if mapper.LikelySecret(name) {
		list = c.secrets
	} else if err := c.place(name, file); err != nil {
		return unlessDispensable(err, file.isSource)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	list[name] = file
	return nil
}

// place puts a file or a link into the tree, and notes how it looks there.
func (w *WorkingCopy) place(name string, file *copied) (err error) {
	path := filepath.Join(w.Dir, name)
	if file.target != "" {
		err = os.Symlink(file.target, path)
	} else {
		err = w.copyFile(name, file)
	}
	if err == nil {
		file.stamp, err = stampOf(path)
	}
	return err
}

// copyFile keeps the time of the last change, by which build tools tell what is up to date.
func (w *WorkingCopy) copyFile(name string, file *copied) error {
	in, err := os.Open(file.from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	file.mode = info.Mode().Perm()
	out, err := os.OpenFile(filepath.Join(w.Dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	var content []byte
	switch {
	case file.isSource && info.Size() <= MaxEditedBytes:
		content, err = io.ReadAll(in)
		file.digest = text.Digest(content)
	case !file.isSource && info.Size() <= maxLauncherBytes && isLauncher(name):
		content, err = io.ReadAll(in)
		content = w.relocate(content)
	default:
		_, err = io.Copy(out, in) // On Linux this clones where the file system can.
	}
	if err == nil {
		_, err = out.Write(content)
	}
	if err = errors.Join(err, out.Chmod(file.mode), out.Close()); err != nil {
		return err
	}
	if strings.HasPrefix(filepath.Base(name), editablePrefix) {
		return nil // With its old time, Python would trust the compiled form.
	}
	return os.Chtimes(out.Name(), info.ModTime(), info.ModTime())
}
