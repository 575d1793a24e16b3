package harness

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

var (
	moduleRoot = sync.OnceValues(findModuleRoot)
	// builds maps a package and a target system to a function that builds it once.
	builds sync.Map
)

// Root returns the directory that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	root, err := moduleRoot()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// Binary returns the path of the clawrun binary under test.
func Binary(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests through the binary")
	}
	given := os.Getenv("CLAWRUN_TEST_BINARY")
	if given == "" {
		return Build(t, "cmd/clawrun", "")
	}
	if _, err := os.Stat(given); err != nil || !filepath.IsAbs(given) {
		t.Fatalf("CLAWRUN_TEST_BINARY=%s must be the absolute path of a binary", given)
	}
	return given
}

// Build returns the path of a static build of the main package in dir, which is relative to
// [Root]. An empty goos means this system.
func Build(t testing.TB, dir, goos string) string {
	t.Helper()
	root := Root(t)
	once, _ := builds.LoadOrStore([2]string{dir, goos},
		sync.OnceValues(func() (string, error) { return build(root, dir, goos) }))
	binary, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// build always writes to the same path for a checkout. The go command links nothing when its
// output is up to date, so the test packages of one run share one link.
func build(root, dir, goos string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	checkout := sha256.Sum256([]byte(root))
	binary := filepath.Join(cache, "clawrun-test", fmt.Sprintf("%x", checkout[:6]), goos, path.Base(dir))
	if err := os.MkdirAll(filepath.Dir(binary), 0o755); err != nil {
		return "", err
	}
	lock, err := os.Create(binary + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Name(), err)
	}

	command := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./"+dir)
	command.Dir = root
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos)
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", dir, err, output)
	}
	return binary, noteSources(root)
}

// noteSources opens the product's directories. go test caches a result until something that
// the test opened changes, and would otherwise not see that the binary has.
func noteSources(root string) error {
	for _, dir := range []string{"cmd", "internal", "state", "workflow"} {
		err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func findModuleRoot() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("no go.mod at or above %s", start)
}
