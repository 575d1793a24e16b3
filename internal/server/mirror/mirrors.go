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
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/internal/wait"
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
		if err := wait.For(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// open makes the mirror if there is none, for object ids of that hash, and marks it as used.
func (m *Mirrors) open(ctx context.Context, gitDir, hash string) error {
	if _, err := os.Stat(gitDir); errors.Is(err, fs.ErrNotExist) {
		draft := gitDir + ".new"
		if err := errors.Join(os.RemoveAll(draft), os.MkdirAll(draft, 0o770)); err != nil {
			return err
		}
		if _, err := m.git(ctx, draft, "init", "--quiet", "--bare", "--template=", "--object-format="+hash); err != nil {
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
	isID := isHex && (len(name) == 40 || len(name) == 64)
	if isID {
		if commit, err := r.find(ctx, name); commit != "" || err != nil {
			return commit, err
		}
	}
	if !r.fetched {
		if err := r.fetchBranches(ctx); err != nil {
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

func (r *resolver) resolveBase(ctx context.Context, base, branch string) (string, error) {
	commit, err := r.resolve(ctx, base)
	if branch == "" || err != nil && !errors.Is(err, ErrNoRevision) {
		return commit, err
	}
	if _, err := r.inMirror(ctx, r.gitDir, "merge-base", "--is-ancestor", commit, "refs/heads/"+branch); err == nil {
		return commit, nil
	}
	if tip, err := r.resolve(ctx, branch); !errors.Is(err, ErrNoRevision) {
		return tip, err
	}
	return commit, err
}

// otherHash matches git's refusal to fetch from a repository whose objects have ids of another hash.
var otherHash = text.Pattern(`mismatched algorithms: client \w+; server (sha1|sha256)`)

func (r *resolver) fetchBranches(ctx context.Context) error {
	refspecs := []string{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}
	err := r.fetch(ctx, r.gitDir, r.remote, refspecs...)
	refused, ok := errors.AsType[*git.Error](err)
	if !ok || !otherHash().MatchString(refused.Message) {
		return err
	}
	if err := discard(r.gitDir); err != nil {
		return err
	}
	if err := r.open(ctx, r.gitDir, otherHash().FindStringSubmatch(refused.Message)[1]); err != nil {
		return err
	}
	return r.fetch(ctx, r.gitDir, r.remote, refspecs...)
}

func namesNoObject(e *git.Error) bool {
	return strings.Contains(e.Message, "couldn't find remote ref") || strings.Contains(e.Message, "not our ref") ||
		strings.Contains(e.Message, "unadvertised object")
}

// find returns the commit of the first name that the mirror has, or "".
func (r *resolver) find(ctx context.Context, names ...string) (string, error) {
	for _, name := range names {
		commit, err := r.inMirror(ctx, r.gitDir, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
		if git.ExitCode(err) != 1 {
			return commit, err
		}
	}
	return "", nil
}
