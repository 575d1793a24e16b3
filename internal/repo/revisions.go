package repo

import (
	"context"
	"slices"
	"strings"
)

// Parent returns the first parent of a commit, or "" for a root commit.
func (c *Checkout) Parent(ctx context.Context, commit string) (string, error) {
	// Git's other commands show the last commit of a shallow clone as a root.
	out, err := c.read(ctx, "cat-file", "commit", commit)
	if err != nil {
		return "", err
	}
	header, _, _ := strings.Cut(string(out), "\n\n")
	_, rest, found := strings.Cut(header, "\nparent ")
	if !found {
		return "", nil
	}
	parent, _, _ := strings.Cut(rest, "\n")
	return c.Resolve(ctx, parent)
}

// DefaultBranch returns the full ref of the branch that work is merged into: origin's if there is one.
func (c *Checkout) DefaultBranch(ctx context.Context) (string, error) {
	if err := c.needGit("--branch"); err != nil {
		return "", err
	}
	candidates := []string{"refs/remotes/origin/HEAD"}
	for _, place := range []string{"refs/remotes/origin/", "refs/heads/"} {
		candidates = append(candidates, place+"main", place+"master", place+"trunk")
	}
	out, err := c.read(ctx, append([]string{"for-each-ref", "--format=%(refname) %(symref)"}, candidates...)...)
	if err != nil {
		return "", err
	}
	lines := strings.Split(string(out), "\n")
	for _, ref := range candidates {
		if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, ref+" ") }); i >= 0 {
			names := strings.Fields(lines[i])
			return names[len(names)-1], nil
		}
	}
	return "", errorf("--branch found no default branch: there is no origin/HEAD, main, master or trunk; " +
		"run `git remote set-head origin --auto`, or use --since REF --include-dirty")
}

// BranchNamed returns the name of the branch that a ref names, without its remote, or "" if it names none.
func (c *Checkout) BranchNamed(ctx context.Context, ref string) string {
	if ref == "" || strings.HasPrefix(ref, "-") {
		return ""
	}
	full := ref
	if !strings.HasPrefix(ref, "refs/") {
		out, _ := c.read(ctx, "rev-parse", "--symbolic-full-name", ref, "--") // A ref that names nothing is no branch.
		full, _, _ = strings.Cut(string(out), "\n")
	}
	if tracked, isRemote := strings.CutPrefix(full, "refs/remotes/"); isRemote {
		_, name, _ := strings.Cut(tracked, "/")
		return name
	}
	if name, isLocal := strings.CutPrefix(full, "refs/heads/"); isLocal {
		return name
	}
	return ""
}
