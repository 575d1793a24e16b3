package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// The test binary becomes a subreaper, which inherits orphans as pid 1 does.
func TestOrphansAreReapedAndOtherChildrenAreNot(t *testing.T) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) }()

	// This child has exited, and its owner has yet to ask for its exit code.
	owned := exec.Command("/bin/sh", "-c", "exit 7")
	if err := errors.Join(owned.Start(), awaitExit(owned.Process.Pid)); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() { reapOrphans(ctx, time.Hour); close(stopped) }()
	defer func() { stop(); <-stopped }()

	for range 10 {
		result, err := Run(ctx, script("sleep 60 & echo $!; exit 5"))
		if err != nil || result.ExitCode != 5 {
			t.Fatalf("got %+v, %v", result, err)
		}
		var orphan int
		if _, err := fmt.Sscan(string(result.Stdout), &orphan); err != nil {
			t.Fatal(err)
		}
		// Reaping sends no event. A zombie can still be signalled.
		for deadline := time.Now().Add(30 * time.Second); unix.Kill(orphan, 0) == nil; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%d is still a zombie", orphan)
			}
		}
	}
	if err := owned.Wait(); owned.ProcessState.ExitCode() != 7 {
		t.Errorf("the exit code was stolen: %v", err)
	}
}

func TestAZombieThatNobodyClaimsIsReapedInTheEnd(t *testing.T) {
	child, err := os.StartProcess("/bin/sh", []string{"sh", "-c", ":"}, &os.ProcAttr{})
	if err != nil {
		t.Fatal(err)
	}
	if err := awaitExit(child.Pid); err != nil {
		t.Fatal(err)
	}
	isLeft := func() bool { return slices.ContainsFunc(zombies(), func(z zombie) bool { return z.pid == child.Pid }) }
	waiting := sweep(nil, time.Hour)
	if !isLeft() {
		t.Fatal("reaped before its owner had a chance")
	}
	if sweep(waiting, 0); isLeft() {
		t.Error("never reaped")
	}
}
