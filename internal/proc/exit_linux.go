package proc

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// awaitExit blocks until the child has exited, and leaves it unreaped.
func awaitExit(pid int) error {
	for {
		var info unix.Siginfo
		err := unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("waitid", err)
		}
	}
}
