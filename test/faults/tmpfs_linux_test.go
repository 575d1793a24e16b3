package faults

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// tmpfs is a small file system in a mount namespace of its own. That needs no root, and leaves
// no mount behind however the test ends.
type tmpfs struct {
	t *testing.T
	// inside is its path for processes in the namespace, and outside its path for the test.
	inside, outside string
	enter           []string
}

func newTmpfs(t *testing.T) *tmpfs {
	t.Helper()
	unshare, dir := harness.Program(t, "unshare"), harness.TempDir(t)
	if output, err := exec.Command(unshare, "--map-root-user", "--mount", "true").CombinedOutput(); err != nil {
		harness.Missing(t, "user namespaces: %v: %s", err, output)
	}
	command := exec.Command(unshare, "--map-root-user", "--mount",
		"sh", "-ec", `mount -t tmpfs -o size=2m,mode=700 tmpfs "$0"; echo mounted; exec cat`, dir)
	// The pipe keeps cat, and so the namespace, alive as long as the test.
	_, err := command.StdinPipe()
	harness.Must(t, err)
	keeper := harness.Start(t, command)
	keeper.WaitStdout("mounted")
	return &tmpfs{
		t: t, inside: dir, outside: fmt.Sprintf("/proc/%d/root%s", keeper.PID(), dir),
		enter: []string{harness.Program(t, "nsenter"), "--target", strconv.Itoa(keeper.PID()), "--user", "--mount", "--preserve-credentials"},
	}
}

// prepare makes a command run in the namespace.
func (f *tmpfs) prepare(command *exec.Cmd) {
	command.Path, command.Args = f.enter[0], slices.Concat(f.enter, []string{"--wdns=" + command.Dir}, command.Args)
}

func (f *tmpfs) run(args ...string) {
	f.t.Helper()
	harness.Start(f.t, exec.Command(f.enter[0], slices.Concat(f.enter[1:], args)...)).Wait().WantExit(0)
}

// fill uses up all the space, and returns a function that frees it.
func (f *tmpfs) fill() (free func()) {
	f.t.Helper()
	ballast := f.outside + "/ballast"
	if err := os.WriteFile(ballast, make([]byte, 4<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		f.t.Fatalf("filling the file system gave %v", err)
	}
	return func() { harness.Must(f.t, os.Remove(ballast)) }
}

// freeze makes the file system read-only, and returns a function that undoes that.
func (f *tmpfs) freeze() (thaw func()) {
	f.t.Helper()
	// A remount is refused while a run has its lease open, so a read-only view goes on top.
	f.run("mount", "--bind", "-o", "ro", f.inside, f.inside)
	return func() { f.run("umount", f.inside) }
}
