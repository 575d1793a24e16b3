package scratch

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
)

// sources tells the project's own files from those that were installed or built.
type sources struct {
	// listed holds what git tracks or does not ignore, and folders the folders around that.
	// They are nil without a repository, where only a folder's name can tell.
	listed, folders, tracked map[string]bool
}

func listSources(ctx context.Context, checkout *repo.Checkout, top string) (*sources, error) {
	if checkout == nil || !checkout.IsGit() {
		return &sources{}, nil
	}
	out, err := checkout.Git(ctx, "-C", top, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	s := &sources{listed: map[string]bool{}, folders: map[string]bool{".": true}, tracked: map[string]bool{}}
	for record := range strings.SplitSeq(string(out), "\x00") {
		tag, name, found := strings.Cut(record, " ")
		if !found {
			continue
		}
		s.listed[name], s.tracked[name] = true, tag != "?"
		for folder := filepath.Dir(name); !s.folders[folder]; folder = filepath.Dir(folder) {
			s.folders[folder] = true
		}
	}
	return s, nil
}

func (s *sources) has(name string) bool {
	if s.listed != nil {
		return s.listed[name]
	}
	return !slices.ContainsFunc(strings.Split(filepath.Dir(name), "/"), func(folder string) bool {
		return isDependencyFolder(folder) || isOutputFolder(folder)
	})
}

func (s *sources) hasBelow(folder string) bool {
	if s.listed != nil {
		return s.folders[folder]
	}
	return s.has(filepath.Join(folder, "file"))
}

func isDependencyFolder(name string) bool {
	return slices.Contains([]string{"node_modules", ".venv", "venv", "vendor", ".bundle", "deps", "Pods"}, name)
}

func isOutputFolder(name string) bool {
	return slices.Contains([]string{
		"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".gradle", ".build", "_build", "target", "dist", ".hg", ".svn", ".jj",
	}, name)
}

// isBuildCache recognises a folder that a tool can make again, and that is tied to the
// path it was made at. A Python environment may carry the cache tag too.
func isBuildCache(children []fs.DirEntry) bool {
	holds := func(names ...string) bool {
		return slices.ContainsFunc(children, func(child fs.DirEntry) bool { return slices.Contains(names, child.Name()) })
	}
	return holds("CACHEDIR.TAG", "CMakeCache.txt", "meson-private") && !holds("pyvenv.cfg")
}
