package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"
)

// lockFile is the content of a lock. A plain one, as clawpatch writes it, has only the Holder.
type lockFile struct {
	Holder
	// Token is new for each tenure. It is what the fence compares.
	Token string `json:"token,omitempty"`
	// BootID, Device and Inode say which kernel's lock on which file proves the holder alive.
	BootID string `json:"bootId,omitempty"`
	Device uint64 `json:"device,omitempty,string"`
	Inode  uint64 `json:"inode,omitempty,string"`
	// Namespaces and ProcessStart tell the holder from another process with its pid.
	Namespaces   namespaces `json:"namespaces,omitempty"`
	ProcessStart uint64     `json:"processStart,omitempty,string"`
	// Witness names the holder's witness file, if it has one.
	Witness   string `json:"witness,omitempty"`
	RenewalMS int64  `json:"renewalMs,omitempty"`
}

// namespaces holds a process's Linux namespaces, as inode numbers by type.
type namespaces map[namespaceType]uint64

type namespaceType string

const pidNamespace namespaceType = "pid"

func parseLock(data []byte) (*lockFile, error) {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, byteOrderMark))
	if len(data) == 0 {
		return nil, errors.New("it is empty")
	}
	var lock lockFile
	if json.Unmarshal(data, &lock) != nil {
		return nil, errors.New("it is cut short or not a lock")
	}
	// A pid of zero or less would address a whole group of processes.
	if lock.RunID == "" || lock.PID <= 0 || lock.PID > math.MaxInt32 {
		return nil, errors.New("it names no holder")
	}
	return &lock, nil
}

func (l *lockFile) encode() ([]byte, error) {
	data, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encode lock: %w", err)
	}
	return append(data, '\n'), nil
}

func (l *lockFile) plain() bool { return l.Token == "" }

// renewal is zero for a lock that is not renewed. It is capped so that no lock can ask to be kept for ever.
func (l *lockFile) renewal() time.Duration {
	if l.plain() {
		return 0
	}
	return time.Duration(min(max(l.RenewalMS, 1), time.Hour.Milliseconds())) * time.Millisecond
}

// identity describes this process. A field that cannot be known is zero.
type identity struct {
	hostname, bootID string
	pid              int
	start            uint64
	namespaces       namespaces
}

// process is what this host says of a pid.
type process struct {
	state processState
	// start is when it started, in the unit of lockFile.ProcessStart, and age is how
	// long ago that was. Both are zero if unknown.
	start uint64
	age   time.Duration
	// self is true for this process and for its threads.
	self bool
}

type processState int

const (
	processUnknown processState = iota
	processAlive
	processDefunct
	processGone
)
