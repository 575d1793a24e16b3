package harness

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// Missing ends a test that lacks a service, a program or a privilege. It skips and says why,
// or fails under CLAWRUN_TEST_STRICT=1, so that CI cannot pass by skipping.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	reason := fmt.Sprintf(format, args...)
	if os.Getenv("CLAWRUN_TEST_STRICT") == "1" {
		t.Fatalf("missing, and CLAWRUN_TEST_STRICT=1 allows no skip: %s", reason)
	}
	t.Skipf("missing: %s", reason)
}

// Program returns the path of a program on the test's own PATH, or calls [Missing].
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%s is not on PATH", name)
	}
	return path
}
