package mapper

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// MapChange maps only the folders that options.Diff touches, and any other when [Result.Owner]
// asks for it. Owners and skips are those of [Map]. A record's context and tests stay within
// its folder, Skipped holds only changed files, and there are no dependents.
func MapChange(ctx context.Context, snap *repo.Snapshot, options Options) (*Result, error) {
	filter, err := newFilter(options.Include, options.Exclude)
	if err != nil {
		return nil, err
	}
	base := baseTree{options: options, head: snap}
	defer base.close()
	m := &folderMap{
		reader:  base.newReader(ctx, filter, findProjects(snap, filter)),
		options: options, verdicts: map[string]verdict{}, keptBy: keptByPath(options.Keep), owners: map[string]*Feature{},
	}
	paths := options.Diff.Paths()
	slices.Sort(paths)
	verdicts := m.judgeAll(ctx, slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !snap.Has(path) }))
	if base.err != nil {
		return nil, base.err
	}
	for _, v := range verdicts {
		m.verdicts[v.path()] = v
	}
	changed := collect(slices.DeleteFunc(verdicts, func(v verdict) bool {
		_, found := options.Diff.Change(v.path())
		return !found
	}))
	result := &Result{Skipped: changed.skipped, Projects: m.projects.list(), owners: map[string]int{}, rest: m}
	result.Warnings = m.audit(changed, sync.OnceValue(func() bool {
		return len(changed.sources) > 0 || slices.ContainsFunc(snap.Paths(), func(path string) bool { return m.source(path) != nil })
	}))
	for _, s := range changed.sources {
		if m.owners[s.Path] == nil {
			result.Features = append(result.Features, m.mapAround(s)...)
		}
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("map: %w", context.Cause(ctx))
	}
	slices.SortFunc(result.Features, func(a, b Feature) int { return cmp.Compare(a.Record.ID, b.Record.ID) })
	for i, feature := range result.Features {
		for _, file := range feature.Files {
			result.owners[file.Path] = i
		}
		for _, path := range feature.Deleted {
			result.owners[path] = i
		}
	}
	return result, nil
}

// folderMap maps a snapshot one folder at a time. That gives the features of a whole map,
// because a partition looks at no other folder.
type folderMap struct {
	reader
	options Options
	// keptBy holds the kept record that wins each file.
	keptBy map[string]*state.Feature

	mu sync.Mutex
	// verdicts starts with every changed and every special file.
	verdicts map[string]verdict
	owners   map[string]*Feature
}

func keptByPath(records []state.Feature) map[string]*state.Feature {
	keptBy := map[string]*state.Feature{}
	for i, record := range records {
		for _, ref := range record.OwnedFiles {
			if path := cleanPath(ref.Path); keptBy[path] == nil || record.ID < keptBy[path].ID {
				keptBy[path] = &records[i]
			}
		}
	}
	return keptBy
}

func (m *folderMap) verdict(path string) verdict {
	v, found := m.verdicts[path]
	if !found && m.snap.Has(path) {
		v = m.judge(path).withValidName()
		m.verdicts[path] = v
	}
	return v
}

func (m *folderMap) source(path string) *source { return m.verdict(path).source }

func (m *folderMap) skip(path string) (Skip, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if v := m.verdict(path); v.source == nil {
		return v.skip, v.skip.applies()
	}
	return Skip{}, false
}

func (m *folderMap) owner(path string) (*Feature, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.source(path)
	if s != nil && m.owners[path] == nil {
		m.mapAround(s)
	}
	return m.owners[path], s != nil
}

// mapAround makes the kept feature that has s, or else all the features of its folder.
func (m *folderMap) mapAround(s *source) []Feature {
	var groups []*group
	d := m.options.describer(nil, m.projects)
	if record := m.keptBy[s.Path]; record != nil {
		g := &group{id: record.ID, kept: record}
		d.links = &links{byPath: map[string]*source{}}
		for i, ref := range slices.Concat(record.OwnedFiles, record.ContextFiles) {
			listed := m.source(cleanPath(ref.Path))
			if listed == nil || d.links.byPath[listed.Path] != nil {
				continue
			}
			if d.links.byPath[listed.Path] = listed; i < len(record.OwnedFiles) && m.keptBy[listed.Path] == record {
				g.sources = append(g.sources, listed)
			}
		}
		groups = []*group{g}
	} else {
		sources := m.sourcesOf(folderOf(s))
		groups, d.links = partition(sources, m.options.limits()), link(sources, m.projects)
	}
	features := make([]Feature, len(groups))
	for i, g := range groups {
		features[i] = d.feature(g)
		for _, member := range g.sources {
			m.owners[member.Path] = &features[i]
		}
	}
	return features
}

// sourcesOf returns, sorted, the sources of a folder that no kept feature has.
func (m *folderMap) sourcesOf(folder string) []*source {
	paths := m.snap.Paths()
	if folder != "." {
		start, _ := slices.BinarySearch(paths, folder+"/")
		end, _ := slices.BinarySearch(paths, folder+"0") // That character follows the slash.
		paths = paths[start:end]
	}
	var sources []*source
	add := func(path string) {
		if m.keptBy[path] == nil && m.mayLieIn(folder, path) {
			if s := m.source(path); s != nil && folderOf(s) == folder {
				sources = append(sources, s)
			}
		}
	}
	for _, path := range paths {
		add(path)
	}
	for _, change := range m.diff.Changes {
		if !m.snap.Has(change.Path) {
			add(change.Path)
		}
	}
	slices.SortFunc(sources, func(a, b *source) int { return cmp.Compare(a.Path, b.Path) })
	return sources
}

// mayLieIn rules a file out by its name. Only one of an unknown language needs its content.
func (m *folderMap) mayLieIn(folder, path string) bool {
	if dirOf(path) == folder {
		return true
	}
	if name := baseOf(folder); folder == "." || !dataFolders.has(name) && name[0] != '.' && !sideFolders.has(topOf(folder)) {
		return false // It is no bundle.
	}
	s := m.newSource(path)
	return s.language == &unknownLanguage || folderOf(s) == folder
}
