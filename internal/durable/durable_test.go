package durable_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/clawrun/clawrun/internal/durable"
	"github.com/clawrun/clawrun/test/harness"
)

func TestWrite(t *testing.T) {
	for name, c := range map[string]struct {
		before harness.Files
		file   durable.File
		want   string
		mode   os.FileMode
	}{
		"a new file":        {nil, durable.File{Mode: 0o666}, "new", 0o666},
		"the first writer":  {nil, durable.File{Mode: 0o600, KeepExisting: true}, "new", 0o600},
		"the second writer": {harness.Files{"a": "old"}, durable.File{Mode: 0o600, KeepExisting: true}, "old", 0},
		"after a kill":      {harness.Files{"a": "old", "a.tmp": "half"}, durable.File{Mode: 0o755, TempName: "a.tmp"}, "new", 0o755},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "a")
		harness.WriteFiles(t, dir, c.before)
		c.file.Content = []byte("new")
		harness.Must(t, durable.Write(path, c.file))
		entries, err := os.ReadDir(dir)
		harness.Must(t, err)
		info, err := os.Stat(path)
		harness.Must(t, err)
		if got := harness.ReadFile(t, path); got != c.want || len(entries) != 1 || c.mode != 0 && info.Mode() != c.mode {
			t.Errorf("%s: the file holds %q with mode %v, and the folder %v", name, got, info.Mode(), entries)
		}
	}
}

func TestAFailedWriteLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	harness.WriteFiles(t, dir, harness.Files{"folder/a": ""})
	err := durable.Write(filepath.Join(dir, "folder"), durable.File{Mode: 0o600})
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 {
		t.Errorf("got %v, and the folder holds %v", err, entries)
	}
}
