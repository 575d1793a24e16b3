package gc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/state"
)

// The ledger has an entry for each rescue, and the rescues shelf its bundle and its patch.
const ledger, rescues state.ShelfName = "ledger", "rescues"

const entrySuffix, bundleSuffix, patchSuffix = ".json", ".bundle", ".patch"

// Rescue is an entry of the ledger.
type Rescue struct {
	SchemaVersion int             `json:"schemaVersion"`
	ID            string          `json:"id"`
	RescuedAt     state.Timestamp `json:"rescuedAt"`
	// Tree is where the work was, and RunID and Purpose say what made the tree.
	Tree      scratch.Path `json:"tree"`
	Submodule scratch.Path `json:"submodule,omitempty"`
	RunID     string       `json:"runId"`
	Purpose   string       `json:"purpose"`
	// Repository has the commits that the bundle builds on. Without one, the bundle is complete.
	Repository scratch.Path `json:"repository,omitempty"`
	Holds      string       `json:"holds"`
	Heads      []Head       `json:"heads"`
	Bytes      int64        `json:"bytes"`
	// Restore is a shell command that fetches the heads. It is not stored, since a store can move.
	Restore string `json:"restore,omitempty"`
}

// refs is the prefix of the heads' names, in the bundle and once restored.
func (r *Rescue) refs() string { return "refs/rescued/" + r.ID + "/" }

// putChecked reads back what it stored, as a later reader would.
func putChecked(ctx context.Context, shelf state.Shelf, name string, data []byte) error {
	if err := shelf.Put(ctx, name, data); err != nil {
		return err
	}
	stored, err := shelf.Get(ctx, name)
	if err == nil && !bytes.Equal(stored, data) {
		err = fmt.Errorf("%s reads back different", name)
	}
	return err
}

func (c *collector) enter(ctx context.Context, entry Rescue) error {
	data, err := json.MarshalIndent(entry, "", "  ")
	if err == nil {
		err = putChecked(ctx, c.Store.Shelf(ledger), entry.ID+entrySuffix, append(data, '\n'))
	}
	if err == nil {
		c.list(entry)
	}
	return err
}

// list adds a rescue to the report. Its command names a refspec and forbids pruning, so
// that no setting of the repository can make the fetch touch another ref.
func (c *collector) list(entry Rescue) {
	bundle := c.Store.Shelf(rescues).Path(entry.ID + bundleSuffix)
	words := []string{"git"}
	if entry.Repository != "" {
		words = append(words, "--git-dir="+string(entry.Repository))
	}
	if bundle == "" {
		bundle = "./" + entry.ID + bundleSuffix
		entry.Restore = commandLine(c.Program, "gc", "--export", entry.ID+bundleSuffix) + " > " + commandLine(bundle) + " && "
	}
	refspec := entry.refs() + "*:" + entry.refs() + "*"
	entry.Restore += commandLine(append(words, "fetch", "--no-prune", "--no-tags", "--no-recurse-submodules", bundle, refspec)...)
	others := slices.DeleteFunc(c.report.Rescues, func(other Rescue) bool { return other.ID == entry.ID })
	c.report.Rescues = append(others, entry)
}

func (c *collector) expireRescues(ctx context.Context) error {
	stored, err := c.Store.Shelf(rescues).List(ctx)
	if err != nil {
		return fmt.Errorf("list the rescues: %w", err)
	}
	entries, err := c.Store.Shelf(ledger).List(ctx)
	if err != nil {
		return fmt.Errorf("list the ledger: %w", err)
	}
	sizes := map[string]int64{}
	for _, file := range stored {
		sizes[file.Name] = file.Size
	}
	for _, listed := range entries {
		id := strings.TrimSuffix(listed.Name, entrySuffix)
		item := newItem(KindRescue, id, sizes[id+bundleSuffix]+sizes[id+patchSuffix])
		delete(sizes, id+bundleSuffix)
		delete(sizes, id+patchSuffix)
		if entry, err := readEntry(ctx, c.Store, id); err == nil {
			c.report.add(c.expireRescue(ctx, entry, item))
		} else if !errors.Is(err, state.ErrNotFound) {
			c.report.add(item.kept(err.Error()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		c.report.add(newItem(KindUnknown, string(rescues)+"/"+name, sizes[name]).kept("the ledger has no entry for it"))
	}
	return nil
}

func readEntry(ctx context.Context, store *state.Store, id string) (entry Rescue, err error) {
	data, err := store.Shelf(ledger).Get(ctx, id+entrySuffix)
	if err != nil {
		return entry, err
	}
	if json.Unmarshal(data, &entry) != nil || entry.SchemaVersion != 1 || entry.ID != id || len(entry.Heads) == 0 {
		return entry, errors.New("its ledger entry is unreadable, or of another version")
	}
	entry.Restore = ""
	return entry, nil
}

func (c *collector) expireRescue(ctx context.Context, entry Rescue, item Item) Item {
	rescued, dated := entry.RescuedAt.Time()
	switch {
	case !dated || c.now.Sub(rescued) <= c.KeepRescues:
		item = item.kept("it is within the retention of " + span(c.KeepRescues))
	case !c.hasSecondCopy(ctx, entry):
		item = item.kept("it may be the only copy")
	default:
		item = item.removed("refs of its repository reach all of it, and the retention is " + span(c.KeepRescues))
		if c.Apply {
			item = item.unless(remove(ctx, c.Store, entry.ID))
		}
		return item
	}
	c.list(entry)
	return item
}

// hasSecondCopy is false wherever it cannot tell. An object that no ref reaches does not count: git prunes it.
func (c *collector) hasSecondCopy(ctx context.Context, entry Rescue) bool {
	g := c.git.at(string(entry.Repository))
	held, err := heldBy(ctx, g)
	if err != nil {
		return false
	}
	beyond, err := reachBeyond(ctx, g, entry.Heads, held)
	return err == nil && len(beyond.objects) == 0
}

// remove takes the entry last, so that no bundle is left that nothing explains.
func remove(ctx context.Context, store *state.Store, id string) error {
	for _, suffix := range []string{patchSuffix, bundleSuffix} {
		if err := store.Shelf(rescues).Delete(ctx, id+suffix); err != nil {
			return err
		}
	}
	return store.Shelf(ledger).Delete(ctx, id+entrySuffix)
}

// Discard removes one rescue at a person's word, even if it is the only copy.
// The error is state.ErrNotFound if the ledger has no such entry.
func Discard(ctx context.Context, store *state.Store, id string, apply bool) (*Report, error) {
	entry, err := readEntry(ctx, store, id)
	if err != nil {
		return nil, err
	}
	report := &Report{DryRun: !apply, Rescues: []Rescue{}}
	if apply {
		err = remove(ctx, store, id)
	}
	report.add(newItem(KindRescue, id, entry.Bytes).removed("discarded by name; it holds " + entry.Holds).unless(err))
	return report, err
}

// Export returns a rescue's file, named ID.bundle or ID.patch.
func Export(ctx context.Context, store *state.Store, name string) ([]byte, error) {
	return store.Shelf(rescues).Get(ctx, name)
}
