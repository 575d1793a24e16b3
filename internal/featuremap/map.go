// Package featuremap maps a session's checkout into features, and keeps the stored features in step with that map.
package featuremap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/internal/view"
	"github.com/clawrun/clawrun/state"
)

// Map is this checkout's own map, beside the shared records as they stood.
type Map struct {
	*mapper.Result
	Snapshot *repo.Snapshot
	// View is Snapshot as a model may see it.
	View   *view.View
	ByID   map[string]*mapper.Feature
	Stored map[string]state.Feature

	// outlines is nil unless the map is partial.
	outlines map[string]featureOutline
}

// OfCheckout maps the checkout in memory. The caller must close the map.
// With afresh, features that others made are not kept.
func OfCheckout(ctx context.Context, s *session.Session, afresh bool) (*Map, error) {
	return mapWhole(ctx, s, afresh, func() (*repo.Snapshot, error) { return s.Snapshot(ctx) })
}

func mapWhole(ctx context.Context, s *session.Session, afresh bool, list func() (*repo.Snapshot, error)) (*Map, error) {
	m := &Map{Stored: map[string]state.Feature{}}
	var (
		keep    []state.Feature
		listing sync.WaitGroup
		listErr error
	)
	listing.Go(func() { m.Snapshot, listErr = list() })
	err := s.Store.Features().Each(ctx, func(record state.Feature) {
		m.Stored[record.ID] = record
		if !afresh && roleOf(&record) == roleKept {
			keep = append(keep, record)
		}
	})
	if listing.Wait(); listErr != nil {
		return nil, listErr
	}
	if err != nil {
		m.Close()
		return nil, fmt.Errorf("read the features: %w", err)
	}
	if err := Around(ctx, s, m, keep); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Around maps the files that keep leaves unowned.
func Around(ctx context.Context, s *session.Session, m *Map, keep []state.Feature) error {
	return mapWith(ctx, s, mapper.Map, m, keep)
}

type mapFunc func(context.Context, *repo.Snapshot, mapper.Options) (*mapper.Result, error)

func mapWith(ctx context.Context, s *session.Session, makeMap mapFunc, m *Map, keep []state.Feature) error {
	file := s.Settings.File
	var err error
	m.Result, err = makeMap(ctx, m.Snapshot, mapper.Options{
		Include: file.Include, Exclude: file.Exclude, Keep: keep, Checkout: s.Checkout, Diff: s.Diff,
		MaxOwnedFiles: file.Review.MaxOwnedFiles, MaxContextFiles: file.Review.MaxContextFiles,
	})
	if errors.Is(err, doublestar.ErrBadPattern) {
		return config.Invalid("the config file's include or exclude: %w", err)
	}
	if err != nil {
		return fmt.Errorf("map the checkout: %w", err)
	}
	m.View = &view.View{Snapshot: m.Snapshot, Diff: s.Diff, Mask: s.MaskCode}
	m.ByID = make(map[string]*mapper.Feature, len(m.Features))
	for i := range m.Features {
		m.ByID[m.Features[i].Record.ID] = &m.Features[i]
	}
	return nil
}

// MarkRenamedAsNew makes every line of a file that is to be read as new a changed one.
func (m *Map) MarkRenamedAsNew(diff *repo.Diff) {
	for _, feature := range m.Features {
		for _, file := range feature.Files {
			if !file.AsNew || file.Lines == 0 {
				continue
			}
			change := &diff.Changes[slices.IndexFunc(diff.Changes, func(c repo.Change) bool { return c.Path == file.Path })]
			whole := repo.Hunk{Start: 1, Count: file.Lines}
			for _, hunk := range change.Hunks {
				whole.Removed = append(whole.Removed, hunk.Removed...)
			}
			change.Hunks = []repo.Hunk{whole}
		}
	}
}

// Close closes the snapshot.
func (m *Map) Close() {
	_ = m.Snapshot.Close() // It was only read.
}

// Named returns the feature that a person asked for by id, among all. It also reads the
// files that its record lists and this map gives to another feature, unless both are in
// the map and named: clawpatch's features share files, and a record may be another checkout's.
func (m *Map) Named(id string, all []string) (*mapper.Feature, bool) {
	record, stored := m.Stored[id]
	feature := mapper.Feature{Record: record, Kept: true}
	mapped := m.ByID[id]
	if mapped != nil {
		feature = *mapped
	}
	for _, file := range m.ListedFiles(id) {
		owner, owned := m.Owner(file)
		if !owned || mapped != nil && slices.Contains(all, owner.Record.ID) {
			continue
		}
		if i := slices.IndexFunc(owner.Files, func(f mapper.File) bool { return f.Path == file }); i >= 0 {
			feature.Files = append(slices.Clip(feature.Files), owner.Files[i])
		} else {
			feature.Deleted = append(slices.Clip(feature.Deleted), file)
		}
	}
	return &feature, stored || mapped != nil
}

// ListedFiles are the files that a feature's stored record says it owns.
func (m *Map) ListedFiles(id string) []string {
	files := lists.Map(m.Stored[id].OwnedFiles, func(ref state.FileRef) string { return path.Clean(ref.Path) })
	slices.Sort(files)
	return slices.Compact(files)
}

// Near returns the ids of the features that a change touches, and their files together with the change's own.
func (m *Map) Near(diff *repo.Diff) (files map[string]bool, ids []string) {
	files = map[string]bool{}
	seen := map[string]bool{}
	for _, changed := range diff.Changes {
		files[changed.Path], files[cmp.Or(changed.OldPath, changed.Path)] = true, true
		if owner, owned := m.Owner(changed.Path); owned && !seen[owner.Record.ID] {
			seen[owner.Record.ID], ids = true, append(ids, owner.Record.ID)
			for _, path := range PathsOf(owner) {
				files[path] = true
			}
		}
	}
	return files, ids
}

// PathsOf lists the files that a feature owns, and those whose deletion it answers for.
func PathsOf(feature *mapper.Feature) []string {
	paths := slices.Clone(feature.Deleted)
	for _, file := range feature.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

// ContentDigest identifies what a feature owns.
func ContentDigest(feature *mapper.Feature) string {
	parts := make([]string, 0, 2*len(feature.Files))
	for _, file := range feature.Files {
		parts = append(parts, file.Path, file.Digest)
	}
	return text.DigestOf(parts...)
}

// Project returns the root of the project with this name or folder, and a test for its files.
// A folder that is no project stands for all that is below it.
func (m *Map) Project(name string) (root string, holds func(file string) bool, err error) {
	if project, found := m.FindProject(name); found && !project.CommandsOnly {
		return project.Root, func(file string) bool { return m.ProjectOf(file) == project.Root }, nil
	}
	root = path.Clean(strings.TrimSpace(name))
	holds = func(file string) bool { return root == "." || strings.HasPrefix(file, root+"/") }
	if strings.TrimSpace(name) != "" && slices.ContainsFunc(m.Snapshot.Paths(), holds) {
		return root, holds, nil
	}
	roots := lists.Map(m.Projects, func(project mapper.Project) string { return project.Root })
	return "", nil, config.Invalid("project not found: %.100q; --project takes any folder of the checkout, or a project's name; the projects are in [%.200s]",
		name, strings.Join(slices.Compact(roots), ", "))
}
