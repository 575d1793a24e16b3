package gc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/scratch"
)

// share is what one repository in a tree, the top one or a submodule, holds that no other does.
type share struct {
	// submodule is "" at the top.
	submodule string
	// workDir and gitDir may each be "". source is the folder that workDir was copied from, or "".
	workDir, gitDir, source string
	// holder is the git directory outside the tree that has the rest of the history, or "".
	holder string
	// reader reads the share's objects. It has no directory if there is no repository at all.
	reader plumbing
	sha256 bool
	head   string
	// held are the objects that the holder's refs name.
	held []string

	heads         []Head
	commits       int
	files, staged []change
	// uniqueFiles counts those of files whose content is nowhere else.
	uniqueFiles int
}

func (s *share) isEmpty() bool { return len(s.heads) == 0 && s.uniqueFiles == 0 && len(s.staged) == 0 }

func (s *share) describe() string {
	var parts []string
	add := func(count int, noun string) {
		if count == 1 {
			parts = append(parts, "1 "+noun)
		} else if count > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", count, noun))
		}
	}
	add(s.uniqueFiles, "file")
	add(len(s.staged), "staged file")
	add(s.commits, "commit")
	if s.commits == 0 {
		add(len(s.heads), "ref")
	}
	if s.submodule != "" {
		return fmt.Sprintf("%s in the submodule %q", strings.Join(parts, ", "), s.submodule)
	}
	return strings.Join(parts, ", ")
}

// obstacle is a fact about a tree that keeps it, as opposed to a check that failed.
type obstacle string

func (o obstacle) Error() string { return string(o) }

// inspection reads one tree and writes nothing.
type inspection struct {
	git    plumbing
	top    string
	record *scratch.Record
	shares []*share
}

// inspect returns the shares that need a rescue. Any error means that the tree must stay.
func (c *collector) inspect(ctx context.Context, dir string, record *scratch.Record) ([]*share, error) {
	in := &inspection{git: c.git, top: dir, record: record}
	err := in.run(ctx)
	if _, known := errors.AsType[obstacle](err); err != nil && !known {
		err = fmt.Errorf("it cannot be checked: %w", err)
	}
	return slices.DeleteFunc(in.shares, (*share).isEmpty), err
}

func (in *inspection) run(ctx context.Context) error {
	info, err := os.Lstat(in.top)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return obstacle("it is not a folder")
	}
	top := &share{workDir: in.top, source: string(in.record.Source), holder: string(in.record.Repository)}
	gitDir := filepath.Join(in.top, ".git")
	if info, err := os.Lstat(gitDir); err == nil && info.IsDir() {
		top.gitDir = gitDir
	} else if !errors.Is(err, fs.ErrNotExist) {
		return obstacle("it is a work tree of another repository")
	}
	return in.add(ctx, top)
}

// add reads a share, and then those of its submodules.
func (in *inspection) add(ctx context.Context, s *share) error {
	in.shares = append(in.shares, s)
	for folder, what := range map[string]string{"worktrees": "other work trees use its repository", "lfs/objects": "it holds Git LFS objects"} {
		if children, _ := os.ReadDir(filepath.Join(s.gitDir, folder)); s.gitDir != "" && len(children) > 0 {
			return obstacle(what)
		}
	}
	if err := in.readHistory(ctx, s); err != nil {
		return err
	}
	if s.workDir != "" {
		if err := in.readFiles(ctx, s); err != nil {
			return err
		}
	}
	return in.addDormantModules(ctx, s)
}

// addSubmodule reads the repository that is checked out at name, where the parent has a gitlink.
func (in *inspection) addSubmodule(ctx context.Context, parent *share, name string) error {
	s := &share{submodule: filepath.Join(parent.submodule, name), workDir: filepath.Join(parent.workDir, name)}
	if parent.source != "" {
		s.source = filepath.Join(parent.source, name)
	}
	s.gitDir = filepath.Join(s.workDir, ".git")
	if info, err := os.Lstat(s.gitDir); err == nil && info.Mode().IsRegular() {
		link, err := os.ReadFile(s.gitDir)
		if err != nil {
			return err
		}
		s.gitDir = relativeTo(s.workDir, strings.TrimSuffix(strings.TrimPrefix(string(link), "gitdir: "), "\n"))
	}
	if !scratch.Inside(in.top, s.gitDir) || exists(filepath.Join(s.gitDir, "commondir")) {
		return obstacle(fmt.Sprintf("it contains a work tree of another repository at %q", s.submodule))
	}
	s.holder = in.holderOf(s.gitDir)
	return in.add(ctx, s)
}

// addDormantModules finds the repositories of submodules that are no longer checked out.
func (in *inspection) addDormantModules(ctx context.Context, parent *share) error {
	modules := filepath.Join(parent.gitDir, "modules")
	if parent.gitDir == "" || !exists(modules) {
		return nil
	}
	return filepath.WalkDir(modules, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || !exists(filepath.Join(path, "objects")) || !exists(filepath.Join(path, "refs")) {
			return err
		}
		if !slices.ContainsFunc(in.shares, func(s *share) bool { return s.gitDir == path }) {
			name := filepath.Join(parent.submodule, strings.TrimPrefix(path, modules+"/"))
			if err := in.add(ctx, &share{submodule: name, gitDir: path, holder: in.holderOf(path)}); err != nil {
				return err
			}
		}
		return fs.SkipDir
	})
}

// holderOf finds the source's own copy of a submodule. A remote does not count: it may have lost anything.
func (in *inspection) holderOf(gitDir string) string {
	module, found := strings.CutPrefix(gitDir, filepath.Join(in.top, ".git", "modules")+"/")
	holder := filepath.Join(string(in.record.Repository), "modules", module)
	if found && in.record.Repository != "" && isRepository(holder) {
		return holder
	}
	return ""
}

func isRepository(dir string) bool {
	return exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects")) && exists(filepath.Join(dir, "refs"))
}
