package proc

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// awaitExit blocks until the child has exited, and leaves it unreaped.
// On macOS waitid also returns for a stopped child, so this uses kqueue.
func awaitExit(pid int) error {
	queue, err := unix.Kqueue()
	if err != nil {
		return os.NewSyscallError("kqueue", err)
	}
	defer func() { _ = unix.Close(queue) }()
	watch := make([]unix.Kevent_t, 1)
	unix.SetKevent(&watch[0], pid, unix.EVFILT_PROC, unix.EV_ADD|unix.EV_ONESHOT)
	watch[0].Fflags = unix.NOTE_EXIT
	for {
		// A child that has already exited comes back at once, as an error event.
		_, err := unix.Kevent(queue, watch, make([]unix.Kevent_t, 1), nil)
		if !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("kevent", err)
		}
	}
}
