package repo_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/test/harness"
)

type files = harness.Files

func open(t *testing.T, dir string, environ ...string) *repo.Checkout {
	t.Helper()
	cleared := []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + os.TempDir()}
	checkout, err := repo.Open(t.Context(), dir, append(cleared, environ...))
	harness.Must(t, err)
	return checkout
}

func snapshot(t *testing.T, checkout *repo.Checkout, options repo.SnapshotOptions) *repo.Snapshot {
	t.Helper()
	snap, err := checkout.Snapshot(t.Context(), options)
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, snap.Close()) })
	return snap
}

func diff(t *testing.T, checkout *repo.Checkout, options repo.DiffOptions) *repo.Diff {
	t.Helper()
	d, err := checkout.Diff(t.Context(), options)
	harness.Must(t, err)
	return d
}

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if difference := cmp.Diff(wanted, got, cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

func wantContent(t *testing.T, snap *repo.Snapshot, path, wanted string) {
	t.Helper()
	content, err := snap.Read(path)
	harness.Must(t, err)
	want(t, "content of "+path, string(content), wanted)
}

// wantError requires a *repo.Error that mentions phrase, and returns what follows the phrase.
func wantError(t *testing.T, err error, phrase string) string {
	t.Helper()
	problem, ok := errors.AsType[*repo.Error](err)
	if !ok || !strings.Contains(problem.Message, phrase) {
		t.Fatalf("got %v, want a repo.Error with %q", err, phrase)
	}
	_, rest, _ := strings.Cut(problem.Message, phrase)
	return rest
}

func changedPaths(d *repo.Diff) []string {
	var paths []string
	for _, change := range d.Changes {
		paths = append(paths, change.Path)
	}
	return paths
}
