// Package intake turns files in the inbox and deliveries from forges into runs and commands.
package intake

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
)

const (
	rejectedFolder = "rejected"
	// takenPrefix starts the name of a file that is being accepted. The random part that follows
	// is the run's idempotency key, so neither a kill nor a second server makes two runs of it.
	takenPrefix = ".taken-"
	// pollPeriod is for a file system that sends no events.
	pollPeriod = time.Second
	// settleTime is how long a file must stand still before it is rejected for anything.
	settleTime = time.Second
	// maxLabelBytes leaves room in a name for what we add to it.
	maxLabelBytes = 150
)

// Inbox accepts the *.json files that are dropped into a folder.
type Inbox struct {
	Dir     string
	Service *service.Service

	// complaints holds what the last scan logged, so that lasting trouble is logged once.
	complaints map[string]bool
}

// Watch scans the folder at each change and once a second, until stop is closed.
func (in *Inbox) Watch(ctx context.Context, stop <-chan struct{}) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		watcher = &fsnotify.Watcher{} // With no watcher to spare, the poll does all the work.
	} else {
		defer watcher.Close()
	}
	poll := time.NewTicker(pollPeriod)
	defer poll.Stop()
	for {
		if os.MkdirAll(in.Dir, 0o770) == nil && err == nil && len(watcher.WatchList()) == 0 {
			_ = watcher.Add(in.Dir)
		}
		in.scan(ctx, stop)
		select {
		case <-watcher.Events:
		case <-watcher.Errors:
		case <-poll.C:
		case <-stop:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (in *Inbox) scan(ctx context.Context, stop <-chan struct{}) {
	earlier := in.complaints
	in.complaints = map[string]bool{}
	complain := func(name string, err error) {
		// A file that is gone was taken by another server.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && ctx.Err() == nil {
			if in.complaints[err.Error()] = true; !earlier[err.Error()] {
				in.Service.Log.Warn("inbox: will try again", "file", name, "error", err)
			}
		}
	}
	entries, err := os.ReadDir(in.Dir)
	complain(".", err)
	for _, entry := range entries {
		select {
		case <-stop:
			return
		default:
		}
		var err error
		switch name := entry.Name(); {
		case strings.HasPrefix(name, takenPrefix):
			err = in.accept(ctx, name)
		case !strings.HasPrefix(name, ".") && strings.EqualFold(filepath.Ext(name), ".json"):
			err = in.take(ctx, name)
		}
		if complain(entry.Name(), err); errors.Is(err, queue.ErrFull) {
			return
		}
	}
}

// take leaves a file alone for as long as its writer may still be at work.
func (in *Inbox) take(ctx context.Context, name string) error {
	info, err := os.Lstat(in.path(name))
	if err != nil {
		return err
	}
	if _, err := in.read(name); err != nil {
		patience := settleTime
		if errors.Is(err, service.ErrIncomplete) || errors.Is(err, fs.ErrPermission) {
			patience = in.Service.Settings.Current().Server.InboxWait
		}
		// A time far in the future is no reason to wait for ever.
		if time.Since(info.ModTime()).Abs() < patience {
			return nil
		}
	}
	taken := takenPrefix + rand.Text() + "-" + strings.ToValidUTF8(name[max(0, len(name)-maxLabelBytes):], "")
	if err := os.Rename(in.path(name), in.path(taken)); err != nil {
		return err
	}
	return in.accept(ctx, taken)
}

func (in *Inbox) accept(ctx context.Context, taken string) error {
	key, name, _ := strings.Cut(strings.TrimPrefix(taken, takenPrefix), "-")
	ask, err := in.read(taken)
	if errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var run queue.Run
	if err == nil {
		run, _, err = in.Service.Submit(ctx, service.Submission{Ask: ask, Origin: queue.FromInbox, Key: key})
	}
	if err == nil {
		in.Service.Log.Info("inbox: accepted", "file", name, "run", run.ID)
		return os.Remove(in.path(taken))
	}
	problem := in.Service.Explain(err)
	if problem.Status == http.StatusTooManyRequests || problem.Status == http.StatusServiceUnavailable {
		return err
	}
	return in.reject(taken, name, key, problem.Message)
}

// read opens no link, and does not block on a pipe.
func (in *Inbox) read(name string) (service.Ask, error) {
	file, err := os.OpenFile(in.path(name), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return service.Ask{}, config.Invalid("the server (uid %d) may not read the file: %w", os.Getuid(), fs.ErrPermission)
	case errors.Is(err, syscall.ELOOP), errors.Is(err, syscall.ENXIO):
		return service.Ask{}, config.Invalid("the inbox takes regular files, not links or sockets")
	case err != nil:
		return service.Ask{}, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return service.Ask{}, config.Invalid("the inbox takes regular files, not folders or pipes")
	}
	return service.Decode[service.Ask](file)
}

// reject writes the reason first, so that a rejected file never lacks one.
func (in *Inbox) reject(taken, name, key, reason string) error {
	if err := os.MkdirAll(in.path(rejectedFolder), 0o770); err != nil {
		return err
	}
	aside := in.path(rejectedFolder, name)
	if _, err := os.Lstat(aside); err == nil {
		aside = in.path(rejectedFolder, fmt.Sprintf("%.8s-%s", key, name))
	}
	if err := os.WriteFile(aside+reasonSuffix, []byte(reason+"\n"), 0o660); err != nil {
		return err
	}
	if err := os.Rename(in.path(taken), aside); err != nil {
		return err
	}
	in.Service.Log.Warn("inbox: rejected", "file", name, "reason", reason, "movedTo", aside)
	return nil
}

const reasonSuffix = ".reason"

// Prune removes the files that were rejected before a time.
func (in *Inbox) Prune(before time.Time) error {
	entries, err := os.ReadDir(in.path(rejectedFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name, isReason := strings.CutSuffix(entry.Name(), reasonSuffix)
		if info, statErr := entry.Info(); isReason && name != "" && statErr == nil && info.ModTime().Before(before) {
			err = errors.Join(err, os.RemoveAll(in.path(rejectedFolder, name)), os.RemoveAll(in.path(rejectedFolder, entry.Name())))
		}
	}
	return err
}

func (in *Inbox) path(names ...string) string {
	return filepath.Join(append([]string{in.Dir}, names...)...)
}
