package quiet_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/clawrun/clawrun/test/harness"
)

func TestACommandThatReadsLeavesTheCheckoutAlone(t *testing.T) {
	r := newRig(t, harness.Files{"a/a.go": goFile("a", ""), "b/b.go": goFile("b", "")})
	r.cli = r.cli.WithEnv("CLAWPATCH_STATE_DIR=" + filepath.Join(harness.TempDir(t), "state"))
	r.propose(harness.Files{"a/a.go": goFile("a", highBug)})
	r.repo.Write(harness.Files{"c/new.go": goFile("c", "")})
	// A new time on an unchanged file makes git want to rewrite the index.
	harness.Must(t, os.Chtimes(r.repo.Path("b/b.go"), time.Time{}, time.Now().Add(-time.Hour)))
	before := listing(t, r.repo.Dir)
	for _, command := range []string{
		"map", "ci --since main", "ci --since main --include-dirty", "review --all --dry-run", "review --all",
		"status", "report", "next", "runs", "patches", "locks", "gc --dry-run", "map --explain a/a.go",
	} {
		r.cli.Run(strings.Fields(command)...).WantExit(0)
		if difference := cmp.Diff(before, listing(t, r.repo.Dir)); difference != "" {
			t.Fatalf("%s changed the checkout:\n%s", command, difference)
		}
	}
}

// listing describes everything below dir, .git included. A folder's time shows a file that came and went.
func listing(t *testing.T, dir string) []string {
	var lines []string
	harness.Must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			lines = append(lines, fmt.Sprint(path, info.Size(), info.Mode(), info.ModTime().UnixNano()))
		}
		return err
	}))
	return lines
}
