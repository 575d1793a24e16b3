package postgres

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// These stand in for package harness, which imports state and so is closed to state's own tests.

const patience = 2 * time.Minute

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// findProgram skips the test if the program is missing, or fails it under CLAWRUN_TEST_STRICT=1.
func findProgram(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CLAWRUN_TEST_STRICT") == "1" {
		t.Fatalf("missing, and CLAWRUN_TEST_STRICT=1 allows no skip: %s is not on PATH", name)
	}
	if err != nil {
		t.Skipf("missing: %s is not on PATH", name)
	}
	return path
}
