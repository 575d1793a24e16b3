package history

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// Base relates the stored findings to the base of the session's change. The caller must close it.
type Base struct {
	findings.Lineage
	head *Findings
	m    *featuremap.Map
	// there is nil until a stored finding needs it.
	there *Findings
	past  *findings.Past
	// related holds the ids of the findings that Relate has seen.
	related map[string]bool
}

// Base returns the base of the session's change. It asks git nothing until it must.
func (h *Findings) Base(m *featuremap.Map) *Base {
	lineage := findings.Lineage{Head: h.Known, ContentAtBase: map[string]string{}}
	return &Base{Lineage: lineage, head: h, m: m, past: &findings.Past{}, related: map[string]bool{}}
}

// Past is the history of the base, as far as the findings that Relate has seen name it.
func (b *Base) Past() *findings.Past { return b.past }

// Relate returns those findings that were read since its last call, that the base has, and that are not the change's own.
// The others are returned too, since they may belong in its record.
func (b *Base) Relate(ctx context.Context, record *findings.Record) (inherited []findings.Inherited, others []*state.Finding, err error) {
	var next []state.Finding
	for _, stored := range b.head.All() {
		switch {
		case b.related[stored.ID]:
		case stored.Change == record.Name && record.Name != findings.Unnamed, record.Has(stored.ID):
			others = append(others, stored)
		default:
			next = append(next, b.head.withSighting(ctx, *stored))
		}
		b.related[stored.ID] = true
	}
	if len(next)+len(others) > 0 {
		b.OwnCommits = b.head.ownCommits()
	}
	if len(next) == 0 {
		return nil, others, nil
	}
	if err := b.open(ctx); err != nil {
		return nil, nil, err
	}
	if b.there != nil {
		if err := b.there.add(ctx, next); err != nil {
			return nil, nil, err
		}
	}
	forged, _ := b.head.forged() // Reading the findings has met any error.
	for i := range next {
		b.noteContent(findings.CitedPath(&next[i]))
		if found, is := b.Inherit(&next[i]); is && !forged[next[i].ID] {
			inherited = append(inherited, found)
		} else {
			others = append(others, &next[i])
		}
	}
	return inherited, others, nil
}

func (b *Base) open(ctx context.Context) error {
	s := b.head.session
	if b.there != nil || s.Base() == "" {
		return nil
	}
	files, err := s.Checkout.Snapshot(context.WithoutCancel(ctx), repo.SnapshotOptions{
		Commit: s.Base(), Committed: true, IgnoreDirs: s.Place.Ignored, MaxFileBytes: s.Settings.Review.MaxFileBytes,
		Cache: s.Cache(), Near: b.head.snapshot,
	})
	if err != nil {
		return fmt.Errorf("list the base commit: %w", err)
	}
	b.there = newFindings(ctx, s, files, s.Base(), true)
	b.there.Version.Past, b.Base = b.past, b.there.Known
	return nil
}

// noteContent notes the digest that the files of a path's feature have at the base.
func (b *Base) noteContent(path string) {
	owner, owned := b.m.Owner(path)
	if _, noted := b.ContentAtBase[path]; noted || !owned || b.there == nil {
		return
	}
	var atBase mapper.Feature
	for _, file := range slices.Sorted(slices.Values(featuremap.PathsOf(owner))) {
		if digest, err := b.there.snapshot.Digest(file); err == nil {
			atBase.Files = append(atBase.Files, mapper.File{Path: file, Digest: digest})
		}
	}
	b.ContentAtBase[path] = featuremap.ContentDigest(&atBase)
}

// Close ends the git process, if one was needed.
func (b *Base) Close() {
	if b.there != nil {
		_ = b.there.snapshot.Close() // It was only read.
	}
}

// Identify makes the identity of the files known to [Findings.Version].
func (h *Findings) Identify() error { return h.identify() }
