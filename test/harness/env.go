package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// basicTools is all that PATH offers besides git, so that provider detection finds no agent
// that happens to be installed.
var basicTools = []string{
	"sh", "cat", "chmod", "cp", "cut", "dirname", "echo", "env", "false", "grep", "head", "kill", "ls", "mkdir",
	"mkfifo", "mv", "printf", "rm", "sed", "sleep", "sort", "tail", "tee", "test", "touch", "tr", "true", "wc", "yes",
}

// gitEnv keeps the user's git settings out, and names an author.
var gitEnv = []string{
	"GIT_CONFIG_NOSYSTEM=1",
	"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.invalid",
	"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.invalid",
}

// Env returns a cleared environment: an empty HOME and TMPDIR, a git identity, and a PATH of
// one directory, bin, that holds git and basic shell tools. A test may add programs to bin.
func Env(t testing.TB) (env []string, bin string) {
	t.Helper()
	base := TempDir(t)
	bin, home, tmp := filepath.Join(base, "bin"), filepath.Join(base, "home"), filepath.Join(base, "tmp")
	for _, dir := range []string{bin, home, tmp} {
		Must(t, os.Mkdir(dir, 0o755))
	}
	Must(t, os.Symlink(Program(t, "git"), filepath.Join(bin, "git")))
	for _, name := range basicTools {
		if path, err := exec.LookPath(name); err == nil {
			Must(t, os.Symlink(path, filepath.Join(bin, name)))
		}
	}
	return append([]string{"PATH=" + bin, "HOME=" + home, "TMPDIR=" + tmp}, gitEnv...), bin
}

// TempDir is t.TempDir with symlinks resolved, so that it equals the paths that git prints.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	return dir
}

// Must ends the test if a step of its set-up failed.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
