package gc

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/state"
)

// benchSuffix names the folder beside a tree in which its rescue is built. Like what
// scratch.Remove leaves, it belongs to the tree's record, and goes before it.
const benchSuffix = ".rescuing"

func (c *collector) trees(ctx context.Context) error {
	entries, err := scratch.List(c.Homes)
	ours := map[string]bool{}
	for _, entry := range entries {
		if entry.Record != nil {
			ours[entry.Dir+benchSuffix], ours[entry.Dir+scratch.RemovingSuffix] = true, true
		}
	}
	for _, entry := range entries {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case entry.Record != nil:
			if item, found := c.tree(ctx, entry.Dir, entry.Record); found {
				c.report.add(item)
			}
		case !ours[entry.Dir]:
			c.report.add(newItem(KindUnknown, entry.Dir, measure(ctx, entry.Dir).bytes).kept(entry.Problem.Error()))
		}
	}
	return err
}

// tree judges one tree and acts on the verdict. found is false if another process removed it first.
func (c *collector) tree(ctx context.Context, dir string, record *scratch.Record) (item Item, found bool) {
	item = newItem(KindTree, dir, 0)
	lease, death, err := c.proveDead(ctx, record)
	if lease != nil {
		defer func() { _ = lease.Release(ctx) }() // A lease that stays behind goes stale.
		ctx = lease.Context()
	}
	if !c.stillRecorded(dir) {
		return item, false
	}
	before := measure(ctx, dir)
	item.Bytes = before.bytes + measure(ctx, dir+scratch.RemovingSuffix).bytes
	if err != nil {
		return item.kept(err.Error()), true
	}
	shares, err := c.inspect(ctx, dir, record)
	if err != nil {
		return item.kept(err.Error()), true
	}
	item = item.removed(death + "; nothing exists only there")
	if len(shares) > 0 {
		item = item.with(Rescued, death+"; only there: "+strings.Join(lists.Map(shares, (*share).describe), "; "))
	}
	if !c.Apply {
		return item, true
	}
	for _, s := range shares {
		if err := c.rescue(ctx, dir, record, s); err != nil {
			return item.kept("its rescue failed: " + err.Error()), true
		}
	}
	// A person, or a program that outlived the owner, may be at work in it.
	if measure(ctx, dir) != before {
		return item.kept("it changed while it was checked"), true
	}
	if err := lease.Check(ctx); err != nil {
		return item.kept(err.Error()), true
	}
	return item.unless(removeTree(dir)), true
}

func (c *collector) stillRecorded(dir string) bool {
	entries, err := scratch.List([]string{filepath.Dir(dir)})
	for _, entry := range entries {
		if entry.Dir == dir {
			return entry.Record != nil
		}
	}
	return err != nil
}

// proveDead says why the owner counts as dead. Under Apply the proof is that its lease
// can be taken, which also keeps a second collection away.
func (c *collector) proveDead(ctx context.Context, record *scratch.Record) (lease *state.Lease, death string, err error) {
	var lock *state.LockStatus
	if c.Apply {
		lease, err = c.Store.Hold(ctx, record.Lease, c.runID)
		if held, ok := errors.AsType[*state.LockedError](err); ok {
			lock, err = &held.Lock, nil
		} else if err == nil {
			lock = lease.Reclaimed()
		}
	} else if status, heldErr := c.Store.Held(ctx, record.Lease); heldErr == nil {
		lock = &status
	} else if !errors.Is(heldErr, state.ErrNotFound) {
		err = heldErr
	}
	switch {
	case err != nil:
		return nil, "", fmt.Errorf("it is unknown whether its owner lives: %w", err)
	case lock == nil:
		return lease, "its owner's lease has ended", nil
	case lock.Stale:
		return lease, fmt.Sprintf("its owner is dead (%s: %s)", lock.Rule, lock.Reason), nil
	default:
		return nil, "", fmt.Errorf("its lease is held (%s: %s)", lock.Rule, lock.Reason)
	}
}

func removeTree(dir string) error {
	if err := os.RemoveAll(dir + benchSuffix); err != nil {
		return err
	}
	return scratch.Remove(dir)
}

// extent is a folder's size, and a digest that changes when anything in it does.
type extent struct {
	bytes  int64
	digest [sha256.Size]byte
}

// measure leaves out what it cannot read. The inspection refuses such a tree.
func measure(ctx context.Context, dir string) (e extent) {
	digest := sha256.New()
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil && !info.IsDir() {
			e.bytes += info.Size()
			fmt.Fprintln(digest, path, info.Size(), info.Mode())
			// A git object never changes, and our own rescue freshens the time of those that it reuses.
			if _, inGitDir, _ := strings.Cut(path[len(dir):], "/.git/"); !strings.Contains("/"+inGitDir, "/objects/") {
				fmt.Fprintln(digest, info.ModTime().UnixNano())
			}
		}
		return ctx.Err()
	})
	digest.Sum(e.digest[:0])
	return e
}
