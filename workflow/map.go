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
	s, err := w.begin(ctx, changeScope{})
	if err != nil {
		return nil, err
	}
	defer s.end()
	v, err := s.survey(ctx, options.Force)
	if err != nil {
		return nil, err
	}
	defer v.close()
	result := &MapResult{Source: SourceHeuristic, Reason: "heuristic mapper selected"}
	if options.Source != "" && options.Source != SourceHeuristic {
		result.Source = options.Source
		if result.UsedAgent, result.Reason, err = s.mapWithAgent(ctx, v, options.Source); err != nil {
			return nil, err
		}
	}
	changes := v.compare(options.Force)
	result.Features, result.Skipped = len(v.Features), len(v.Skipped)
	result.New, result.Changed, result.Stale = len(changes.added), len(changes.changed), len(changes.stale)
	for _, feature := range v.Features {
		result.Files += len(feature.Files)
	}
	if options.DryRun {
		return result, nil
	}
	if _, err := s.initializeIfNeeded(ctx, v.Detected); err != nil {
		return nil, err
	}
	return result, s.storeMap(ctx, v, changes, nil)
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
	s, err := w.begin(ctx, changeScope{})
	if err != nil {
		return nil, err
	}
	defer s.end()
	relative, inside := s.relative(s.absolute(file))
	if !inside {
		return nil, config.Invalid("--explain takes a path inside %s, and %q is not", s.checkout.Root, file)
	}
	v, err := s.survey(ctx, false)
	if err != nil {
		return nil, err
	}
	defer v.close()
	out := &Explanation{Path: relative}
	if owner, owned := v.Owner(relative); owned {
		out.Feature, out.Title, out.Owned = owner.Record.ID, owner.Record.Title, true
		for _, ref := range owner.Record.OwnedFiles {
			if path.Clean(filepath.ToSlash(ref.Path)) == relative {
				out.Reason = ref.Reason
			}
		}
		return out, nil
	}
	if skip, skipped := v.Skip(relative); skipped {
		out.Reason = skipReason(skip)
		return out, nil
	}
	out.Reason = fmt.Sprintf("not in the inventory: %s", s.whyUnlisted(relative))
	return out, nil
}

func (s *session) whyUnlisted(relative string) string {
	info, err := os.Lstat(s.absolute(relative))
	switch {
	case err != nil:
		return "there is no such file"
	case info.IsDir():
		return "it is a directory; name a file"
	case slices.ContainsFunc(s.place.ignored, func(dir string) bool { return strings.HasPrefix(relative, dir+"/") }):
		return "it is part of the review state"
	default:
		return "git ignores it"
	}
}
