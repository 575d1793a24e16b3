package agent

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

func TestOnlyAbandonedScratchIsRemoved(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	options := Options{Settings: config.Provider{Name: config.ProviderClaude, Claude: config.Claude{Bin: "true"}}, Dir: t.TempDir()}
	options.Environ = config.Environ{"PATH=/usr/bin:/bin", "TMPDIR=" + t.TempDir()}
	parent, long := options.Environ.Get("TMPDIR"), time.Now().Add(-2*scratchGrace)
	live, err := newScratchDir(parent)
	must(err)
	defer live.remove()
	killed, young, foreign := filepath.Join(parent, scratchPrefix+"1"), filepath.Join(parent, scratchPrefix+"2"), filepath.Join(parent, scratchPrefix+"notes")
	for _, dir := range []string{killed, young, foreign} {
		must(os.MkdirAll(filepath.Join(dir, "config"), 0o700))
	}
	for _, dir := range []string{live.path(), killed, foreign} {
		must(os.Chtimes(dir, long, long))
	}
	agent, failed := New(options)
	if failed != nil {
		t.Fatal(failed)
	}
	if _, failed := agent.Call(t.Context(), attempt.Request{}); failed == nil || failed.Kind != attempt.Malformed {
		t.Fatalf("got %v, want a malformed reply", failed)
	}
	for _, dir := range []string{live.path(), killed, young, foreign} {
		if _, err := os.Stat(dir); (err != nil) != (dir == killed) {
			t.Errorf("%s: %v", dir, err)
		}
	}
}
