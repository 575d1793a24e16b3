package scratch

import (
	"context"
	"errors"
	"os"
	"path"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/view"
)

// Export returns a tree with a view's files, and the folder in it that stands for the checkout's root.
// base is the commit that the files come from, or follow. The tree has no repository, no link, no likely
// secret file and none beyond the view's size limit.
func Export(ctx context.Context, owner Owner, origin *repo.Checkout, base string, files *view.View) (tree *Tree, root string, err error) {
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
		for _, name := range files.Paths() {
			content, err := files.Read(name)
			if errors.Is(err, repo.ErrTooLarge) || errors.Is(err, view.ErrWithheld) {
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
