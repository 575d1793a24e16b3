package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// SpecialKind says why an entry of the tree has no lines to read.
type SpecialKind string

// The kinds of special entries.
const (
	Symlink   SpecialKind = "symbolic link"
	Submodule SpecialKind = "submodule"
	// Device is a pipe, a socket or a device.
	Device SpecialKind = "special file"
	// Unlistable is a folder that could not be listed, and may hold anything.
	Unlistable SpecialKind = "unreadable folder"

	regular SpecialKind = ""
)

// Special is an entry of the tree that is not a regular file.
type Special struct {
	Path string
	Kind SpecialKind
}

type entry struct {
	path string
	kind SpecialKind
	// object is the blob that the commit or the index has for the path, if any.
	object string
	// sparse marks a file that a sparse checkout may have left out of the working tree.
	sparse     bool
	executable bool
}

// The modes that git gives to the entries of a tree.
const (
	RegularMode    = "100644"
	ExecutableMode = "100755"
	SymlinkMode    = "120000"
	SubmoduleMode  = "160000"
)

func gitModeOf(kind SpecialKind) string {
	switch kind {
	case Symlink:
		return SymlinkMode
	case Submodule:
		return SubmoduleMode
	default:
		return RegularMode
	}
}

func kindOfGitMode(mode string) SpecialKind {
	switch mode {
	case SymlinkMode:
		return Symlink
	case SubmoduleMode:
		return Submodule
	default:
		return regular
	}
}

func kindOfFileMode(mode fs.FileMode) SpecialKind {
	switch {
	case mode.IsRegular():
		return regular
	case mode&fs.ModeSymlink != 0:
		return Symlink
	case mode.IsDir():
		// Git lists a folder only when it is a repository of its own.
		return Submodule
	default:
		return Device
	}
}

func (c *Checkout) listTree(ctx context.Context, commit string, args ...string) (entries []entry, err error) {
	var listing strings.Builder
	err = c.git.Stream(ctx, func(out io.Reader) error {
		_, err := io.Copy(&listing, out)
		return err
	}, append([]string{"ls-tree", "-r", "-z", commit}, args...)...)
	if err != nil {
		return nil, GitError(ctx, err)
	}
	entries = make([]entry, 0, strings.Count(listing.String(), "\x00"))
	for record := range strings.SplitSeq(listing.String(), "\x00") {
		meta, name, found := strings.Cut(record, "\t")
		// Git stores a tree with ".." in it, though it refuses to check one out.
		if found && filepath.IsLocal(name) {
			mode, _, _ := strings.Cut(meta, " ")
			entries = append(entries, entry{path: name, kind: kindOfGitMode(mode), executable: mode == ExecutableMode, object: meta[strings.LastIndexByte(meta, ' ')+1:]})
		}
	}
	return entries, nil
}

// canStandIn reports whether s lists a commit, with every file that a snapshot which ignores these folders needs.
func (s *Snapshot) canStandIn(ignored folders) bool {
	return s != nil && s.committed && !s.staged && !slices.ContainsFunc(s.ignored, func(dir string) bool { return !slices.Contains(ignored, dir) })
}

// listBeside lists a commit by how it differs from near's.
func (c *Checkout) listBeside(ctx context.Context, near *Snapshot, commit string) ([]entry, error) {
	out, err := c.read(ctx, "diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--relative", "--ignore-submodules=none", near.commit, commit, "--")
	if err != nil {
		return nil, err
	}
	entries, differs := make([]entry, 0, len(near.files)+len(near.specials)), map[string]bool{}
	for record := range slices.Chunk(splitNUL(out), 2) {
		// The first part has two modes, two objects and a status.
		fields, name := strings.Fields(record[0]), record[len(record)-1]
		if differs[name] = true; len(fields) == 5 && fields[4] != "D" && filepath.IsLocal(name) {
			entries = append(entries, entry{path: name, kind: kindOfGitMode(fields[1]), executable: fields[1] == ExecutableMode, object: fields[3]})
		}
	}
	for _, special := range near.specials {
		if !differs[special.Path] {
			entries = append(entries, entry{path: special.Path, kind: special.Kind})
		}
	}
	for i := range near.files {
		if e := &near.files[i].entry; !differs[e.path] {
			entries = append(entries, *e)
		}
	}
	return entries, nil
}

// listWorkTree lists tracked files that still exist, and untracked ones that git does not ignore.
func (c *Checkout) listWorkTree(ctx context.Context) ([]entry, error) {
	out, err := c.read(ctx, "ls-files", "-z", "-t", "--stage", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, record := range splitNUL(out) {
		var e entry
		if tag, rest := record[0], record[2:]; tag == '?' {
			e.path = strings.TrimSuffix(rest, "/")
		} else {
			meta, name, _ := strings.Cut(rest, "\t")
			fields := strings.Fields(meta)
			e = entry{path: name, kind: kindOfGitMode(fields[0]), executable: fields[0] == ExecutableMode, object: fields[1], sparse: tag == 'S'}
		}
		if c.observe(&e) {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// observe corrects an entry by what is on disk, and reports whether it exists.
func (c *Checkout) observe(e *entry) bool {
	info, err := os.Lstat(c.Root + "/" + e.path)
	switch {
	case isAbsent(err):
		return e.sparse
	case err != nil:
		return true // Reading it will say what is wrong.
	case info.IsDir() && e.object != "" && e.kind != Submodule:
		return false // A folder took the file's place, and its files are listed.
	}
	e.kind, e.executable = kindOfFileMode(info.Mode()), info.Mode()&0o100 != 0
	return true
}

// walk lists a folder that git knows nothing of.
func (c *Checkout) walk(ctx context.Context, dir string, ignored folders, entries []entry) ([]entry, error) {
	if ctx.Err() != nil {
		return nil, fmt.Errorf("list files: %w", context.Cause(ctx))
	}
	children, err := os.ReadDir(filepath.Join(c.Root, dir))
	switch {
	case err != nil && dir == ".":
		return nil, errorf("cannot list the root: %w", err)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return append(entries, entry{path: dir, kind: Unlistable}), nil
	}
	for _, child := range children {
		name := path.Join(dir, child.Name())
		switch {
		case slices.Contains([]string{".git", ".hg", ".svn", ".jj"}, child.Name()) || ignored.contain(name):
		case child.IsDir():
			if entries, err = c.walk(ctx, name, ignored, entries); err != nil {
				return nil, err
			}
		default:
			entries = append(entries, entry{path: name, kind: kindOfFileMode(child.Type())})
		}
	}
	return entries, nil
}

// Tracked lists the files that git tracks in dir, relative to the root. Dir may be absolute.
func (c *Checkout) Tracked(ctx context.Context, dir string) ([]string, error) {
	name, inside := c.relative(dir)
	if !c.IsGit() || !inside {
		return nil, nil
	}
	out, err := c.read(ctx, "ls-files", "-z", "--cached", "--", ":(literal)"+name)
	return slices.Compact(splitNUL(out)), err
}

// DirtyPaths lists what differs from the head: staged, unstaged and untracked files.
func (c *Checkout) DirtyPaths(ctx context.Context, ignoreDirs []string) ([]string, error) {
	if !c.IsGit() {
		return nil, nil
	}
	// Looking inside a submodule would run git under that submodule's config.
	out, err := c.Git(ctx, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames",
		"--ignore-submodules=dirty", "--", ".")
	if err != nil {
		return nil, err
	}
	ignored := c.folders(ignoreDirs)
	var paths []string
	for _, record := range splitNUL(out) {
		name := strings.TrimSuffix(strings.TrimPrefix(record[len("XY "):], c.Prefix), "/")
		if !ignored.contain(name) {
			paths = append(paths, name)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}
