package state

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// pollPeriod is for what sends no event: a holder that dies or ages, and a network file system.
const pollPeriod = 200 * time.Millisecond

func (b *fileBackend) watch(ctx context.Context) <-chan struct{} {
	return b.watchEvery(ctx, pollPeriod)
}

func (b *fileBackend) watchEvery(ctx context.Context, period time.Duration) <-chan struct{} {
	ticks := make(chan struct{}, 1)
	folders := b.watchFolders(ctx)
	go func() {
		defer close(ticks)
		defer folders.close()
		poll := time.NewTicker(period)
		defer poll.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-poll.C:
				folders.addMissing(ctx)
			case <-folders.errors: // Events were dropped, and one may have been a release.
			case event := <-folders.events:
				if !event.Has(fsnotify.Remove) || strings.HasPrefix(filepath.Base(event.Name), tempPrefix) {
					continue
				}
			}
			tick(ticks)
		}
	}()
	return ticks
}

// lockFolders watches the folders that hold locks. If the kernel has no watcher to
// spare, its channels are nil and the poll does all the work.
type lockFolders struct {
	backend *fileBackend
	watcher *fsnotify.Watcher
	events  <-chan fsnotify.Event
	errors  <-chan error
}

func (b *fileBackend) watchFolders(ctx context.Context) *lockFolders {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return &lockFolders{}
	}
	folders := &lockFolders{backend: b, watcher: watcher, events: watcher.Events, errors: watcher.Errors}
	folders.addMissing(ctx)
	return folders
}

func (l *lockFolders) addMissing(ctx context.Context) {
	if l.watcher == nil {
		return
	}
	for _, folder := range []string{kindFeatureLease.folder, kindNamedLease.folder} {
		dir := filepath.Join(l.backend.location.dir, folder)
		if slices.Contains(l.watcher.WatchList(), dir) {
			continue
		}
		if d, _ := l.backend.readable(ctx, folder); d != nil {
			_ = l.watcher.Add(dir)
		}
	}
}

func (l *lockFolders) close() {
	if l.watcher != nil {
		_ = l.watcher.Close()
	}
}
