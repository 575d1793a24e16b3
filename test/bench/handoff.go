package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// handoff times the gap between one run's release of a feature and the claim by a run that waits for it.
func (b *bench) handoff(ctx context.Context) error {
	repo, err := b.syntheticRepo(ctx, 1)
	if err != nil {
		return err
	}
	var gaps samples
	for range b.handoffs {
		gap, err := b.handOver(ctx, b.programs[0], repo)
		if err != nil {
			return err
		}
		gaps = append(gaps, sample{Time: gap})
	}
	peer := "-"
	if len(b.programs) > 1 {
		gap, err := b.handOver(ctx, b.programs[1], repo)
		if refused, ok := errors.AsType[refusal](err); ok {
			peer = fmt.Sprint("does not wait: exit ", int(refused))
		} else if err != nil {
			return err
		} else {
			peer = showTime(gap)
		}
	}
	b.addLatency("release to the waiter's claim", gaps, peer)
	return nil
}

// refusal is the exit code of a run that ended instead of waiting.
type refusal int

func (r refusal) Error() string {
	return fmt.Sprintf("the second run did not wait, and exited %d", int(r))
}

func (b *bench) handOver(ctx context.Context, p program, repo string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t, err := b.mappedTrial(ctx, p, repo)
	if err != nil {
		return 0, err
	}
	ids, err := t.owners(1)
	if err != nil {
		return 0, err
	}
	release := func() error { return writeFile(t.file("release"), "") }
	holder := t.with(holdVariable+"="+t.file("release")).command(ctx, "review", "--feature", ids[0])
	if err := holder.Start(); err != nil {
		return 0, err
	}
	defer func() { _, _ = release(), holder.Wait() }() // The measurement has its own error.
	if _, err := t.awaitCalls(ctx, 1); err != nil {
		return 0, err
	}
	// With the holder's question, the waiter would read the answer and make no claim.
	ended, err := startWaiter(ctx, t.command(ctx, "review", "--feature", ids[0], "--model", "another"), t.file("waiter.log"))
	if err != nil {
		return 0, err
	}
	gap, err := watchHandoff(ctx, t.file("state/locks/"+ids[0]+".json"), release)
	return gap, errors.Join(err, <-ended)
}

// startWaiter returns once the run says that it waits. The channel gives the run's outcome.
func startWaiter(ctx context.Context, waiter *exec.Cmd, logPath string) (<-chan error, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	waiter.Stderr = log
	if err := waiter.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- waiter.Wait() }()
	err = await(ctx, "the second run to wait", func() bool {
		printed, _ := os.ReadFile(logPath) // It is read again on the next turn.
		return len(ended) > 0 || strings.Contains(string(printed), "lock-wait")
	})
	if err == nil && len(ended) > 0 {
		err = refusal(waiter.ProcessState.ExitCode())
	}
	return ended, err
}

// watchHandoff calls release, and returns the time from the lock file's removal to its return.
func watchHandoff(ctx context.Context, lock string, release func() error) (time.Duration, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return 0, err
	}
	defer watcher.Close()
	if err := errors.Join(watcher.Add(filepath.Dir(lock)), release()); err != nil {
		return 0, err
	}
	var released time.Time
	for {
		select {
		case event := <-watcher.Events:
			if event.Name == lock && event.Has(fsnotify.Remove) {
				released = time.Now()
			} else if event.Name == lock && event.Has(fsnotify.Create) && !released.IsZero() {
				return time.Since(released), nil
			}
		case err := <-watcher.Errors:
			return 0, fmt.Errorf("watch the locks: %w", err)
		case <-ctx.Done():
			return 0, fmt.Errorf("wait for the claim: %w", ctx.Err())
		}
	}
}
