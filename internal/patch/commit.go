package patch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/repo"
)

// Commit puts the patch on its base, as the one commit of the branch, and returns its id.
// It works in an index of its own. A branch that already holds just that change is kept.
func (p *PullRequest) Commit(ctx context.Context) (string, error) {
	temp, err := os.MkdirTemp(p.Checkout.GitDir, "clawrun-commit-")
	if err != nil {
		return "", fmt.Errorf("open-pr needs a repository that it can write: %w", err)
	}
	defer os.RemoveAll(temp)
	c := committer{PullRequest: p, temp: temp}
	tree, err := c.writeTree(ctx)
	if err != nil {
		return "", err
	}
	base, ref := p.Manifest.Base, "refs/heads/"+p.Branch
	if baseTree, _ := p.git(ctx, "rev-parse", base+"^{tree}"); baseTree == tree {
		return "", config.Invalid("the files of patch %s do not differ from its base commit", p.Manifest.ID)
	}
	if existing, err := p.git(ctx, "rev-parse", "--verify", "--quiet", ref); err == nil {
		if holds, _ := p.git(ctx, "rev-parse", existing+"^{tree}", existing+"^@"); holds != tree+"\n"+base {
			return "", config.Invalid("the branch %s exists and holds something else; choose another with --branch", p.Branch)
		}
		return existing, nil
	}
	// With the patch's own time, a retry in another clone makes the same commit.
	date := fmt.Sprintf("@%d +0000", max(p.Manifest.CreatedAt.Unix(), 0))
	env := []string{"GIT_AUTHOR_DATE=" + date, "GIT_COMMITTER_DATE=" + date}
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if _, err := p.git(ctx, "var", role+"_IDENT"); err != nil {
			env = append(env, role+"_NAME=clawrun", role+"_EMAIL=clawrun@localhost")
		}
	}
	commit, err := c.withPrivateIndex(ctx, []byte(p.Title+"\n"), env, "commit-tree", "--no-gpg-sign", "-p", base, tree)
	if err == nil {
		// The empty old value refuses a branch that has appeared meanwhile.
		_, err = p.git(ctx, "update-ref", ref, commit, "")
	}
	return commit, err
}

// committer has a folder for an index and for the file being hashed.
type committer struct {
	*PullRequest
	temp string
}

func (c committer) writeTree(ctx context.Context) (string, error) {
	var entries bytes.Buffer
	var mixed []string
	for _, change := range c.Manifest.Changes {
		path := string(change.Path)
		if err := c.refuseFiltered(ctx, path); err != nil {
			return "", err
		}
		listed, err := c.git(ctx, "ls-tree", c.Manifest.Base, "--", ":(literal)"+path)
		if err != nil {
			return "", err
		}
		var baseMode, baseBlob string
		if fields := strings.Fields(listed); len(fields) > 2 {
			baseMode, baseBlob = fields[0], fields[2]
		}
		before, err := c.hash(ctx, path, change.Before)
		if err != nil {
			return "", err
		}
		var filters []string
		if before != baseBlob && baseBlob != "" {
			// Git converts no line endings in a file that was committed with them.
			if raw, _ := c.hash(ctx, path, change.Before, "--no-filters"); raw == baseBlob {
				before, filters = raw, []string{"--no-filters"}
			}
		}
		if before != baseBlob && !c.Manifest.reconstructed {
			mixed = append(mixed, path)
		}
		after, err := c.hash(ctx, path, change.After, append(filters, "-w")...)
		switch {
		case err != nil:
			return "", err
		case change.After == nil:
			fmt.Fprintf(&entries, "0 %s\t%s\x00", c.Manifest.Base, c.Checkout.Prefix+path)
		case change.Before != nil && change.Before.gitMode() == change.After.gitMode():
			// The mode on disk need not be the one in git, as on a shared folder.
			fmt.Fprintf(&entries, "%s %s\t%s\x00", cmp.Or(baseMode, change.After.gitMode()), after, c.Checkout.Prefix+path)
		default:
			fmt.Fprintf(&entries, "%s %s\t%s\x00", change.After.gitMode(), after, c.Checkout.Prefix+path)
		}
	}
	if len(mixed) > 0 && !c.Force {
		return "", &ConflictError{Problem: "the patch was made on uncommitted changes to", Paths: mixed, Remedy: "--force commits those with it"}
	}
	if _, err := c.withPrivateIndex(ctx, nil, nil, "read-tree", c.Manifest.Base); err != nil {
		return "", err
	}
	if _, err := c.withPrivateIndex(ctx, entries.Bytes(), nil, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return c.withPrivateIndex(ctx, nil, nil, "write-tree", "--missing-ok")
}

// refuseFiltered keeps a file that git would encrypt, or hand to LFS, from being pushed as it is.
func (c committer) refuseFiltered(ctx context.Context, path string) error {
	out, err := c.git(ctx, "check-attr", "-z", "filter", "--", path)
	if fields := strings.Split(out, "\x00"); err == nil && len(fields) > 2 && fields[2] != "unspecified" && fields[2] != "unset" {
		return config.Invalid("%.200q goes through the git filter %.40q, and open-pr runs no filter; commit this patch by hand", path, fields[2])
	}
	return err
}

// hash returns the id that git add would give a file, or "" for none.
func (c committer) hash(ctx context.Context, path string, file *File, flags ...string) (string, error) {
	if file == nil {
		return "", nil
	}
	blob := filepath.Join(c.temp, "blob")
	if err := os.WriteFile(blob, file.Content, 0o600); err != nil {
		return "", err
	}
	if !slices.Contains(flags, "--no-filters") {
		flags = append(flags, "--path="+path)
	}
	return c.git(ctx, slices.Concat([]string{"hash-object"}, flags, []string{"--", blob})...)
}

// withPrivateIndex runs git with an index of its own. These commands read no file of the work tree.
func (c committer) withPrivateIndex(ctx context.Context, input []byte, env []string, args ...string) (string, error) {
	runner, err := c.runner(ctx)
	if err != nil {
		return "", err
	}
	out, err := runner.In(c.temp).WithFlags("--git-dir="+c.Checkout.GitDir, "-c", "core.splitIndex=false").
		WithEnv(env...).WithEnv("GIT_INDEX_FILE="+filepath.Join(c.temp, "index")).RunWithInput(ctx, bytes.NewReader(input), args...)
	return strings.TrimSpace(string(out)), repo.GitError(ctx, err)
}
