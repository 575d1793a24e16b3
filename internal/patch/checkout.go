package patch

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

func markOf(checkout *repo.Checkout) string {
	return filepath.Join(checkout.GitDir, "clawrun-checkout")
}

// Mark leaves a random name in the git directory, since containers that share a store
// tend to have different clones at the same path. Where it cannot, the path has to do.
func Mark(checkout *repo.Checkout) {
	if _, err := os.Lstat(markOf(checkout)); err != nil && checkout.IsGit() {
		_ = createRandomFile(markOf(checkout))
	}
}

// Identify returns what tells a checkout from the others on its store.
func Identify(checkout *repo.Checkout) string {
	if checkout.IsGit() {
		if mark, err := os.ReadFile(markOf(checkout)); err == nil {
			return fmt.Sprintf("%s (clone %.12s)", checkout.Root, text.Digest(mark))
		}
	}
	return checkout.Root
}
