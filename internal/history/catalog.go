package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/derived"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// catalog lists every stored finding by where it stands, so that a diff run reads only those that
// it can meet. It only selects: what a run judges by is always the record itself.
type catalog struct {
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
	// change is the name of the change that owns it. isDismissed goes by its stored status.
	change      string
	isDismissed bool
	// causes holds the commits and the files of the changes that brought it.
	causes derived.Fields
}

func summarizeFinding(f *state.Finding) (string, []string) {
	anchor := cmp.Or(f.Anchor, &state.Anchor{})
	fields := []string{findings.CitedPath(f), anchor.Code, anchor.First, strconv.Itoa(anchor.Lines), f.Change, string(f.Status)}
	for i, sighting := range f.Sightings {
		if sighting.Change {
			fields = append(append(fields, sighting.Commit), findings.MarkedPaths(&f.Sightings[i])...)
		}
	}
	return f.ID, fields
}

func (c *catalog) entries(yield func(*catalogEntry) bool) {
	var e catalogEntry
	for _, summary := range c.summaries {
		fields := summary.Fields
		e.id, e.path, e.anchor.Code, e.anchor.First = summary.ID, fields.Next(), fields.Next(), fields.Next()
		e.anchor.Lines, _ = strconv.Atoi(fields.Next()) // We wrote it.
		e.change, e.isDismissed = fields.Next(), findings.IsDismissal(state.FindingStatus(fields.Next()))
		e.causes = fields
		if !yield(&e) {
			return
		}
	}
}

func (c *catalog) has(id string) bool {
	_, found := slices.BinarySearchFunc(c.summaries, id, func(s derived.Summary, id string) int { return strings.Compare(s.ID, id) })
	return found
}

// farDismissals is how many dismissals a change reads beyond those on its own features, since it may defeat the reason of any.
const farDismissals = 20

// LoadNear is [Load] for the review of a change of that name. It reads the findings of the features that the change
// touches, those that it brought, and a few dismissals. [Findings.Cover] adds others.
func LoadNear(ctx context.Context, s *session.Session, m *featuremap.Map, name string) (*Findings, error) {
	summaries, err := derived.Summarizer[state.Finding]{
		Name: "findings-2", Table: s.Store.Findings(), Summarize: summarizeFinding, Tolerate: s.TolerateUnreadable,
	}.All(ctx, s.Cache())
	if err != nil {
		return nil, fmt.Errorf("read the findings: %w", err)
	}
	h := New(ctx, s, m.Snapshot)
	h.catalog = &catalog{summaries: summaries, searched: map[string]bool{}}
	h.Index.Reserve(h.catalog.has)
	near, features := m.Near(s.Diff)
	listed, dismissals := map[string]bool{}, 0
	for _, id := range features {
		for _, finding := range m.Stored[id].FindingIDs {
			listed[finding] = true
		}
	}
	return h, h.loadWhere(ctx, func(e *catalogEntry) bool {
		for cause := range e.causes.All {
			if near[cause] || h.ownCommits()[cause] {
				return true
			}
		}
		if near[e.path] || listed[e.id] || e.change == name && name != findings.Unnamed {
			return true
		}
		if e.isDismissed {
			dismissals++
		}
		return e.isDismissed && dismissals <= farDismissals
	})
}

// loadIn reads the findings that may stand in these files, if the run has not read them all.
func (h *Findings) loadIn(ctx context.Context, paths []string) error {
	c := h.catalog
	if c == nil || len(c.summaries) == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	paths = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(path string) bool { return c.searched[path] })
	const filesInMemory = 200
	for some := range slices.Chunk(paths, filesInMemory) {
		holds := h.Index.Holder(some)
		err := h.loadWhere(ctx, func(e *catalogEntry) bool {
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

// loadWhere also reads the findings on the same code as a wanted one, since they compete for its place.
func (h *Findings) loadWhere(ctx context.Context, wanted func(*catalogEntry) bool) error {
	c := h.catalog
	var ids []string
	codes := map[string]bool{}
	for e := range c.entries {
		switch {
		case !wanted(e) || h.Has(e.id):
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
		if codes[e.anchor.Code] && !h.Has(e.id) {
			ids = append(ids, e.id)
		}
	}
	records, err := session.GetAll(ctx, h.session, h.session.Store.Findings(), ids)
	if err != nil {
		return fmt.Errorf("read the findings: %w", err)
	}
	return h.add(ctx, records)
}
