package state

import (
	"encoding/hex"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// witnessDir is fixed, so that every process of a container looks in the same place.
	witnessDir    = "/tmp"
	witnessPrefix = ".clawrun-witness-"
	// witnessLife is how long the witness of a killed process is kept.
	witnessLife = 24 * time.Hour
)

// witness tells a restarted container from a live twin with the same hostname, when the
// operator does not trust kernel locks on the state volume. It is an empty file with a
// random name on the container's own disk, locked for as long as the store is open.
// Whoever finds that very file unlocked knows that its process has ended. A twin does
// not find it, or finds it locked, and learns nothing.
type witness struct {
	dir  plainFS
	once sync.Once
	id   string
	file file
}

// own returns the id of this store's witness, or "" if none can be made.
func (w *witness) own() string {
	w.once.Do(func() {
		w.removeOld()
		id := randomHex(16)
		f, err := w.dir.open(witnessPrefix+id, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return
		}
		w.id, w.file = id, f
		if locked, _ := f.tryLock(syscall.LOCK_EX); !locked {
			w.remove()
			w.id, w.file = "", nil
		}
	})
	return w.id
}

func (w *witness) isFree(id string) bool {
	if _, err := hex.DecodeString(id); err != nil || id == "" {
		return false
	}
	f, err := w.dir.open(witnessPrefix+id, os.O_RDONLY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	locked, err := lockedByOthers(f)
	return err == nil && !locked
}

func (w *witness) close() {
	w.once.Do(func() {})
	if w.file != nil {
		w.remove()
	}
}

func (w *witness) remove() {
	_ = w.dir.Remove(witnessPrefix + w.id)
	unlockAndClose(w.file)
}

func (w *witness) removeOld() {
	entries, _ := os.ReadDir(string(w.dir))
	for _, entry := range entries {
		id, ok := strings.CutPrefix(entry.Name(), witnessPrefix)
		if !ok {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > witnessLife && w.isFree(id) {
			_ = w.dir.Remove(entry.Name())
		}
	}
}
