package fix

import (
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/internal/view"
	"github.com/clawrun/clawrun/state"
)

// whyUnshowable says why the file that a finding cites, if it is there, cannot be put to a model.
func whyUnshowable(m *featuremap.Map, f *state.Finding) string {
	path := findings.CitedPath(f)
	if _, err := m.View.Read(path); errors.Is(err, view.ErrWithheld) || err != nil && m.View.Has(path) {
		return fmt.Sprintf("%.200q cannot be read: %v", path, err)
	}
	return ""
}

// filesAbout returns what a model is shown with a finding, best first: the cited files,
// those that its patches changed, and its feature's. No likely secret file is among them.
func filesAbout(m *featuremap.Map, detail *history.FindingDetail) []prompt.File {
	paths := lists.Map(detail.Item.Finding.Evidence, func(piece state.Evidence) string { return piece.Path })
	for _, attempt := range detail.Patches {
		if attempt.Status == state.PatchApplied {
			paths = append(paths, attempt.FilesChanged...)
		}
	}
	feature := detail.Feature
	if owner, owned := m.Owner(findings.CitedPath(&detail.Item.Finding)); owned {
		feature = &owner.Record
	}
	if feature != nil {
		for _, test := range feature.Tests {
			paths = append(paths, test.Path)
		}
		for _, ref := range slices.Concat(feature.OwnedFiles, feature.ContextFiles) {
			paths = append(paths, ref.Path)
		}
	}
	var files []prompt.File
	for i, path := range paths {
		if slices.Index(paths, path) < i {
			continue
		}
		if content, err := m.View.Read(path); err == nil {
			files = append(files, prompt.File{Path: path, Lines: text.Lines(content)})
		}
	}
	return files
}
