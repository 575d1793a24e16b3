package scratch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/clawrun/clawrun/internal/text"
)

// MaxEditedBytes is the size of the largest file whose original can be recovered.
const MaxEditedBytes = 16 << 20

// stamp differs after any write to a file, since no program can set the change time back.
type stamp struct {
	size, modified, changed int64
	inode                   uint64
}

func stampOf(path string) (stamp, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return stamp{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	return stamp{size: stat.Size, modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano(), inode: stat.Ino}, nil
}

// gitSettings is the part of the tree's .git that is watched, with its hooks: what makes git run a program.
const gitSettings = ".git/config"

func (w *WorkingCopy) watchRepository() (err error) {
	if w.git != nil {
		file := &copied{}
		file.stamp, err = stampOf(filepath.Join(w.Dir, gitSettings))
		w.files[gitSettings] = file
	}
	return err
}

// Edited returns the source files that were changed, added or removed since the copy was
// made, and any edit of the repository's settings or hooks.
//
// It puts every other file back as it was, so that what is validated next is the user's
// tree plus these edits and nothing else. reverted names those that the user has too.
func (w *WorkingCopy) Edited(ctx context.Context) (edited, reverted []string, err error) {
	touched, err := w.touched(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("look for edits: %w", err)
	}
	// Git must not run under settings that someone else wrote.
	if i := slices.IndexFunc(touched, func(name string) bool { return strings.HasPrefix(name, ".git/") }); i >= 0 {
		return touched[i : i+1], nil, nil
	}
	now, err := listSources(ctx, w.git, w.Dir)
	if err != nil {
		return nil, nil, fmt.Errorf("look for edits: %w", err)
	}
	tree, err := os.OpenRoot(w.Dir)
	if err != nil {
		return nil, nil, err
	}
	defer tree.Close()
	for _, name := range touched {
		file, known := w.files[name]
		if known && file.isSource && file.isStill(filepath.Join(w.Dir, name)) {
			continue
		}
		if w.secrets[name] != nil {
			reverted = append(reverted, name) // Whoever wrote it never saw the user's.
		} else if known && file.isSource || !known && (now.has(name) || w.withheld[name] != "") {
			edited = append(edited, name)
			continue
		}
		if err = tree.RemoveAll(name); err == nil && known {
			reverted = append(reverted, name)
			if err = tree.MkdirAll(filepath.Dir(name), 0o755); err == nil {
				err = unlessDispensable(w.place(name, file), false)
			}
		}
		if err != nil {
			return nil, nil, fmt.Errorf("put back %q: %w", name, err)
		}
	}
	return edited, reverted, nil
}

// isStill reports whether path was only written again as it was, as a stash or an install does.
func (c *copied) isStill(path string) bool {
	if c.target != "" {
		target, _ := os.Readlink(path)
		return target == c.target
	}
	info, err := os.Lstat(path)
	if err != nil || info.Mode() != c.mode || info.Size() != c.stamp.size || c.digest == "" {
		return false
	}
	content, err := os.ReadFile(path)
	return err == nil && text.Digest(content) == c.digest
}

// touched lists, sorted, every file and link that does not look as it was placed.
func (w *WorkingCopy) touched(ctx context.Context) ([]string, error) {
	unseen := maps.Clone(w.files)
	var names []string
	err := filepath.WalkDir(w.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err = errors.Join(err, context.Cause(ctx)); err != nil {
			return err
		}
		name, _ := below(w.Dir, path)
		unwatched := name != gitSettings && name != ".git/hooks" && filepath.Base(filepath.Dir(name)) == ".git"
		switch {
		case unwatched && entry.IsDir():
			return fs.SkipDir
		case unwatched, entry.IsDir():
			return nil
		}
		now, err := stampOf(path)
		if file := unseen[name]; file == nil || file.stamp != now {
			names = append(names, name)
		}
		delete(unseen, name)
		return err
	})
	names = slices.AppendSeq(names, maps.Keys(unseen))
	slices.Sort(names)
	return names, err
}

// ErrOriginalGone means that the user has changed a file since it was copied, and git does not have it either.
var ErrOriginalGone = errors.New("it changed since it was copied")

// Original returns a source file as it was copied. The error is fs.ErrNotExist for a new one.
func (w *WorkingCopy) Original(ctx context.Context, name string) ([]byte, fs.FileMode, error) {
	file, known := w.files[name]
	switch {
	case w.withheld[name] != "", known && file.target != "":
		return nil, 0, errors.New("it is a symbolic link")
	case !known:
		return nil, 0, fs.ErrNotExist
	case file.digest == "":
		return nil, 0, fmt.Errorf("it is larger than %d MiB", MaxEditedBytes>>20)
	}
	if content, err := os.ReadFile(file.from); err == nil && text.Digest(content) == file.digest {
		return content, file.mode, nil
	}
	if w.Base != "" {
		if content, err := w.Origin.Git(ctx, "cat-file", "blob", w.Base+":"+name); err == nil && text.Digest(content) == file.digest {
			return content, file.mode, nil
		}
	}
	return nil, 0, ErrOriginalGone
}

// Digest identifies the source files as they were copied.
func (w *WorkingCopy) Digest() string {
	parts := []string{w.Origin.Prefix}
	for _, name := range slices.Sorted(maps.Keys(w.files)) {
		if file := w.files[name]; file.isSource {
			parts = append(parts, name, file.digest, strconv.FormatBool(file.mode&0o100 != 0))
		}
	}
	return text.DigestOf(parts...)
}

// Connect adds the likely secret files, and the project's links that lead out of the tree. They are
// missing until then, so that an agent cannot read the one or edit through the other by accident.
func (w *WorkingCopy) Connect() error {
	for name, file := range w.secrets {
		if err := unlessDispensable(w.place(name, file), file.isSource); err != nil {
			return fmt.Errorf("copy %q to the scratch tree: %w", name, err)
		}
	}
	for name, target := range w.withheld {
		path := filepath.Join(w.Dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(target, path)); err != nil {
			return fmt.Errorf("link %q in the scratch tree: %w", name, err)
		}
	}
	return nil
}
