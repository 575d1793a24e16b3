package engine

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// sharedImage is built by the first test that asks for it, and removed by [Main].
type sharedImage struct {
	tag   string
	mutex sync.Mutex
	ready bool
}

var (
	baseImage = sharedImage{tag: "clawrun-test-base:" + sessionTag}
	appImage  = sharedImage{tag: "clawrun-test:" + sessionTag}
)

func (s *sharedImage) get(t testing.TB, build func(tag string)) string {
	t.Helper()
	Require(t)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.ready {
		build(s.tag)
		s.ready = true
	}
	return s.tag
}

// BaseImage returns a stand-in for Debian with git, sh and a few tools, or the image that
// CLAWRUN_TEST_BASE_IMAGE names.
func BaseImage(t testing.TB) string {
	t.Helper()
	if given := os.Getenv("CLAWRUN_TEST_BASE_IMAGE"); given != "" {
		return given
	}
	return baseImage.get(t, func(tag string) { importImage(t, tag, nil) })
}

// Image returns the Dockerfile's last stage around [harness.Binary], which saves compiling again.
func Image(t testing.TB) string {
	t.Helper()
	return appImage.get(t, func(tag string) {
		dockerfile := harness.ReadFile(t, filepath.Join(harness.Root(t), "Dockerfile"))
		lastStage := dockerfile[strings.LastIndex(dockerfile, "\nFROM "):]
		dir := t.TempDir()
		harness.WriteFiles(t, dir, harness.Files{
			"Dockerfile": "ARG BASE_IMAGE\nFROM scratch AS build\nCOPY clawrun /out/clawrun" + lastStage,
		})
		harness.Must(t, os.WriteFile(filepath.Join(dir, "clawrun"), []byte(harness.ReadFile(t, harness.Binary(t))), 0o755))
		build(t, tag, dir)
	})
}

// BuildDockerfile builds the repository's Dockerfile as it is, on stand-in base images.
// Each of buildArgs is NAME=value.
func BuildDockerfile(t testing.TB, buildArgs ...string) string {
	t.Helper()
	Require(t)
	tag := "clawrun-test-dockerfile:" + uniqueName()
	build(t, tag, harness.Root(t), append([]string{"GO_IMAGE=" + goImage(t)}, buildArgs...)...)
	removeLater(t, "rmi", "--force", tag)
	return tag
}

func build(t testing.TB, tag, dir string, buildArgs ...string) {
	t.Helper()
	args := []string{"build", "--network", "host", "--force-rm"}
	for _, arg := range append([]string{"BASE_IMAGE=" + BaseImage(t)}, buildArgs...) {
		args = append(args, "--build-arg", arg)
	}
	// A compile may outlast harness.Patience, so only the test's own timeout applies.
	run := func(args ...string) {
		if output, err := exec.CommandContext(t.Context(), "docker", args...).CombinedOutput(); err != nil {
			t.Fatalf("docker build: %v\n%s", err, output)
		}
	}
	// The build stage's image would stay behind for ever if it had no tag to remove it by.
	run(append(args, "--target", "build", "--tag", tag+"-build", dir)...)
	removeLater(t, "rmi", "--force", tag+"-build")
	run(append(args, "--tag", tag, dir)...)
}
