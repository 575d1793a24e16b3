package repo

import (
	"context"
	"os"
	"slices"
	"strings"
)

// WithIndex returns the checkout as it is with another index file. `git commit -a` and
// `git commit PATH` name one to their hooks, and it holds what they will commit.
func (c *Checkout) WithIndex(file string) *Checkout { return c.withEnv("GIT_INDEX_FILE=" + file) }

func (c *Checkout) withEnv(variable string) *Checkout {
	return &Checkout{Root: c.Root, GitDir: c.GitDir, Prefix: c.Prefix, git: c.git.WithEnv(variable)}
}

func (c *Checkout) listIndex(ctx context.Context) ([]entry, error) {
	out, err := c.read(ctx, "ls-files", "-z", "--stage")
	var entries []entry
	for _, record := range splitNUL(out) {
		meta, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(meta)
		entries = append(entries, entry{path: name, kind: kindOfGitMode(fields[0]), executable: fields[0] == ExecutableMode, object: fields[1]})
	}
	return entries, err
}

// orEmptyTree stands in for the commit before the first.
func (c *Checkout) orEmptyTree(ctx context.Context, commit string) (string, error) {
	if commit != "" {
		return commit, nil
	}
	out, err := c.read(ctx, "hash-object", "-t", "tree", os.DevNull)
	return chomp(out), err
}

func (c *Checkout) stagedChanges(ctx context.Context, base string, ignored folders) ([]Change, error) {
	unmerged, err := c.read(ctx, "ls-files", "-z", "--unmerged")
	if err != nil {
		return nil, err
	}
	if records := splitNUL(unmerged); len(records) > 0 {
		_, name, _ := strings.Cut(records[0], "\t")
		return nil, errorf("--staged needs an index with no conflict, and %.200q has one; resolve it and stage it", name)
	}
	if base, err = c.orEmptyTree(ctx, base); err != nil {
		return nil, err
	}
	return readPatch(ctx, c.git, slices.Concat([]string{"diff-index", "--cached", "--ita-invisible-in-index"}, patchFlags, []string{base}, allBut(ignored)))
}

// StagedPaths lists the paths in which the index differs from a commit, which is "" before the first.
func (c *Checkout) StagedPaths(ctx context.Context, commit string) ([]string, error) {
	commit, err := c.orEmptyTree(ctx, commit)
	if err != nil {
		return nil, err
	}
	out, err := c.read(ctx, "diff-index", "--cached", "--ita-invisible-in-index", "-z", "--name-only", "--no-renames", "--relative", commit, "--")
	return splitNUL(out), err
}

// HasUnstagedChanges reports whether a tracked file differs from the index.
func (c *Checkout) HasUnstagedChanges(ctx context.Context) (bool, error) {
	out, err := c.Git(ctx, "status", "--porcelain", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules=all", "--", ".")
	return slices.ContainsFunc(splitNUL(out), func(record string) bool { return record[1] != ' ' }), err
}
