package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/derived"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/state"
)

// findingCatalog lists every stored finding by where it stands, so that a diff run reads only those that
// it can meet. It only selects: what a run judges by is always the record itself.
type findingCatalog struct {
	known *findings.Known
	// summaries are sorted by id.
	summaries []derived.Summary

	mu sync.Mutex
	// searched holds the files whose findings were read.
	searched map[string]bool
}

// catalogEntry is a finding's summary. Its anchor has only First, Lines and Code.
type catalogEntry struct {
	id, path string
	anchor   state.Anchor
	// causes holds the commits and the files of the changes that brought it.
	causes derived.Fields
}

func summarizeFinding(f *state.Finding) (string, []string) {
	anchor := cmp.Or(f.Anchor, &state.Anchor{})
	fields := []string{findings.CitedPath(f), anchor.Code, anchor.First, strconv.Itoa(anchor.Lines)}
	for i, sighting := range f.Sightings {
		if sighting.Change {
			fields = append(append(fields, sighting.Commit), findings.MarkedPaths(&f.Sightings[i])...)
		}
	}
	return f.ID, fields
}

func (c *findingCatalog) entries(yield func(*catalogEntry) bool) {
	var e catalogEntry
	for _, summary := range c.summaries {
		fields := summary.Fields
		e.id, e.path, e.anchor.Code, e.anchor.First = summary.ID, fields.Next(), fields.Next(), fields.Next()
		e.anchor.Lines, _ = strconv.Atoi(fields.Next()) // We wrote it.
		if e.causes = fields; !yield(&e) {
			return
		}
	}
}

func (c *findingCatalog) has(id string) bool {
	_, found := slices.BinarySearchFunc(c.summaries, id, func(s derived.Summary, id string) int { return strings.Compare(s.ID, id) })
	return found
}

// LoadFindingsOfChange is LoadFindings for a run that reads only a change. It reads those of the features
// that the change touches and those that the change brought. [Session.LoadFindingsIn] adds others.
func (s *Session) LoadFindingsOfChange(ctx context.Context, m *CheckoutMap) (*findings.Known, error) {
	summaries, err := derived.Summarizer[state.Finding]{
		Name: "findings-1", Table: s.Store.Findings(), Summarize: summarizeFinding, Tolerate: s.TolerateUnreadable,
	}.All(ctx, s.cache())
	if err != nil {
		return nil, fmt.Errorf("read the findings: %w", err)
	}
	known := findings.NewKnown(s.View(ctx, m.Snapshot), nil)
	s.catalog = &findingCatalog{known: known, summaries: summaries, searched: map[string]bool{}}
	known.Index.Reserve(s.catalog.has)
	near, features := m.Near(s.Diff)
	listed := map[string]bool{}
	for _, id := range features {
		for _, finding := range m.Stored[id].FindingIDs {
			listed[finding] = true
		}
	}
	err = s.loadWhere(ctx, func(e *catalogEntry) bool {
		for cause := range e.causes.All {
			if near[cause] || s.isOwnCommit(ctx, cause) {
				return true
			}
		}
		return near[e.path] || listed[e.id]
	})
	if err != nil {
		return nil, err
	}
	return known, s.markForged(ctx, known)
}

// LoadFindingsIn reads the findings that may stand in these files, if the run has not read them all.
func (s *Session) LoadFindingsIn(ctx context.Context, paths []string) error {
	c := s.catalog
	if c == nil || len(c.summaries) == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	paths = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(path string) bool { return c.searched[path] })
	const filesInMemory = 200
	for some := range slices.Chunk(paths, filesInMemory) {
		holds := c.known.Index.Holder(some)
		err := s.loadWhere(ctx, func(e *catalogEntry) bool {
			_, cited := slices.BinarySearch(some, e.path)
			return cited || holds(&e.anchor)
		})
		if err != nil {
			return err
		}
		for _, path := range some {
			c.searched[path] = true
		}
	}
	return nil
}

// loadListed reads those of ids that the catalog has.
func (s *Session) loadListed(ctx context.Context, ids []string) error {
	c := s.catalog
	if c == nil || !slices.ContainsFunc(ids, func(id string) bool { return !c.known.Index.Knows(id) }) {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return s.loadWhere(ctx, func(e *catalogEntry) bool { return slices.Contains(ids, e.id) })
}

// loadWhere also reads the findings on the same code as a wanted one, since they compete for its place.
func (s *Session) loadWhere(ctx context.Context, wanted func(*catalogEntry) bool) error {
	c := s.catalog
	var ids []string
	codes := map[string]bool{}
	for e := range c.entries {
		switch {
		case !wanted(e) || c.known.Index.Knows(e.id):
		case e.anchor.Code == "":
			ids = append(ids, e.id)
		default:
			codes[e.anchor.Code] = true
		}
	}
	for e := range c.entries {
		if len(codes) == 0 {
			break
		}
		if codes[e.anchor.Code] && !c.known.Index.Knows(e.id) {
			ids = append(ids, e.id)
		}
	}
	records, err := getAll(ctx, s, s.Store.Findings(), ids)
	if err != nil {
		return fmt.Errorf("read the findings: %w", err)
	}
	c.known.Add(records...)
	s.expectCommitsOf(records)
	return nil
}
