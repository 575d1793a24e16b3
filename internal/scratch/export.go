package scratch

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
)

// Export returns a tree with a snapshot's files, and the folder in it that stands for the checkout's root.
// base is the commit that the files come from, or follow. The tree has no repository, no link and no
// file beyond the snapshot's size limit.
func Export(ctx context.Context, owner Owner, origin *repo.Checkout, base string, snapshot *repo.Snapshot) (tree *Tree, root string, err error) {
	record := Record{Repository: Path(origin.GitDir), Base: base, Source: Path(Top(origin))}
	tree, err = create(ctx, owner, record, func(t *Tree) error {
		root = path.Join(t.Dir, origin.Prefix)
		top, err := os.OpenRoot(t.Dir)
		if err != nil {
			return err
		}
		defer top.Close()
		if err := top.MkdirAll(path.Join(".", origin.Prefix), 0o700); err != nil {
			return err
		}
		for _, name := range snapshot.Paths() {
			// Git stores a tree with .git in it, though it refuses to check one out.
			if insideGitDir(name) {
				continue
			}
			content, err := snapshot.Read(name)
			if errors.Is(err, repo.ErrTooLarge) {
				continue
			}
			if err == nil {
				err = top.MkdirAll(path.Dir(origin.Prefix+name), 0o700)
			}
			if err == nil {
				err = errors.Join(top.WriteFile(origin.Prefix+name, content, 0o700), context.Cause(ctx))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return tree, root, err
}

func insideGitDir(name string) bool {
	return slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git")
}
