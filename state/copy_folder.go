package state

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// copyBatchBytes bounds the memory of a copy, but for one entry that is larger.
const copyBatchBytes = 8 << 20

// copier copies one folder after another, and keeps the tally.
type copier struct {
	Copied
	from, to *Store
	options  CopyOptions
	// folders are those at the top of from.
	folders []string
	// running holds the ids of the runs whose record says so.
	running []string
}

func (c *copier) skip(name, why string) {
	c.Skipped = append(c.Skipped, fmt.Errorf("%q was not copied: %s", name, why))
}

const unportable = "its name is not one that both a directory and a database can hold"

// isPortable also keeps a name from a database from leading out of a directory.
func isPortable(name string) bool {
	return utf8.ValidString(name) && checkID(strings.TrimSuffix(name, ".json")) == nil
}

func (c *copier) copyFolder(ctx context.Context, source backend, folder string) error {
	anything := kind{folder: folder, maxBytes: maxBlobBytes}
	if folder != "" && !isPortable(folder) {
		c.skip(folder, unportable)
		return nil
	}
	names, sizes, err := listFolder(ctx, source, anything)
	if err != nil {
		return err
	}
	var (
		batch []string
		size  int64
	)
	for _, name := range names {
		k := key{anything, name}
		switch _, isFile := sizes[name]; {
		case !isFile && folder == "" && (staysBehind(name) || slices.Contains(c.folders, name)):
		case !isFile:
			c.skip(k.name(), "it is not a regular file")
		case !isPortable(name):
			c.skip(k.name(), unportable)
		case sizes[name] > maxWriteBytes:
			c.skip(k.name(), "it is larger than 128 MiB")
		case source == c.from.backend && c.from.untrusted(k.name()):
			c.skip(k.name(), "it came with the checkout; to vouch for it, copy the directory out of the checkout and use that")
		default:
			batch, size = append(batch, name), size+sizes[name]
		}
		if len(batch) == readBatch || size > copyBatchBytes {
			if err := c.copyBatch(ctx, source, anything, batch); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	return c.copyBatch(ctx, source, anything, batch)
}

// listFolder returns the names in a folder, sorted, and the size of each that is a regular file.
func listFolder(ctx context.Context, source backend, anything kind) (names []string, sizes map[string]int64, err error) {
	// With its suffix, a record's name may be longer than any other.
	records := anything
	records.suffix = kindFeature.suffix
	sizes = map[string]int64{}
	for _, of := range []kind{anything, records} {
		ids, err := source.ids(ctx, of)
		if err != nil {
			return nil, nil, err
		}
		for _, id := range ids {
			names = append(names, id+of.suffix)
		}
		entries, err := source.entries(ctx, of)
		if err != nil {
			return nil, nil, err
		}
		for _, entry := range entries {
			sizes[entry.Name+of.suffix] = entry.Size
		}
	}
	slices.Sort(names)
	return slices.Compact(names), sizes, nil
}

type copyOutcome int

const (
	copyNotTried copyOutcome = iota
	copyWritten
	copyUnchanged
	copyKept
)

func (c *copier) copyBatch(ctx context.Context, source backend, of kind, names []string) error {
	contents := make([]content, len(names))
	if err := source.each(ctx, of, names, func(i int, stored content) { contents[i] = stored }); err != nil {
		return err
	}
	var edits []edit
	outcomes := make([]copyOutcome, len(names))
	for i, stored := range contents {
		k := c.recordKey(key{of, names[i]})
		if stored.flaw != nil {
			c.skip(k.name(), stored.flaw.Error())
		}
		if stored.data != nil {
			edits = append(edits, c.edit(k, stored, &outcomes[i]))
		}
	}
	destination := c.to.backend
	if of.folder == string(Answers) {
		destination = c.to.answers
	}
	if err := destination.update(ctx, edits); err != nil {
		return err
	}
	for i, outcome := range outcomes {
		switch outcome {
		case copyWritten:
			c.Written++
		case copyUnchanged:
			c.Unchanged++
		case copyKept:
			c.Kept = append(c.Kept, key{of, names[i]}.name())
		}
	}
	return nil
}

// recordKey returns the key by which a table knows a file, so that the copy takes the same guard.
func (c *copier) recordKey(file key) key {
	for _, table := range c.to.tables() {
		if id, ok := strings.CutSuffix(file.id, table.kind.suffix); ok && table.kind.folder == file.kind.folder {
			return key{table.kind, id}
		}
	}
	return file
}

func (c *copier) edit(k key, stored content, outcome *copyOutcome) edit {
	isRunning := false
	if k.kind == kindRun {
		if run, unreadable := c.from.Runs().read(k.id, stored); unreadable == nil && run.Status == RunRunning {
			isRunning, c.running = true, append(c.running, k.id)
		}
	}
	return edit{k, func(old content) (revision, error) {
		switch {
		// An earlier copy has closed a run that was left running.
		case old.data != nil && (isRunning || bytes.Equal(old.data, stored.data)):
			*outcome = copyUnchanged
		case old.flaw != nil || old.data != nil && !c.options.Overwrite:
			*outcome = copyKept
		default:
			*outcome = copyWritten
			return revision{data: stored.data}, nil
		}
		return revision{}, nil
	}}
}
