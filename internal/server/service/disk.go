package service

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// minFreeBytes is too little for a fetch or a checkout, though a few bytes can still be written.
const minFreeBytes = 16 << 20

// checkDisk returns why dir cannot hold another run's files, if it cannot.
func checkDisk(dir string) error {
	var disk syscall.Statfs_t
	// Some network file systems report no size at all.
	if err := syscall.Statfs(dir, &disk); err == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < minFreeBytes {
		return fmt.Errorf("the disk of the state directory is full: less than %d MiB are free", minFreeBytes>>20)
	}
	// Only a write shows a quota, a read-only mount or a lack of inodes.
	probe, err := os.CreateTemp(dir, ".probe-")
	if err == nil {
		_ = os.Remove(probe.Name())
		_, err = probe.Write(make([]byte, 4<<10))
		err = errors.Join(err, probe.Close())
	}
	if err != nil {
		return fmt.Errorf("the state directory cannot be written: %w", err)
	}
	return nil
}
