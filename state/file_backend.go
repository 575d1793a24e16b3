package state

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// fileBackend keeps a store in a directory that clawpatch can read.
type fileBackend struct {
	location  *location
	policy    policy
	untrusted func(name string) bool
	guardWait time.Duration
	// self describes this process. Only a lock needs it, so it is looked up late.
	self    func() identity
	witness witness
}

func openFileBackend(options Options, w *warnings) (*fileBackend, error) {
	at, err := locate(options.Dir, options.Within, w)
	if err != nil {
		return nil, err
	}
	return &fileBackend{
		location: at, policy: policyOf(options), untrusted: untrustedOf(options),
		guardWait: defaultGuardWait, self: sync.OnceValue(identify), witness: witness{dir: witnessDir},
	}, nil
}

func (b *fileBackend) close() error {
	b.witness.close()
	return b.location.close()
}

func (b *fileBackend) path(k key) string { return filepath.Join(b.location.dir, k.name()) }

// failed names the file that an error of the file system is about.
func (b *fileBackend) failed(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", verb, filepath.Join(b.location.dir, name), err)
}

// readable returns nil if there is no such folder to read.
func (b *fileBackend) readable(ctx context.Context, folder string) (*disk, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	d, err := b.location.forReading()
	if err != nil {
		return nil, err
	}
	if ok, err := d.hasFolder(folder); !ok {
		return nil, b.failed("read", folder, err)
	}
	return d, nil
}

func (b *fileBackend) get(ctx context.Context, k key) (content, error) {
	d, err := b.readable(ctx, k.kind.folder)
	if d == nil {
		return content{}, err
	}
	stored, err := d.read(k)
	return stored, b.failed("read", k.name(), err)
}

func (b *fileBackend) ids(ctx context.Context, of kind) ([]string, error) {
	d, err := b.readable(ctx, of.folder)
	if d == nil {
		return nil, err
	}
	names, err := d.names(of.folder)
	if err != nil {
		return nil, b.failed("list", of.folder, err)
	}
	ids := names[:0]
	for _, name := range names {
		if id, ok := strings.CutSuffix(name, of.suffix); ok && checkID(id) == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, nil
}

func (b *fileBackend) entries(ctx context.Context, of kind) ([]Entry, error) {
	d, err := b.readable(ctx, of.folder)
	if d == nil {
		return nil, err
	}
	ids, err := b.ids(ctx, of)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(ids))
	for _, id := range ids {
		info, err := d.stat(key{of, id}.name())
		if err != nil && !isAbsent(err) {
			return nil, b.failed("list", of.folder, err)
		}
		if err == nil && info.Mode().IsRegular() {
			entries = append(entries, Entry{Name: id, Size: info.Size(), Modified: info.ModTime()})
		}
	}
	return entries, nil
}

func (b *fileBackend) each(ctx context.Context, of kind, ids []string, visit func(int, content)) error {
	d, err := b.readable(ctx, of.folder)
	if d == nil {
		return err
	}
	// More workers than cores keep a cold or remote disk busy.
	return inParallel(ctx, len(ids), 2*runtime.GOMAXPROCS(0), func(i int) error {
		k := key{of, ids[i]}
		stored, err := d.read(k)
		if stored.exists() {
			visit(i, stored)
		}
		return b.failed("read", k.name(), err)
	})
}

func (b *fileBackend) remove(ctx context.Context, k key) error {
	if d, err := b.readable(ctx, k.kind.folder); d == nil {
		return err
	}
	return b.guarded(ctx, k, func(d *disk) error {
		err := d.remove(k.name())
		if err == nil {
			err = d.sync(k.kind.folder)
		}
		return b.failed("remove", k.name(), err)
	})
}

func (b *fileBackend) touch(ctx context.Context, k key) error {
	d, err := b.readable(ctx, k.kind.folder)
	if d == nil {
		return err
	}
	if info, err := d.stat(k.name()); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := d.fs.open(k.name(), os.O_RDONLY, 0)
	if err != nil {
		return b.failed("touch", k.name(), err)
	}
	defer func() { _ = f.Close() }()
	return b.failed("touch", k.name(), f.touch())
}

// removeUnchanged does not sync: an entry that a power cut brings back expires again.
func (b *fileBackend) removeUnchanged(ctx context.Context, k key, modified time.Time) (removed bool, err error) {
	err = b.guarded(ctx, k, func(d *disk) error {
		info, err := d.stat(k.name())
		if isAbsent(err) {
			return nil
		}
		if err == nil && info.ModTime().Equal(modified) {
			err = d.remove(k.name())
			removed = err == nil
		}
		return b.failed("remove", k.name(), err)
	})
	return removed, err
}

// inParallel calls do for 0 to count-1, and starts no more after the first error.
func inParallel(ctx context.Context, count, workers int, do func(int) error) error {
	if count == 1 {
		return do(0)
	}
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(count, workers) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				if err := do(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
