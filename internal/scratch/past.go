package scratch

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
)

// Past is a tree whose repository ends at one commit. It has no refs, and at first no files.
type Past struct {
	*Tree
	// Checkout stands for the origin's.
	Checkout *repo.Checkout
}

// AsOf returns the origin as it stood at commit. No program may run in it before [Past.CheckOut].
func AsOf(ctx context.Context, owner Owner, origin *repo.Checkout, commit string) (past *Past, err error) {
	past = &Past{}
	record := Record{Repository: Path(origin.GitDir), Base: commit, Source: Path(Top(origin))}
	past.Tree, err = create(ctx, owner, record, func(t *Tree) error {
		root := filepath.Join(t.Dir, origin.Prefix)
		if err := borrowObjects(t.Dir, origin.GitDir, commit); err != nil {
			return err
		}
		if err := os.MkdirAll(root, 0o700); err != nil {
			return err
		}
		past.Checkout, err = repo.Open(ctx, root, owner.Environ)
		return err
	})
	return past, err
}

// CheckOut writes the files. It first copies the objects that lead up to the commit, and
// lets go of the origin's, among which a program could find everything that came later.
func (p *Past) CheckOut(ctx context.Context) error {
	git, err := p.Checkout.Runner(ctx)
	if err != nil {
		return err
	}
	git, objects := git.In(p.Dir), filepath.Join(p.Checkout.GitDir, "objects")
	if err := os.MkdirAll(filepath.Join(objects, "pack"), 0o700); err != nil {
		return err
	}
	// A partial clone lacks old files, which a review can do without.
	_, err = git.RunWithInput(ctx, strings.NewReader("HEAD\n"),
		"pack-objects", "--quiet", "--revs", "--missing=allow-any", "--window=0", "--delta-base-offset", filepath.Join(objects, "pack", "pack"))
	if err == nil {
		err = os.Remove(filepath.Join(objects, "info", "alternates"))
	}
	if err == nil {
		_, err = git.Run(ctx, "read-tree", "--reset", "-u", "HEAD")
	}
	return repo.GitError(ctx, err)
}
