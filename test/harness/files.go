package harness

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// WriteFiles writes files below dir, and makes the directories that they need.
func WriteFiles(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		Must(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

// ReadFile returns the content of a file. It unpacks a stored result, so that a search for a secret sees it.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	Must(t, err)
	if strings.HasSuffix(path, ".jsonl.gz") {
		zip, err := gzip.NewReader(bytes.NewReader(content))
		Must(t, err)
		content, err = io.ReadAll(zip)
		Must(t, err)
	}
	return string(content)
}

// Records decodes every <stateDir>/<folder>/*.json in the order of their names, as another
// program would read them: Records[state.Run](t, repo.StateDir(), "runs").
func Records[T any](t testing.TB, stateDir, folder string) []T {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(stateDir, folder, "*.json"))
	Must(t, err)
	records := make([]T, len(paths))
	for i, path := range paths {
		if err := json.Unmarshal([]byte(ReadFile(t, path)), &records[i]); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
	}
	return records
}
