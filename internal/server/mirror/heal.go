package mirror

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/internal/text"
)

// passingCause matches what git, curl and ssh say of a server that is down or a disk that is full.
var passingCause = text.Pattern(`(?i)returned error: (5\d\d|429)|HTTP 5\d\d|could not resolve host|failed to connect|` +
	`couldn't connect to server|connection (refused|reset|timed out)|network is unreachable|no route to host|empty reply from server|no space left on device`)

// IsPassing reports whether git failed for a cause that lies neither in the mirror nor in the request.
func IsPassing(err error) bool {
	failed, ok := errors.AsType[*git.Error](err)
	return ok && passingCause().MatchString(failed.Message)
}

// refusedToken matches what git says of the statuses 401 and 403.
var refusedToken = text.Pattern(`(?i)returned error: 40[13]|authentication failed|could not read username`)

// IsDenial reports whether a git server refused the token.
func IsDenial(err error) bool {
	failed, ok := errors.AsType[*git.Error](err)
	return ok && refusedToken().MatchString(failed.Message)
}

// deniedAccess matches a server's refusal, which is no reason to check a mirror that may be huge.
var deniedAccess = text.Pattern(`(?i)returned error: [34]\d\d|authentication failed|could not read username|could not read from remote repository`)

func mayBeDamage(err error) bool {
	failed, ok := errors.AsType[*git.Error](err)
	return ok && !IsPassing(err) && !deniedAccess().MatchString(failed.Message)
}

// Heal discards a repository's mirror if it is damaged, so that the next checkout fetches it anew.
// It reads every object, so call it only after git has failed.
func (m *Mirrors) Heal(ctx context.Context, name string) (discarded bool) {
	lease, err := m.hold(ctx, Key(name))
	if err != nil {
		return false
	}
	defer lease.Release(ctx) //nolint:errcheck // A lease that stays is found stale.
	return m.heal(lease.Context(), filepath.Join(m.Dir, Key(name), mirrorFolder))
}

func (m *Mirrors) heal(ctx context.Context, gitDir string) (discarded bool) {
	removeDebris(gitDir)
	_, err := m.inMirror(ctx, gitDir, "fsck", "--no-dangling", "--no-progress")
	// If the mirror stays, the next attempt comes here again.
	_, damaged := errors.AsType[*git.Error](err)
	return damaged && discard(gitDir) == nil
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
