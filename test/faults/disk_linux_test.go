package faults

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// diskFault makes a rig whose state can be broken, and a function that breaks it until mended.
type diskFault func(t *testing.T) (r *rig, breakDisk func() (mend func()))

func rigOnTmpfs(t *testing.T) (*rig, *tmpfs) {
	t.Helper()
	disk := newTmpfs(t)
	r := newUnmappedRig(t, 3, "CLAWPATCH_STATE_DIR="+disk.inside+"/state")
	r.CLI, r.state = r.WithPrepare(disk.prepare), disk.outside+"/state"
	r.initAndMap()
	return r, disk
}

func fullDisk(t *testing.T) (*rig, func() func()) {
	r, disk := rigOnTmpfs(t)
	return r, disk.fill
}

func readOnlyDisk(t *testing.T) (*rig, func() func()) {
	r, disk := rigOnTmpfs(t)
	return r, disk.freeze
}

func forbiddenDisk(t *testing.T) (*rig, func() func()) {
	r := newRig(t, 3)
	if os.Geteuid() == 0 {
		// Permissions do not bind root. In this namespace the same files belong to an ordinary user.
		r.CLI = r.WithPrepare(func(command *exec.Cmd) {
			command.SysProcAttr = &syscall.SysProcAttr{
				Cloneflags:  syscall.CLONE_NEWUSER,
				UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}},
				GidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getegid(), Size: 1}},
			}
		})
		if err := r.Command("--version").Run(); err != nil {
			harness.Missing(t, "user namespaces: %v", err)
		}
	}
	chmodDirs := func(mode fs.FileMode) {
		harness.Must(t, filepath.WalkDir(r.state, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			return os.Chmod(path, mode)
		}))
	}
	mend := func() { chmodDirs(0o700) }
	t.Cleanup(mend)
	return r, func() func() { chmodDirs(0o500); return mend }
}

func TestUnwritableStateIsNamedBeforeAnyCall(t *testing.T) {
	t.Parallel()
	for cause, fault := range map[syscall.Errno]diskFault{syscall.ENOSPC: fullDisk, syscall.EROFS: readOnlyDisk, syscall.EACCES: forbiddenDisk} {
		t.Run(cause.Error(), func(t *testing.T) {
			t.Parallel()
			r, breakDisk := fault(t)
			mend := breakDisk()
			r.Run("review", "--all").WantExit(1).WantStderr(cause.Error()).WantAbsent("lock-wait", "feature locked")
			r.model.WantCount(0)
			r.Run("doctor").WantStdout(cause.Error())
			for _, reader := range []string{"status", "report", "locks"} {
				r.Run(reader).WantExit(0)
			}

			mend()
			r.finish()
			r.model.WantCount(3)
		})
	}
}

func TestAnUnwritableCacheIsNamedBeforeAnyCall(t *testing.T) {
	t.Parallel()
	for cause, fault := range map[syscall.Errno]diskFault{syscall.ENOSPC: fullDisk, syscall.EROFS: readOnlyDisk, syscall.EACCES: forbiddenDisk} {
		t.Run(cause.Error(), func(t *testing.T) {
			t.Parallel()
			r, breakDisk := fault(t)
			// The rig's state directory serves as the cache of other ones.
			cache := harness.JSON[struct{ StateDir string }](r.Run("doctor", "--json")).StateDir
			withCache := func() *harness.CLI {
				return r.WithEnv("CLAWPATCH_CACHE_DIR="+cache, "CLAWPATCH_STATE_DIR="+harness.TempDir(t))
			}
			mend := breakDisk()
			withCache().Run("ci", "--all").WantExit(1).WantStderr("no answer could be stored", cache, cause.Error())
			withCache().Run("doctor").WantExit(1).WantStdout(cause.Error())
			r.model.WantCount(0)

			mend()
			withCache().Run("ci", "--all").WantExit(0)
			defer breakDisk()()
			withCache().Run("ci", "--all").WantExit(0) // Reading needs no write.
			r.model.WantCount(3)
		})
	}
}

func TestAnAnswerWaitsForTheDisk(t *testing.T) {
	t.Parallel()
	for cause, fault := range map[syscall.Errno]diskFault{syscall.ENOSPC: fullDisk, syscall.EROFS: readOnlyDisk, syscall.EACCES: forbiddenDisk} {
		t.Run(cause.Error(), func(t *testing.T) {
			t.Parallel()
			r, breakDisk := fault(t)
			process, gate := r.startHeld(1, "review", "--all", "--jobs", "1")
			mend := breakDisk()
			gate.Release()
			process.WaitStderr("for the disk")
			r.model.WantCount(1)
			mend()
			process.Wait().WantExit(0).WantStderr(cause.Error())
			r.model.WantCount(3)
		})
	}
}

func TestStateThatStaysUnwritableStopsTheRunAndLosesOnlyTheCallInFlight(t *testing.T) {
	t.Parallel()
	for cause, fault := range map[syscall.Errno]diskFault{syscall.ENOSPC: fullDisk, syscall.EROFS: readOnlyDisk, syscall.EACCES: forbiddenDisk} {
		t.Run(cause.Error(), func(t *testing.T) {
			t.Parallel()
			r, breakDisk := fault(t)
			r.CLI = r.WithEnv("CLAWPATCH_DISK_WAIT_MS=300")
			process, gate := r.startHeld(1, "review", "--all", "--jobs", "1")
			mend := breakDisk()
			gate.Release()
			process.Wait().WantExit(1).WantStderr(cause.Error()).WantAbsent("feature-done", "feature locked")
			// Nothing more is paid for that could not be kept.
			r.model.WantCount(1)

			mend()
			r.finish()
			r.model.WantCount(4)
		})
	}
}

func TestAReadOnlyCheckoutIsToldToKeepItsStateElsewhere(t *testing.T) {
	t.Parallel()
	r, _ := forbiddenDisk(t)
	checkout := harness.NewRepo(t, harness.Packages(1)).Dir
	harness.Must(t, os.Chmod(checkout, 0o500))
	t.Cleanup(func() { harness.Must(t, os.Chmod(checkout, 0o700)) })
	r.WithDir(checkout).Run("ci", "--state-dir", ".clawpatch").WantExit(1).WantStderr("give --state-dir a folder outside")
	r.WithDir(checkout).Run("ci", "--state-dir", harness.TempDir(t)).WantExit(0)
}

func TestATurnThatWaitsForTheDiskIsServedOnce(t *testing.T) {
	t.Parallel()
	r, breakDisk := fullDisk(t)
	r.model.Handle("", harness.LookUp(harness.Search("Total")))
	process, gate := r.startHeld(1, "review", "--lookups", "5")
	mend := breakDisk()
	gate.Release()
	process.WaitStderr("for the disk")
	mend()
	process.Wait().WantExit(0)
	if r.model.WantCount(2); len(r.model.Calls()[1].Results) != 1 {
		t.Errorf("the second call has the results %+v", r.model.Calls()[1].Results)
	}
}
