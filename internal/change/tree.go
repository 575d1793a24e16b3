package change

import (
	"context"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/view"
)

// tree is the reviewed files, with the commit that the change starts from.
type tree struct {
	*view.View
	checkout *repo.Checkout
}

// readBase returns a file as it was before the change.
func (t tree) readBase(ctx context.Context, path string) ([]byte, error) {
	return t.ReadAt(ctx, t.checkout, t.Diff.Base, path)
}
