package agent

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	scratchPrefix = "clawrun-agent-"
	// scratchGrace covers the moment between making a directory and locking it.
	scratchGrace = time.Minute
)

// scratchDir is a temporary directory whose owner holds a kernel lock on it. One that is
// not locked was left by a killed process.
type scratchDir struct{ handle *os.File }

func newScratchDir(parent string) (*scratchDir, error) {
	path, err := os.MkdirTemp(parent, scratchPrefix)
	if err != nil {
		return nil, err
	}
	dir, err := openScratchDir(path)
	if err != nil {
		_ = os.Remove(path)
		return nil, err
	}
	dir.tryLock() // Where locks do not work, no sweep gets one either.
	return dir, nil
}

func openScratchDir(path string) (*scratchDir, error) {
	handle, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	return &scratchDir{handle}, nil
}

func (d *scratchDir) path() string { return d.handle.Name() }

func (d *scratchDir) tryLock() bool {
	return syscall.Flock(int(d.handle.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// remove leaves what it cannot delete to a later sweep.
func (d *scratchDir) remove() {
	_ = os.RemoveAll(d.path())
	_ = d.handle.Close()
}

// removeAbandonedScratch is housekeeping, so it passes over whatever it cannot read.
func removeAbandonedScratch(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		// MkdirTemp ends a name with digits.
		if suffix, ours := strings.CutPrefix(entry.Name(), scratchPrefix); !ours || strings.Trim(suffix, "0123456789") != "" {
			continue
		}
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < scratchGrace {
			continue
		}
		dir, err := openScratchDir(filepath.Join(parent, entry.Name()))
		switch {
		case err != nil:
		case dir.tryLock():
			dir.remove()
		default:
			_ = dir.handle.Close()
		}
	}
}
