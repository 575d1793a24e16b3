package workflow

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// survey is this checkout's own map, beside the shared records as they stood.
type survey struct {
	*mapper.Result
	snapshot *repo.Snapshot
	byID     map[string]*mapper.Feature
	stored   map[string]state.Feature
}

// survey maps the checkout in memory. The caller must close the snapshot.
// With afresh, features that others made are not kept.
func (s *session) survey(ctx context.Context, afresh bool) (*survey, error) {
	v := &survey{stored: map[string]state.Feature{}}
	var (
		keep    []state.Feature
		listing sync.WaitGroup
		listErr error
	)
	listing.Go(func() { v.snapshot, listErr = s.snapshot(ctx) })
	err := s.store.Features().Each(ctx, func(record state.Feature) {
		v.stored[record.ID] = record
		if !afresh && record.Source != mapper.Source && record.Status != state.FeatureSkipped {
			keep = append(keep, record)
		}
	})
	if listing.Wait(); listErr != nil {
		return nil, listErr
	}
	if err != nil {
		v.close()
		return nil, fmt.Errorf("read the features: %w", err)
	}
	if err := s.mapAround(ctx, v, keep); err != nil {
		v.close()
		return nil, err
	}
	return v, nil
}

// mapAround maps the files that keep leaves unowned.
func (s *session) mapAround(ctx context.Context, v *survey, keep []state.Feature) error {
	file := s.settings.File
	var err error
	v.Result, err = mapper.Map(ctx, v.snapshot, mapper.Options{
		Include: file.Include, Exclude: file.Exclude, Keep: keep, Checkout: s.checkout, Diff: s.diff,
		MaxOwnedFiles: file.Review.MaxOwnedFiles, MaxContextFiles: file.Review.MaxContextFiles,
	})
	if errors.Is(err, doublestar.ErrBadPattern) {
		return config.Invalid("the config file's include or exclude: %w", err)
	}
	if err != nil {
		return fmt.Errorf("map the checkout: %w", err)
	}
	v.byID = make(map[string]*mapper.Feature, len(v.Features))
	for i := range v.Features {
		v.byID[v.Features[i].Record.ID] = &v.Features[i]
	}
	return nil
}

func (v *survey) close() {
	_ = v.snapshot.Close() // It was only read.
}

// named returns the feature that a person asked for by id, among all. It also reads the
// files that its record lists and this map gives to another feature, unless both are in
// the map and named: clawpatch's features share files, and a record may be another checkout's.
func (v *survey) named(id string, all []string) (*mapper.Feature, bool) {
	record, stored := v.stored[id]
	feature := mapper.Feature{Record: record, Kept: true}
	mapped := v.byID[id]
	if mapped != nil {
		feature = *mapped
	}
	for _, file := range v.listedFiles(id) {
		owner, owned := v.Owner(file)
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

// listedFiles are the files that a feature's stored record says it owns.
func (v *survey) listedFiles(id string) []string {
	var files []string
	for _, ref := range v.stored[id].OwnedFiles {
		files = append(files, path.Clean(ref.Path))
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// pathsOf lists the files that a feature owns, and those whose deletion it answers for.
func pathsOf(feature *mapper.Feature) []string {
	paths := slices.Clone(feature.Deleted)
	for _, file := range feature.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

// contentDigest identifies what a feature owns.
func contentDigest(feature *mapper.Feature) string {
	parts := make([]string, 0, 2*len(feature.Files))
	for _, file := range feature.Files {
		parts = append(parts, file.Path, file.Digest)
	}
	return text.DigestOf(parts...)
}

// project returns the root of the project with this name or folder.
func (v *survey) project(name string) (string, error) {
	if project, found := v.FindProject(name); found {
		return project.Root, nil
	}
	roots := make([]string, len(v.Projects))
	for i, project := range v.Projects {
		roots[i] = project.Root
	}
	return "", config.Invalid("project not found: %.100q; --project takes a name or one of the folders %.200s",
		name, strings.Join(slices.Compact(roots), ", "))
}
