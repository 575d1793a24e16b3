package session

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/repo"
)

// Scope limits a command to a change, or to some paths. The zero value is the whole tree.
// workflow.ReviewOptions documents the fields. In a session, Since also holds the start
// that Commit, Range or Branch gave, and Paths are relative to the root.
type Scope struct {
	// BaseTip may name the newest commit of the base branch, if Since is an older one.
	BaseTip                      string
	Since, Commit, Range         string
	IncludeDirty, Staged, Branch bool
	Paths                        []string
}

// maxPaths is more than a hook passes in one command line.
const maxPaths = 10_000

// IsDiff reports whether the scope is a change.
func (c Scope) IsDiff() bool {
	return c.Since != "" || c.NamesHead() || c.IncludeDirty || c.Staged || c.Branch
}

// NamesHead reports whether the change ends at a commit of its own, wherever HEAD is.
func (c Scope) NamesHead() bool { return c.Commit != "" || c.Range != "" }

// IsCommitted reports whether the reviewed files are those of the session's head commit.
func (c Scope) IsCommitted() bool { return c.IsDiff() && !c.IncludeDirty && !c.Staged }

// Covers reports whether a file lies within the scope's paths.
func (c Scope) Covers(file string) bool {
	return len(c.Paths) == 0 || slices.ContainsFunc(c.Paths, func(path string) bool { return isWithin(path, file) })
}

func isWithin(path, file string) bool {
	rest, found := strings.CutPrefix(file, path)
	return path == "." || found && (rest == "" || rest[0] == '/')
}

func (c Scope) check() error {
	starts := slices.DeleteFunc([]bool{c.Since != "", c.Commit != "", c.Range != "", c.Branch}, func(given bool) bool { return !given })
	switch {
	case len(starts) > 1:
		return config.Invalid("--since, --branch, --commit and --range each say where the change starts; give one of them")
	case c.NamesHead() && (c.IncludeDirty || c.Staged):
		return config.Invalid("--commit and --range end at a commit, so they take neither --staged nor --include-dirty; use --since with those")
	case c.IncludeDirty && c.Staged:
		return config.Invalid("--staged reads the index and --include-dirty the working tree; give one of them")
	case len(c.Paths) > maxPaths:
		return config.Invalid("a review takes at most %d paths, not %d; name their folders", maxPaths, len(c.Paths))
	}
	return nil
}

// resolveScope sets the session's head, and where its change starts.
func (s *Session) resolveScope(ctx context.Context) (err error) {
	scope := &s.Scope
	if err := scope.check(); err != nil {
		return err
	}
	scope.Paths = slices.Clone(scope.Paths)
	for i, given := range scope.Paths {
		var inside bool
		if scope.Paths[i], inside = s.Relative(s.Absolute(given)); !inside || given == "" {
			return config.Invalid("%.200q is not a path inside the root, %s", given, s.Checkout.Root)
		}
	}
	if index := s.Settings.Environ.Get("GIT_INDEX_FILE"); scope.Staged && index != "" {
		s.Checkout = s.Checkout.WithIndex(index)
	}
	s.checkedOut = s.Head.Commit
	switch {
	case scope.Branch:
		scope.IncludeDirty = !scope.Staged
		if s.Head.Commit != "" || !s.Checkout.IsGit() {
			scope.Since, err = s.Checkout.DefaultBranch(ctx)
		}
	case scope.Commit != "":
		if strings.Contains(scope.Commit, "..") {
			return config.Invalid("--commit takes one commit; for %.100q, use --range", scope.Commit)
		}
		if err = s.moveHead(ctx, scope.Commit); err == nil {
			scope.Since, err = s.Checkout.Parent(ctx, s.Head.Commit)
		}
	case scope.Range != "":
		from, to, found := strings.Cut(scope.Range, "..")
		if !found || strings.Trim(scope.Range, ".") == "" { // Two variables that were not set give "..".
			return config.Invalid("--range takes A..B, not %.100q; for one commit, use --commit", scope.Range)
		}
		scope.Since = cmp.Or(from, "HEAD")
		err = s.moveHead(ctx, cmp.Or(strings.TrimPrefix(to, "."), "HEAD"))
	}
	return err
}

func (s *Session) moveHead(ctx context.Context, ref string) error {
	commit, err := s.Checkout.Resolve(ctx, ref)
	if commit != s.Head.Commit {
		s.Head = repo.Head{Commit: commit}
	}
	return err
}

// HeadIsElsewhere reports whether the commit under review is no part of what is checked out.
func (s *Session) HeadIsElsewhere(ctx context.Context) (bool, error) {
	if s.Head.Commit == s.checkedOut {
		return false, nil
	}
	within, err := s.Checkout.IsAncestor(ctx, s.Head.Commit, s.checkedOut)
	return !within, err
}

// readDiff keeps only the changes within the scope's paths. A file that moved out of them is one.
func (s *Session) readDiff(ctx context.Context) (*repo.Diff, error) {
	scope := s.Scope
	diff, err := s.Checkout.Diff(ctx, repo.DiffOptions{
		Since: scope.Since, Tip: scope.BaseTip, Head: s.Head.Commit, IncludeDirty: scope.IncludeDirty, Staged: scope.Staged,
		FromNothing: scope.Commit != "" && scope.Since == "", IgnoreDirs: s.Place.Ignored,
	})
	if err != nil {
		return nil, err
	}
	diff.Changes = slices.DeleteFunc(diff.Changes, func(c repo.Change) bool {
		return !scope.Covers(c.Path) && (c.OldPath == "" || !scope.Covers(c.OldPath))
	})
	return diff, nil
}

// CheckPaths refuses a path that names nothing, since a slip would otherwise be an empty review that passes.
func (s *Session) CheckPaths(snapshot *repo.Snapshot) error {
	for _, path := range s.Scope.Paths {
		within := func(file string) bool { return isWithin(path, file) }
		known := snapshot.Has(path) || slices.ContainsFunc(snapshot.Paths(), within) ||
			slices.ContainsFunc(snapshot.Specials(), func(special repo.Special) bool { return within(special.Path) }) ||
			s.Diff != nil && slices.ContainsFunc(s.Diff.Changes, func(c repo.Change) bool { return within(c.Path) || within(c.OldPath) })
		if known || path == "." {
			continue
		}
		if _, err := os.Lstat(s.Absolute(path)); err == nil {
			return config.Invalid("the path %.200q holds no file under review: git ignores it, or it is not in the commit or the index that is read", path)
		}
		return config.Invalid("the path %.200q names no file; a commit goes after --commit, --range or --since", path)
	}
	return nil
}
