package change

import (
	"context"
	"errors"

	"github.com/clawrun/clawrun/internal/repo"
)

// maxChangedFileBytes is the size of the largest changed file whose hunks are shown.
const maxChangedFileBytes = 64 << 20

// tree is all that this package asks of a checkout. It never follows a link.
type tree interface {
	has(path string) bool
	// read returns a file of ordinary size, and readChanged one of up to maxChangedFileBytes.
	read(path string) ([]byte, error)
	readChanged(path string) ([]byte, error)
	// readBase returns a file as it was before the change.
	readBase(ctx context.Context, path string) ([]byte, error)
	// search reports the lines that hold one of the words, in files with one of the extensions.
	search(ctx context.Context, words, extensions []string, found func(path, line string)) error
}

type checkoutTree struct {
	checkout *repo.Checkout
	snapshot *repo.Snapshot
	base     string
}

func (t checkoutTree) has(path string) bool { return t.snapshot.Has(path) }

func (t checkoutTree) read(path string) ([]byte, error) { return t.snapshot.Read(path) }

func (t checkoutTree) readChanged(path string) ([]byte, error) {
	content, err := t.snapshot.Read(path)
	if errors.Is(err, repo.ErrTooLarge) {
		return t.snapshot.ReadLarge(path, maxChangedFileBytes)
	}
	return content, err
}

func (t checkoutTree) readBase(ctx context.Context, path string) ([]byte, error) {
	return t.checkout.ReadAt(ctx, t.base, path)
}

func (t checkoutTree) search(ctx context.Context, words, extensions []string, found func(path, line string)) error {
	return t.snapshot.SearchWords(ctx, words, extensions, found)
}
