package workflow

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/session"
)

// MapSource says who groups files into features.
type MapSource string

// The map sources.
const (
	// SourceHeuristic groups by package and folder, offline.
	SourceHeuristic MapSource = "heuristic"
	// SourceAuto asks the provider only where no manifest explains the code.
	SourceAuto MapSource = "auto"
	// SourceAgent asks the provider.
	SourceAgent MapSource = "agent"
)

// Values lists every map source.
func (MapSource) Values() []MapSource { return []MapSource{SourceHeuristic, SourceAuto, SourceAgent} }

// MapOptions tunes [Workspace.Map].
type MapOptions struct {
	// Source defaults to SourceHeuristic.
	Source MapSource
	// Force also replaces the features that clawpatch, an agent or a person made.
	Force  bool
	DryRun bool
}

// MapResult counts what a map found and changed.
type MapResult struct {
	Features  int       `json:"features"`
	New       int       `json:"new"`
	Changed   int       `json:"changed"`
	Stale     int       `json:"stale"`
	Source    MapSource `json:"source"`
	UsedAgent bool      `json:"usedAgent"`
	Reason    string    `json:"reason"`
	// Files counts the files that a feature owns, and Skipped those that none does.
	Files   int `json:"files"`
	Skipped int `json:"skipped"`
}

// Map splits the checkout into features and stores them. It changes no review result.
func (w *Workspace) Map(ctx context.Context, options MapOptions) (*MapResult, error) {
	s, err := w.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	m, err := featuremap.OfCheckout(ctx, s, options.Force)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	s.Warn(m.Warnings...)
	result := &MapResult{Source: SourceHeuristic, Reason: "heuristic mapper selected"}
	if options.Source != "" && options.Source != SourceHeuristic {
		result.Source = options.Source
		if result.UsedAgent, result.Reason, err = mapWithAgent(ctx, s, m, options.Source); err != nil {
			return nil, err
		}
	}
	changes := m.Compare(options.Force)
	result.Features, result.Skipped = len(m.Features), len(m.Skipped)
	result.New, result.Changed, result.Stale = len(changes.Added), len(changes.Changed), len(changes.Stale)
	for _, feature := range m.Features {
		result.Files += len(feature.Files)
	}
	if options.DryRun {
		return result, nil
	}
	if _, err := s.InitializeIfNeeded(ctx, m.Detect); err != nil {
		return nil, err
	}
	return result, history.StoreMap(ctx, s, m, changes, nil)
}

// Explanation says who owns a file, or why nobody does.
type Explanation struct {
	Path string `json:"path"`
	// Feature and Title are empty if no feature owns the file.
	Feature string `json:"feature,omitempty"`
	Title   string `json:"title,omitempty"`
	Owned   bool   `json:"owned"`
	Reason  string `json:"reason"`
}

// Explain tells what the map does with a file, given relative to the root.
func (w *Workspace) Explain(ctx context.Context, file string) (*Explanation, error) {
	s, err := w.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	relative, inside := s.Relative(s.Absolute(file))
	if !inside {
		return nil, config.Invalid("--explain takes a path inside %s, and %q is not", s.Checkout.Root, file)
	}
	m, err := featuremap.OfCheckout(ctx, s, false)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	out := &Explanation{Path: relative}
	if owner, owned := m.Owner(relative); owned {
		out.Feature, out.Title, out.Owned = owner.Record.ID, owner.Record.Title, true
		for _, ref := range owner.Record.OwnedFiles {
			if path.Clean(filepath.ToSlash(ref.Path)) == relative {
				out.Reason = ref.Reason
			}
		}
		return out, nil
	}
	if skip, skipped := m.Skip(relative); skipped {
		out.Reason = skip.String()
		return out, nil
	}
	out.Reason = fmt.Sprintf("not in the inventory: %s", whyUnlisted(s, relative))
	return out, nil
}

func whyUnlisted(s *session.Session, relative string) string {
	info, err := os.Lstat(s.Absolute(relative))
	switch {
	case err != nil:
		return "there is no such file"
	case info.IsDir():
		return "it is a directory; name a file"
	case slices.ContainsFunc(s.Place.Ignored, func(dir string) bool { return strings.HasPrefix(relative, dir+"/") }):
		return "it is part of the review state"
	default:
		return "git ignores it"
	}
}
