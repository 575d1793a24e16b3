package proc

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/clawrun/clawrun/internal/wait"
)

const (
	sweepPause = 50 * time.Millisecond
	// ownerPatience is how long a zombie that os/exec may have started is left to its owner.
	ownerPatience = 30 * time.Second
)

// ReapOrphans collects the dead processes that pid 1 inherits, until ctx ends.
// In any other process it returns at once.
func ReapOrphans(ctx context.Context) {
	if os.Getpid() == 1 {
		reapOrphans(ctx, ownerPatience)
	}
}

// reapOrphans never waits for "any child": that would steal exit codes from os/exec.
func reapOrphans(ctx context.Context, patience time.Duration) {
	died := make(chan os.Signal, 1)
	signal.Notify(died, syscall.SIGCHLD)
	defer signal.Stop(died)
	var waiting map[zombie]time.Time
	for {
		waiting = sweep(waiting, patience)
		var again <-chan time.Time
		if len(waiting) > 0 {
			again = time.After(patience / 4)
		}
		select {
		case <-ctx.Done():
			return
		case <-died:
		case <-again:
		}
		// The pause lets one sweep serve a burst of deaths.
		if wait.For(ctx, sweepPause) != nil {
			return
		}
	}
}

type zombie struct{ pid, group int }

// sweep reaps what it may, and returns the other zombies with the time each was first seen.
func sweep(seen map[zombie]time.Time, patience time.Duration) map[zombie]time.Time {
	children.starting.Lock()
	defer children.starting.Unlock()
	waiting := map[zombie]time.Time{}
	for _, dead := range zombies() {
		if _, ours := children.pids.Load(dead.pid); ours {
			continue
		}
		since, known := seen[dead]
		if !known {
			since = time.Now()
		}
		// A child that was started outside this package is in our group or leads its own.
		mayHaveOwner := dead.group == syscall.Getpgrp() || dead.group == dead.pid
		if mayHaveOwner && time.Since(since) < patience {
			waiting[dead] = since
			continue
		}
		// An error means that its owner came first.
		_, _ = syscall.Wait4(dead.pid, nil, syscall.WNOHANG, nil)
	}
	return waiting
}

// zombies lists our dead children. Without /proc it finds none.
func zombies() []zombie {
	entries, _ := os.ReadDir("/proc")
	var found []zombie
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if err != nil {
			continue
		}
		var state string
		var parent, group int
		// The fields follow the program's name, which may hold anything.
		fields := string(stat[bytes.LastIndexByte(stat, ')')+1:])
		if _, err := fmt.Sscan(fields, &state, &parent, &group); err == nil && state == "Z" && parent == os.Getpid() {
			found = append(found, zombie{pid: pid, group: group})
		}
	}
	return found
}
