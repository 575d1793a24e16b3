// Package mapper splits a checkout into features, the units of review.
//
// Every file is owned by exactly one feature or is skipped with a reason. What the
// package knows of languages and ecosystems is in tables. See docs/reference/mapping.md.
package mapper

import (
	"cmp"
	"context"
	"slices"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// Source marks the feature records that this package makes.
const Source = "clawrun"

const (
	defaultMaxOwnedFiles   = 12
	defaultMaxFeatureBytes = 160 << 10
	defaultMaxContextFiles = 24
)

// Options tune a map. The zero value maps everything with the default limits.
type Options struct {
	// Include and Exclude are doublestar globs, and one that starts with "!" takes back
	// what those before it matched. No Include means every file.
	Include, Exclude []string
	// MaxOwnedFiles and MaxFeatureBytes say when a folder is split. Zero means the default.
	MaxOwnedFiles, MaxFeatureBytes int
	// MaxContextFiles limits a feature's context. Zero means the default, and a negative number none.
	MaxContextFiles int
	// Keep are features made by clawpatch, an agent or a person. They keep their
	// files that still exist, and the first by id wins a shared file.
	Keep []state.Feature
	// Checkout is where the base of Diff is read. Without it, no changed file
	// counts as having been skipped at the base.
	Checkout *repo.Checkout
	// Diff is the change under review, which may not hide its own lines.
	Diff *repo.Diff
}

// Map reads each file of the snapshot at most once, and keeps no content.
func Map(ctx context.Context, snap *repo.Snapshot, options Options) (*Result, error) {
	filter, err := newFilter(options.Include, options.Exclude)
	if err != nil {
		return nil, err
	}
	projects := findProjects(snap, filter)
	taken, err := takeInventory(ctx, snap, filter, projects, options)
	if err != nil {
		return nil, err
	}
	kept, rest := keep(options.Keep, taken.sources)
	groups := append(kept, partition(rest, options.limits())...)
	slices.SortFunc(groups, func(a, b *group) int { return cmp.Compare(a.id, b.id) })

	describer := options.describer(link(taken.sources, projects), projects)
	result := &Result{Skipped: taken.skipped, Warnings: taken.warnings, Projects: projects.list(), Detected: detect(snap, projects, filter)}
	for _, g := range groups {
		result.Features = append(result.Features, describer.feature(g))
	}
	result.index(groups)
	return result, nil
}

func (o Options) limits() limits {
	return limits{
		files: cmp.Or(max(o.MaxOwnedFiles, 0), defaultMaxOwnedFiles),
		bytes: cmp.Or(max(o.MaxFeatureBytes, 0), defaultMaxFeatureBytes),
	}
}

func (o Options) describer(links *links, projects *projects) describer {
	return describer{links: links, projects: projects, maxContext: max(cmp.Or(o.MaxContextFiles, defaultMaxContextFiles), 0)}
}

// keep hands the given features their files, and returns the files that are left.
func keep(records []state.Feature, sources []*source) (kept []*group, rest []*source) {
	if len(records) == 0 {
		return nil, sources
	}
	free := make(map[string]*source, len(sources))
	for _, s := range sources {
		free[s.Path] = s
	}
	records = slices.Clone(records)
	slices.SortFunc(records, func(a, b state.Feature) int { return cmp.Compare(a.ID, b.ID) })
	for i := range records {
		g := &group{id: records[i].ID, kept: &records[i]}
		for _, ref := range records[i].OwnedFiles {
			if s := free[cleanPath(ref.Path)]; s != nil {
				g.sources = append(g.sources, s)
				delete(free, s.Path)
			}
		}
		if len(g.sources) > 0 {
			kept = append(kept, g)
		}
	}
	return kept, slices.DeleteFunc(slices.Clone(sources), func(s *source) bool { return free[s.Path] == nil })
}
