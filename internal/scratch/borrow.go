package scratch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/repo"
)

// sha256Length is that of an object id in hex.
const sha256Length = 64

// borrow is borrowObjects with a copy of the refs.
func borrow(ctx context.Context, dir, repository, commit string, environ config.Environ) (*repo.Checkout, error) {
	if err := borrowObjects(dir, repository, commit); err != nil {
		return nil, err
	}
	git, err := repo.Open(ctx, dir, environ)
	if err != nil {
		return nil, err
	}
	refs, err := git.Git(ctx, "--git-dir="+repository, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
	if err != nil || len(refs) == 0 {
		return git, err
	}
	return git, os.WriteFile(filepath.Join(dir, ".git", "packed-refs"), refs, 0o600)
}

// borrowObjects makes dir a repository that reads its objects from another, with its head
// detached at commit. It lays the files out by hand, as gitrepository-layout(5) gives them:
// git clone would copy a shallow source, and refuse one that another user owns.
func borrowObjects(dir, repository, commit string) error {
	settings, head := "[core]\n\trepositoryformatversion = 0\n", commit
	if len(commit) == sha256Length {
		settings = "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
	}
	if commit == "" {
		head = "ref: refs/heads/main"
	}
	gitDir, common := filepath.Join(dir, ".git"), CommonDir(repository)
	for _, folder := range []string{"objects/info", "refs/heads", "refs/tags", "info"} {
		if err := os.MkdirAll(filepath.Join(gitDir, folder), 0o700); err != nil {
			return err
		}
	}
	write := func(name, content string) error {
		return os.WriteFile(filepath.Join(gitDir, name), []byte(content), 0o600)
	}
	err := errors.Join(write("config", settings), write("objects/info/alternates", filepath.Join(common, "objects")+"\n"), write("HEAD", head+"\n"))
	for _, name := range []string{"shallow", "info/exclude"} {
		if content, readErr := os.ReadFile(filepath.Join(common, name)); readErr == nil {
			err = errors.Join(err, write(name, string(content)))
		} else if !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr)
		}
	}
	return err
}

// CommonDir returns where a linked work tree's git directory keeps its objects.
func CommonDir(gitDir string) string {
	content, err := os.ReadFile(filepath.Join(gitDir, "commondir"))
	if err != nil {
		return gitDir
	}
	common := strings.TrimSuffix(string(content), "\n")
	if filepath.IsAbs(common) {
		return common
	}
	return filepath.Join(gitDir, common)
}
