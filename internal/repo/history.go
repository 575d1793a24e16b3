package repo

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/clawrun/clawrun/internal/git"
)

// Head is what the checkout has checked out.
type Head struct {
	// Commit is "" before the first commit, and without a repository.
	Commit string
	// Branch is "" on a detached head.
	Branch string
}

// Head reads the current head. It asks git each time, so that callers can see it move.
func (c *Checkout) Head(ctx context.Context) (Head, error) {
	if !c.IsGit() {
		return Head{}, nil
	}
	var head Head
	out, err := c.read(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
	if err == nil {
		lines := strings.Split(string(out), "\n")
		head.Commit = lines[0]
		if branch, ok := strings.CutPrefix(lines[1], "refs/heads/"); ok {
			head.Branch = branch
		}
		return head, nil
	}
	out, unbornErr := c.read(ctx, "symbolic-ref", "--quiet", "HEAD")
	if unbornErr != nil {
		return head, err
	}
	head.Branch = strings.TrimPrefix(chomp(out), "refs/heads/")
	return head, nil
}

// Origin describes the remote named origin. Its fields are "" where git does not know them.
type Origin struct {
	// URL holds no credentials.
	URL           string
	DefaultBranch string
}

// Origin reads what the repository has recorded of its origin.
func (c *Checkout) Origin(ctx context.Context) (Origin, error) {
	if !c.IsGit() {
		return Origin{}, nil
	}
	address, err := c.read(ctx, "config", "--get", "remote.origin.url")
	if git.ExitCode(err) == 1 {
		return Origin{}, nil
	}
	if err != nil {
		return Origin{}, err
	}
	branch, err := c.read(ctx, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
	if err != nil && git.ExitCode(err) != 1 {
		return Origin{}, err
	}
	return Origin{git.WithoutCredentials(chomp(address)), strings.TrimPrefix(chomp(branch), "refs/remotes/origin/")}, nil
}

// Resolve returns the id of the commit that ref names. A branch that exists only
// on origin, as in most CI checkouts, is found under its plain name too.
func (c *Checkout) Resolve(ctx context.Context, ref string) (string, error) {
	if err := c.needGit("a ref"); err != nil {
		return "", err
	}
	for _, name := range []string{ref, "refs/remotes/origin/" + ref} {
		out, err := c.read(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
		if id := chomp(out); err == nil && isObjectID(id) {
			return id, nil
		}
		if ctx.Err() != nil {
			return "", fmt.Errorf("resolve %q: %w", ref, context.Cause(ctx))
		}
	}
	if strings.Contains(ref, "..") {
		return "", errorf("%.100q names no commit but a range; give only the ref that it starts from", ref)
	}
	if c.IsShallow(ctx) {
		return "", errorf("%.100q is not in this shallow clone; run: %s", ref, c.fetchCommand(ctx, "--unshallow "))
	}
	return "", errorf("%.100q names no commit in this repository; check the name, or run: %s", ref, c.fetchCommand(ctx, ""))
}

// pinned is Resolve without a process for what is an object id already.
func (c *Checkout) pinned(ctx context.Context, ref string) (string, error) {
	if c.IsGit() && isObjectID(ref) {
		return ref, nil
	}
	return c.Resolve(ctx, ref)
}

func isObjectID(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}

// IsShallow reports whether git says that the clone lacks part of its history.
func (c *Checkout) IsShallow(ctx context.Context) bool {
	out, err := c.read(ctx, "rev-parse", "--is-shallow-repository")
	return err == nil && chomp(out) == "true"
}

// fetchCommand names every branch, because a shallow clone is set to fetch only one.
func (c *Checkout) fetchCommand(ctx context.Context, flags string) string {
	remote := "origin"
	if out, err := c.read(ctx, "remote"); err == nil {
		// The name goes into a command that people paste, so it must be a plain word.
		const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
		if names := strings.Fields(string(out)); len(names) == 1 && strings.Trim(names[0], plain) == "" && names[0][0] != '-' {
			remote = names[0]
		}
	}
	return fmt.Sprintf("git fetch %s--tags %s '+refs/heads/*:refs/remotes/%[2]s/*'", flags, remote)
}

// IsAncestor reports whether commit is ancestor or descends from it. A commit that
// the repository does not have is nobody's ancestor.
func (c *Checkout) IsAncestor(ctx context.Context, ancestor, commit string) (bool, error) {
	if !c.IsGit() || ancestor == "" || commit == "" {
		return false, nil
	}
	_, err := c.read(ctx, "merge-base", "--is-ancestor", "--end-of-options", ancestor, commit)
	if git.ExitCode(err) == 1 || err != nil && strings.Contains(err.Error(), "Not a valid") {
		return false, nil
	}
	return err == nil, err
}

// ReadAt returns a regular file's content at a commit, or an error that is fs.ErrNotExist.
func (c *Checkout) ReadAt(ctx context.Context, commit, path string) ([]byte, error) {
	commit, err := c.pinned(ctx, commit)
	if err != nil {
		return nil, err
	}
	if name, ok := c.relative(path); ok {
		entries, err := c.listTree(ctx, commit, "--", ":(literal)"+name)
		if err != nil {
			return nil, err
		}
		if len(entries) == 1 && entries[0].path == name && entries[0].kind == regular {
			blobs := blobReader{checkout: c, ctx: ctx}
			defer blobs.close()
			return blobs.read(entries[0].object, DefaultMaxFileBytes)
		}
	}
	return nil, fmt.Errorf("%q at commit %.12s: %w", path, commit, fs.ErrNotExist)
}

// ChangedBetween lists the paths that differ between two commits. A renamed file is listed under both names.
func (c *Checkout) ChangedBetween(ctx context.Context, from, to string) ([]string, error) {
	from, err := c.pinned(ctx, from)
	if err != nil {
		return nil, err
	}
	if to, err = c.pinned(ctx, to); err != nil {
		return nil, err
	}
	out, err := c.read(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--relative",
		"--ignore-submodules=none", from, to, "--")
	return splitNUL(out), err
}
