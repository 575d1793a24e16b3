// Package repo reads a checkout: its files, its history and what changed in it.
//
// The checkout is data. No hook, monitor, filter or diff driver that it configures
// is run, no symbolic link in it is followed, and reading it writes nothing.
// Paths are slash-separated and relative to Checkout.Root.
package repo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/git"
)

// Error is a problem with the checkout, with git or with a ref, which the user can mend.
type Error struct {
	Message string
	Cause   error
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the cause, if there is one.
func (e *Error) Unwrap() error { return e.Cause }

func errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &Error{Message: err.Error(), Cause: errors.Unwrap(err)}
}

// Checkout is a folder of source code, usually in a git work tree. It is safe for concurrent use.
type Checkout struct {
	// Root is the folder's absolute path, with no symbolic link in it.
	Root string
	// GitDir is the repository's absolute path, or "" if there is none or git is not installed.
	GitDir string
	// Prefix is Root's path within the work tree, with a final slash, or "" at the top.
	Prefix string

	git git.Runner
	// withoutFilters is nil until a command needs it, since finding the filters costs a process.
	withoutFilters *git.Runner
	filterMu       sync.Mutex
}

// Open finds the repository that root belongs to. Git is looked for in the PATH of
// environ. Without git or a repository, the checkout is a plain folder.
func Open(ctx context.Context, root string, environ []string) (*Checkout, error) {
	resolved, err := resolveRoot(root)
	if err != nil {
		return nil, err
	}
	c := &Checkout{Root: resolved, git: git.ForUser(environ).In(resolved)}
	if !c.git.Installed() {
		return c, nil
	}
	if err := c.discover(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

func resolveRoot(root string) (string, error) {
	resolved, err := filepath.Abs(root)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return "", errorf("cannot open the root %q; give an existing folder: %w", root, err)
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return "", errorf("the root %q is not a folder", root)
	}
	return resolved, nil
}

func (c *Checkout) discover(ctx context.Context) error {
	out, err := c.read(ctx, "rev-parse", "--is-inside-work-tree", "--show-cdup", "--absolute-git-dir")
	if err != nil {
		// A linked work tree whose repository was not mounted says the same.
		if strings.Contains(err.Error(), "not a git repository") {
			return nil
		}
		return err
	}
	// Only the last value can hold a line break, which is why the prefix is derived.
	fields := strings.SplitN(chomp(out), "\n", 3)
	if len(fields) < 3 || fields[0] != "true" {
		return nil
	}
	c.GitDir = fields[2]
	if fields[1] == "" {
		return nil
	}
	top := filepath.Join(c.Root, fields[1])
	c.Prefix = strings.TrimPrefix(strings.TrimPrefix(c.Root, top), "/") + "/"
	return c.leaveIfIgnored(ctx)
}

// leaveIfIgnored makes a plain folder of a root that the repository around it
// ignores. Git would list no file there, and an empty review would pass.
func (c *Checkout) leaveIfIgnored(ctx context.Context) error {
	_, err := c.read(ctx, "check-ignore", "--quiet", "--no-index", "--", c.Root)
	if git.ExitCode(err) > 0 {
		return nil
	}
	if err != nil {
		return err
	}
	tracked, err := c.Tracked(ctx, ".")
	if err == nil && len(tracked) == 0 {
		c.GitDir, c.Prefix = "", ""
	}
	return err
}

// IsGit reports whether the checkout is in a work tree that git can read.
func (c *Checkout) IsGit() bool { return c.GitDir != "" }

func (c *Checkout) needGit(purpose string) error {
	switch {
	case c.IsGit():
		return nil
	case !c.git.Installed():
		return errorf("%s needs git, which is not in PATH; install git", purpose)
	default:
		return errorf("%s needs a git repository, and %s is not in one", purpose, c.Root)
	}
}

// folders is a list of folders to leave out, relative to the root.
type folders []string

// folders accepts relative and absolute names, and drops those that are not below the root.
func (c *Checkout) folders(dirs []string) folders {
	var inside folders
	for _, dir := range dirs {
		if name, ok := c.relative(dir); ok && name != "." {
			inside = append(inside, name+"/")
		}
	}
	return inside
}

func (f folders) contain(path string) bool {
	for _, dir := range f {
		if strings.HasPrefix(path, dir) || path == dir[:len(dir)-1] {
			return true
		}
	}
	return false
}

func (c *Checkout) relative(name string) (string, bool) {
	if filepath.IsAbs(name) {
		inner, err := filepath.Rel(c.Root, name)
		if err == nil && !filepath.IsLocal(inner) {
			// The name may reach the root through a link, as /tmp does on macOS.
			if name, err = filepath.EvalSymlinks(name); err == nil {
				inner, err = filepath.Rel(c.Root, name)
			}
		}
		if err != nil {
			return "", false
		}
		name = inner
	}
	name = filepath.Clean(name)
	return name, filepath.IsLocal(name)
}
