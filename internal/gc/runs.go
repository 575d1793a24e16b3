package gc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// runFile is a plan, a result or a report.
type runFile struct {
	shelf state.ShelfName
	state.Entry
}

func (c *collector) runs(ctx context.Context) error {
	// A run writes its record before its files, so in this order no new file looks orphaned.
	files, err := c.runFiles(ctx)
	if err != nil {
		return err
	}
	ids, err := c.Store.Runs().IDs(ctx)
	if err != nil {
		return fmt.Errorf("list the runs: %w", err)
	}
	// Repeats go first, so that one which stays can keep the run whose report it has.
	repeated := map[string]bool{}
	for _, repeats := range []bool{true, false} {
		for i, id := range ids {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if repeats != slices.ContainsFunc(files[id], func(f runFile) bool { return f.Name == id+report.RepeatSuffix }) {
				continue
			}
			if gone := c.expireRun(ctx, id, files[id], i == len(ids)-1, repeated[id]); repeats && !gone {
				repeated[report.SameAs(ctx, c.Store, id)] = true
			}
		}
	}
	for _, id := range ids {
		delete(files, id)
	}
	for _, id := range slices.Sorted(maps.Keys(files)) {
		if isRunID(id) && !slices.ContainsFunc(files[id], func(f runFile) bool { return c.now.Sub(f.Modified) <= c.KeepRuns }) {
			item := newItem(KindRun, id, sizeOf(files[id])).removed("it has no run record, and the retention is " + span(c.KeepRuns))
			c.report.add(item.unless(c.removeRun(ctx, id, files[id])))
		}
	}
	return nil
}

func (c *collector) runFiles(ctx context.Context) (map[string][]runFile, error) {
	files := map[string][]runFile{}
	for shelf, suffixes := range map[state.ShelfName][]string{
		state.Plans: {".json"}, state.Results: {report.PackedSuffix, report.RepeatSuffix}, state.Reports: {".md"}, state.UsageNotes: {".json"},
	} {
		entries, err := c.Store.Shelf(shelf).List(ctx)
		if err != nil {
			return nil, fmt.Errorf("list the %s: %w", shelf, err)
		}
		for _, entry := range entries {
			for _, suffix := range suffixes {
				if id, ours := strings.CutSuffix(entry.Name, suffix); ours {
					files[id] = append(files[id], runFile{shelf, entry})
				}
			}
		}
	}
	return files, nil
}

func (c *collector) expireRun(ctx context.Context, id string, files []runFile, newest, repeated bool) (gone bool) {
	item := newItem(KindRun, id, sizeOf(files))
	run, err := c.Store.Runs().Get(ctx, id)
	if err != nil {
		if !errors.Is(err, state.ErrNotFound) {
			c.report.add(item.kept(err.Error()))
		}
		return false
	}
	ended, dated := run.FinishedAt.Time()
	if !dated {
		ended, dated = run.StartedAt.Time()
	}
	if dated && c.now.Sub(ended) <= c.KeepRuns {
		return false
	}
	item.Bytes += recordSize(&run)
	switch {
	case !dated:
		item = item.kept("its record has no readable date")
	case run.Status == state.RunRunning:
		item = item.kept("its record says that it is running")
	case newest:
		item = item.kept("it is the newest run")
	case repeated:
		item = item.kept("its report is a later run's too")
	case c.Tracked[path.Join("runs", id+".json")]:
		item = item.kept("git tracks its record")
	default:
		item = item.removed(fmt.Sprintf("it ended %s ago, and the retention is %s", span(c.now.Sub(ended)), span(c.KeepRuns)))
		item = item.unless(c.removeRun(ctx, id, files))
	}
	c.report.add(item)
	return item.Action == Removed
}

func recordSize[T any](record *T) int64 {
	data, _ := json.MarshalIndent(record, "", "  ") // It was read from JSON.
	return int64(len(data))
}

// removeRun takes the record last, so that the next collection finishes an interrupted one.
func (c *collector) removeRun(ctx context.Context, id string, files []runFile) error {
	if !c.Apply {
		return nil
	}
	for _, file := range files {
		if _, err := c.Store.Shelf(file.shelf).Expire(ctx, file.Entry); err != nil {
			return err
		}
	}
	return c.Store.Runs().Delete(ctx, id)
}

func sizeOf(files []runFile) (bytes int64) {
	for _, file := range files {
		bytes += file.Size
	}
	return bytes
}

// isRunID tells a run's file from a report that someone saved in the same folder.
func isRunID(id string) bool {
	started, random, _ := strings.Cut(id, "-")
	_, err := time.Parse("20060102T150405", started)
	return err == nil && len(random) == 6 && isHex(random)
}

func isHex(s string) bool { return strings.Trim(s, "0123456789abcdef") == "" }
