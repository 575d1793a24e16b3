// Package mirror keeps a bare copy of each allowed repository, and checks commits out of it.
//
// Every change to a mirror or to its list of trees happens under the mirror's lease, so
// git's own lock files are never contended, and any that are found are a dead process's.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/state"
)

// ErrNoRevision means that the repository has no commit of that name.
var ErrNoRevision = errors.New("no such commit, branch or tag")

// Mirrors is the mirrors on one disk. Fill in every field.
type Mirrors struct {
	// Dir holds a folder for each repository, named by [Key].
	Dir string
	// Leases is a store on the same disk.
	Leases       *state.Store
	Allowed      Allowlist
	Environ      config.Environ
	FetchTimeout time.Duration
}

// Remote is a repository and the way to its token, which is asked for only when a fetch is needed.
type Remote struct {
	Address
	Token func(context.Context) (config.Secret, error)
}

const (
	mirrorFolder = "mirror.git"
	treeFolder   = "trees"
	leaseRunID   = "serve"
)

// hold waits for the lease on a mirror.
func (m *Mirrors) hold(ctx context.Context, key string) (*state.Lease, error) {
	const pause = 20 * time.Millisecond
	for {
		lease, err := m.Leases.Hold(ctx, "mirror-"+key, leaseRunID)
		if _, held := errors.AsType[*state.LockedError](err); !held {
			if err == nil && lease.Reclaimed() != nil {
				removeDebris(filepath.Join(m.Dir, key, mirrorFolder))
			}
			return lease, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// removeDebris removes what a killed git left behind.
func removeDebris(gitDir string) {
	_ = filepath.WalkDir(gitDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		name := entry.Name()
		inPacks := filepath.Dir(path) == filepath.Join(gitDir, "objects", "pack")
		if strings.HasSuffix(name, ".lock") || inPacks && (strings.HasPrefix(name, "tmp_") || strings.HasSuffix(name, ".keep")) {
			_ = os.Remove(path) // If it stays, git names it.
		}
		return nil
	})
}

// open makes the mirror if there is none, and marks it as used.
func (m *Mirrors) open(ctx context.Context, gitDir string) error {
	if _, err := os.Stat(gitDir); errors.Is(err, fs.ErrNotExist) {
		draft := gitDir + ".new"
		if err := errors.Join(os.RemoveAll(draft), os.MkdirAll(draft, 0o770)); err != nil {
			return err
		}
		if _, err := m.git(ctx, draft, "init", "--quiet", "--bare", "--template="); err != nil {
			return err
		}
		if err := os.Rename(draft, gitDir); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(gitDir, usedFile), []byte("\n"), 0o660)
}

// usedFile's time says when a mirror was last wanted.
const usedFile = "clawrun-used"

// resolver turns names into commits, with at most one fetch of all branches.
type resolver struct {
	*Mirrors
	gitDir  string
	remote  Remote
	fetched bool
}

func (r *resolver) resolve(ctx context.Context, name string) (string, error) {
	if err := CheckRevision(name); err != nil {
		return "", fmt.Errorf("%w: %w", ErrNoRevision, err)
	}
	isHex := strings.Trim(name, "0123456789abcdefABCDEF") == ""
	isID := isHex && len(name) == 40
	if isID {
		if commit, err := r.find(ctx, name); commit != "" || err != nil {
			return commit, err
		}
	}
	if !r.fetched {
		if err := r.fetch(ctx, r.gitDir, r.remote, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"); err != nil {
			return "", err
		}
		r.fetched = true
	}
	candidates := []string{"refs/heads/" + name, "refs/tags/" + name, "refs/heads/" + strings.TrimPrefix(name, "origin/")}
	if isID {
		candidates = nil // A branch may be named like a commit id, and must not stand in for it.
	}
	if isHex {
		candidates = append(candidates, name)
	}
	if commit, err := r.find(ctx, candidates...); commit != "" || err != nil {
		return commit, err
	}
	// What is on no branch: a fork's commit, refs/pull/…, or HEAD.
	missing := fmt.Errorf("%w in %s: %q", ErrNoRevision, r.remote, name)
	if err := r.fetch(ctx, r.gitDir, r.remote, name); err != nil {
		if refused, ok := errors.AsType[*git.Error](err); ok && namesNoObject(refused) {
			return "", missing
		}
		return "", err
	}
	if !isID {
		name = "FETCH_HEAD"
	}
	if commit, err := r.find(ctx, name); commit != "" || err != nil {
		return commit, err
	}
	return "", missing
}

func namesNoObject(e *git.Error) bool {
	return strings.Contains(e.Message, "couldn't find remote ref") || strings.Contains(e.Message, "not our ref") ||
		strings.Contains(e.Message, "unadvertised object")
}

// find returns the commit of the first name that the mirror has, or "".
func (r *resolver) find(ctx context.Context, names ...string) (string, error) {
	for _, name := range names {
		commit, err := r.git(ctx, r.gitDir, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
		if git.ExitCode(err) != 1 {
			return commit, err
		}
	}
	return "", nil
}

// heal runs after a failure. It discards a mirror that is damaged, so that the next attempt starts clean.
func (m *Mirrors) heal(ctx context.Context, gitDir string) {
	removeDebris(gitDir)
	_, err := m.git(ctx, gitDir, "fsck", "--connectivity-only", "--no-dangling", "--no-progress")
	if _, damaged := errors.AsType[*git.Error](err); damaged {
		_ = discard(gitDir) // The next attempt comes here again.
	}
}

// discard renames first, so that no kill leaves half a mirror under its name.
func discard(gitDir string) error {
	trash := gitDir + ".new"
	if err := os.RemoveAll(trash); err != nil {
		return err
	}
	if err := os.Rename(gitDir, trash); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(trash)
}
