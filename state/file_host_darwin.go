package state

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func identify() identity {
	self := identity{pid: os.Getpid()}
	self.hostname, _ = os.Hostname()
	self.bootID, _ = unix.Sysctl("kern.bootsessionuuid")
	self.start = findProcess(self.pid).start
	return self
}

func findProcess(pid int) process {
	const zombie = 5 // SZOMB in sys/proc.h
	if errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
		return process{state: processGone}
	}
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}
	}
	if info.Proc.P_stat == zombie {
		return process{state: processDefunct}
	}
	started := time.Unix(info.Proc.P_starttime.Unix())
	return process{state: processAlive, start: uint64(started.UnixMicro()), age: time.Since(started), self: pid == os.Getpid()}
}

// touchDescriptor passes no time, so that a file server stamps the file by its own clock.
func touchDescriptor(fd int) error { return unix.Futimes(fd, nil) }

func networkFileSystem(dir string) string {
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil || stat.Flags&unix.MNT_LOCAL != 0 {
		return ""
	}
	return unix.ByteSliceToString(stat.Fstypename[:])
}
