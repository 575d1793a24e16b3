package mirror

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/state"
)

// Tree is a checkout of one commit, with no branch. It borrows the mirror's objects and
// shares nothing else with it, so removing the folder removes all of it.
type Tree struct {
	// Dir is the root of the checkout.
	Dir string
	// Commit and Base are the full ids of what was asked for.
	Commit, Base string
	// BaseTip is the newest commit of the base branch, or "".
	BaseTip string

	home    string
	lease   *state.Lease
	mirrors *Mirrors
	remote  string
}

// verbatim keeps a repository's attributes from changing the bytes that are checked out.
const verbatim = "* -text -ident -filter !eol !working-tree-encoding\n"

// Checkout fetches what it must and returns a tree of head that has no files yet. base may be empty.
// baseBranch, if there is one, stands in for a base that a force-push has taken off it. The caller must close the tree.
func (m *Mirrors) Checkout(ctx context.Context, remote Remote, head, base, baseBranch string) (*Tree, error) {
	if err := m.Allowed.Check(remote.Address); err != nil {
		return nil, err
	}
	if remote.scheme == "file" {
		// Git would go on to try the path with .git appended, which nobody allowed.
		if _, err := os.Stat(remote.path); err != nil {
			return nil, fmt.Errorf("find the repository: %w", err)
		}
	}
	key := Key(remote.String())
	lease, err := m.hold(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("lock the mirror: %w", err)
	}
	defer lease.Release(ctx) //nolint:errcheck // A lease that stays is found stale.
	gitDir := filepath.Join(m.Dir, key, mirrorFolder)
	tree, err := m.checkout(lease.Context(), &resolver{Mirrors: m, gitDir: gitDir, remote: remote}, head, base, baseBranch)
	if mayBeDamage(err) {
		m.heal(lease.Context(), gitDir)
	}
	return tree, err
}

func (m *Mirrors) checkout(ctx context.Context, r *resolver, head, base, baseBranch string) (*Tree, error) {
	if err := m.open(ctx, r.gitDir, "sha1"); err != nil {
		return nil, fmt.Errorf("open the mirror: %w", err)
	}
	name := strings.ToLower(rand.Text())
	tree := &Tree{home: filepath.Join(filepath.Dir(r.gitDir), treeFolder, name), mirrors: m, remote: r.remote.String()}
	// Reviews name a project after its folder.
	tree.Dir = filepath.Join(tree.home, filepath.Base(r.remote.path))
	var err error
	if tree.Commit, err = r.resolve(ctx, head); err == nil && base != "" {
		tree.Base, err = r.resolveBase(ctx, base, baseBranch)
	}
	if err != nil {
		return nil, err
	}
	if baseBranch != "" {
		tree.BaseTip, _ = r.find(ctx, "refs/heads/"+baseBranch) // Without it, the base's rules apply.
	}
	// The folder outlasts the lease at both ends, so a sweep of folders finds every stale lease.
	if err = os.MkdirAll(tree.Dir, 0o770); err == nil {
		tree.lease, err = m.Leases.Hold(ctx, treeLease(name), leaseRunID)
	}
	if err != nil {
		return nil, fmt.Errorf("make a work tree: %w", err)
	}
	if err := tree.writeRepository(r); err != nil {
		return nil, errors.Join(fmt.Errorf("check out %s: %w", tree.Commit, err), tree.Close())
	}
	return tree, nil
}

func treeLease(name string) string { return "tree-" + name }

func (t *Tree) writeRepository(r *resolver) error {
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(r.remote.URL())
	format := "[core]\n\trepositoryformatversion = 0\n"
	if len(t.Commit) == 2*sha256.Size {
		format = "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
	}
	files := map[string]string{
		"HEAD":                    t.Commit + "\n",
		"config":                  format + "[remote \"origin\"]\n\turl = \"" + quoted + "\"\n",
		"objects/info/alternates": filepath.Join(r.gitDir, "objects") + "\n",
		"info/attributes":         verbatim,
		"refs/.keep":              "",
	}
	if shallow, err := os.ReadFile(filepath.Join(r.gitDir, "shallow")); err == nil {
		files["shallow"] = string(shallow)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for name, content := range files {
		path := filepath.Join(t.Dir, ".git", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o770), os.WriteFile(path, []byte(content), 0o660)); err != nil {
			return err
		}
	}
	return nil
}

// Fill writes the commit's files.
func (t *Tree) Fill(ctx context.Context) error {
	m := t.mirrors
	_, err := m.git(ctx, t.Dir, "read-tree", "--reset", "-u", t.Commit)
	if git.ExitCode(err) > 0 {
		err = m.fillSparsely(ctx, t, err)
	}
	if mayBeDamage(err) {
		m.Heal(ctx, t.remote)
	}
	if err != nil {
		return fmt.Errorf("check out %s: %w", t.Commit, err)
	}
	return nil
}

// fillSparsely leaves out the files whose names no file system takes, as a sparse checkout does,
// so a review reads those from git. It returns cause if there are none.
func (m *Mirrors) fillSparsely(ctx context.Context, tree *Tree, cause error) error {
	// These are macOS's limits. Linux takes longer paths.
	const maxNameBytes, maxPathBytes = 255, 1023
	runner := git.Isolated(m.Environ).In(tree.Dir)
	listed, err := runner.Run(ctx, "ls-tree", "-r", "-z", "--name-only", tree.Commit)
	if err != nil {
		return err
	}
	var tooLong strings.Builder
	for _, path := range git.Split(string(listed), "\x00") {
		if len(tree.Dir)+1+len(path) > maxPathBytes ||
			slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return len(name) > maxNameBytes }) {
			tooLong.WriteString(path + "\x00")
		}
	}
	if tooLong.Len() == 0 {
		return cause
	}
	if _, err := runner.Run(ctx, "read-tree", tree.Commit); err != nil {
		return err
	}
	if _, err := runner.RunWithInput(ctx, strings.NewReader(tooLong.String()), "update-index", "--skip-worktree", "-z", "--stdin"); err != nil {
		return err
	}
	_, err = runner.Run(ctx, "checkout-index", "--all", "--force", "--index")
	return err
}

// Close removes the tree.
func (t *Tree) Close() error {
	return errors.Join(os.RemoveAll(t.Dir), t.lease.Release(context.Background()), os.RemoveAll(t.home))
}
