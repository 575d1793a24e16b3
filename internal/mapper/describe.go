package mapper

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/state"
)

const (
	maxTests = 12
	// productRisk puts the product ahead of the scripts and examples around it.
	productRisk = 60
)

// describer turns groups of files into features.
type describer struct {
	links      *links
	projects   *projects
	maxContext int
}

func (d describer) feature(g *group) Feature {
	feature := Feature{Kept: g.kept != nil, Project: g.sources[0].project}
	var crossed, prompted boundaries
	codeLines := 0
	for _, s := range g.sources {
		if s.deleted {
			feature.Deleted = append(feature.Deleted, s.Path)
			continue
		}
		feature.Files = append(feature.Files, s.File)
		crossed, prompted = crossed|boundariesOf(s, false), prompted|boundariesOf(s, true)
		if s.isProduct() {
			codeLines += s.Lines
		}
	}
	names, risk := crossed.list()
	if g.kept != nil {
		feature.Record = d.trimmed(g)
	} else {
		feature.Record = d.record(g)
		feature.Record.TrustBoundaries = names
		if slices.ContainsFunc(g.sources, (*source).hasRecordOnlyEntry) {
			profile := profileOf(g, true)
			feature.label = &state.Feature{Title: profile.title(), Kind: profile.kind, Source: Source}
			feature.label.TrustBoundaries, _ = prompted.list()
		}
	}
	feature.Risk = risk + kindRow(feature.Record.Kind).risk + 3*bits.Len(uint(codeLines))
	if slices.ContainsFunc(g.sources, func(s *source) bool { return s.isProduct() && !s.isTooling() }) {
		feature.Risk += productRisk
	}
	return feature
}

// isProduct reports whether s is code that is not a test.
func (s *source) isProduct() bool { return s.language.class == classCode && !s.isTest }

func (s *source) hasRecordOnlyEntry() bool {
	return slices.ContainsFunc(s.entries, func(e entry) bool { return e.recordOnly })
}

// Label returns the record as a prompt describes it.
func (f *Feature) Label() state.Feature { return *cmp.Or(f.label, &f.Record) }

func boundariesOf(s *source, forPrompt bool) boundaries {
	crossed := s.boundaries
	if s.Secret {
		crossed |= secrets
	}
	for _, e := range s.entries {
		if forPrompt && e.recordOnly {
			continue
		}
		if e.kind == state.KindRoute {
			crossed |= network
		}
		if e.kind != state.KindJob {
			crossed |= userInput
		}
	}
	return crossed
}

// trimmed is a kept record without the files that it may not have in this snapshot.
func (d describer) trimmed(g *group) state.Feature {
	record := *g.kept
	record.OwnedFiles = d.refs(record.OwnedFiles, func(s *source) bool { return slices.Contains(g.sources, s) })
	record.ContextFiles = d.refs(record.ContextFiles, func(s *source) bool { return !s.Secret && !slices.Contains(g.sources, s) })
	record.ContextFiles = record.ContextFiles[:min(len(record.ContextFiles), d.maxContext)]
	return record
}

func (d describer) refs(refs []state.FileRef, accept func(*source) bool) []state.FileRef {
	accepted, seen := []state.FileRef{}, map[*source]bool{}
	for _, ref := range refs {
		ref.Path = cleanPath(ref.Path)
		if s := d.links.byPath[ref.Path]; s != nil && !seen[s] && !s.deleted && accept(s) {
			accepted, seen[s] = append(accepted, ref), true
		}
	}
	return accepted
}

func (d describer) record(g *group) state.Feature {
	profile := profileOf(g, false)
	record := state.Feature{
		ID: g.id, Title: profile.title(), Summary: profile.summary(), Kind: profile.kind, Tags: profile.tags(),
		Source: Source, Confidence: state.ConfidenceHigh, Status: state.FeaturePending,
		Entrypoints: entrypoints(g), ContextFiles: d.context(g), Tests: d.tests(g),
	}
	for _, s := range g.sources {
		if !s.deleted {
			record.OwnedFiles = append(record.OwnedFiles, state.FileRef{Path: s.Path, Reason: s.role()})
		}
	}
	return record
}

func (s *source) role() string {
	switch {
	case s.Secret:
		return "may hold secrets: built-in checks only"
	case s.contested:
		return "would be skipped, but the change under review touches it"
	case s.isTest:
		return "test"
	case s.language.class == classCode:
		return "source"
	case s.language.class == classProse:
		return "documentation"
	default:
		return "configuration or data"
	}
}

func entrypoints(g *group) []state.Entrypoint {
	var points []state.Entrypoint
	for _, s := range g.sources {
		for _, e := range s.entries {
			point, name := state.Entrypoint{Path: s.Path}, state.OptionalString(e.name)
			switch {
			case e.isMain:
				point.Symbol, point.Command = "main", name
			case e.isSymbol:
				point.Symbol = name
			case e.kind == state.KindCLICommand:
				point.Command = name
			case e.kind == state.KindRoute:
				point.Route = name
			default:
				point.Symbol = name
			}
			// A manifest may name a program that its main has named already.
			if !e.recordOnly || point.Command == "" || !slices.Contains(points, state.Entrypoint{Path: s.Path, Symbol: "main", Command: name}) {
				points = append(points, point)
			}
		}
	}
	return points[:min(len(points), 2*maxEntries)]
}

// context ranks the files that the feature imports by how much it takes from each.
func (d describer) context(g *group) []state.FileRef {
	// What only the tests import matters less than what the code does.
	const productWeight = 4
	scores, importers := map[*source]int{}, map[*source]*source{}
	for _, s := range g.sources {
		for _, e := range s.uses {
			// Each further name counts for less, so that many importers outrank one heavy one.
			score := bits.Len(uint(e.weight))
			if !s.isTest {
				score *= productWeight
			}
			scores[e.target] += score
			importers[e.target] = cmp.Or(importers[e.target], s)
		}
		// The files of a Go package use each other with no import.
		if g.partial && s.language.style == outline.ByGoPackage {
			if principal := d.links.principal(s, dirOf(s.Path)); principal != nil {
				scores[principal] += productWeight
			}
		}
	}
	for _, s := range g.sources {
		delete(scores, s)
	}
	var refs []state.FileRef
	for _, s := range slices.SortedFunc(maps.Keys(scores), func(a, b *source) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a.Path, b.Path))
	}) {
		reason := "same package"
		if importer := importers[s]; importer != nil {
			reason = "used by " + importer.Path
		}
		if !s.Secret && !s.deleted && len(refs) < d.maxContext {
			refs = append(refs, state.FileRef{Path: s.Path, Reason: reason})
		}
	}
	return refs
}

// tests lists the feature's own tests, then those elsewhere that are about its files.
func (d describer) tests(g *group) []state.TestRef {
	var tests []*source
	for _, s := range g.sources {
		if s.isTest && s.language.class == classCode && !s.language.isAsset && !s.deleted && folderNamed(fixtureFolders, ".", s.Path) == "" {
			tests = append(tests, s)
		}
	}
	for _, s := range g.sources {
		for _, test := range d.links.tests[s] {
			// Another Go package's test imports this one as a tool, not as its subject.
			isTool := test.language.style == outline.ByGoPackage && !strings.HasPrefix(test.Path, dirOf(s.Path)+"/")
			if len(tests) < maxTests && !s.isTest && !isTool && !slices.Contains(tests, test) {
				tests = append(tests, test)
			}
		}
	}
	var refs []state.TestRef
	for _, test := range tests {
		refs = append(refs, state.TestRef{Path: test.Path, Command: d.projects.testCommand(test)})
	}
	return refs
}
