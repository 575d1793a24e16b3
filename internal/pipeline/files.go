package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// checkoutFor places the evidence of a reviewer that was shown these paths.
func (p *Pipeline) checkoutFor(shown []string) *prompt.Checkout {
	snapshot, diff := p.Map.Snapshot, p.Session.Diff
	return &prompt.Checkout{Shown: shown, Paths: snapshot.Paths(), Open: func(path string) (prompt.File, bool) {
		if diff != nil && !snapshot.Has(path) {
			if i := slices.IndexFunc(diff.Changes, func(c repo.Change) bool { return path != "" && c.OldPath == path }); i >= 0 {
				path = diff.Changes[i].Path
			}
		}
		if file, err := p.showableFile(path); err == nil {
			return file, true
		}
		_, changed := diff.Change(path)
		isSpecial := slices.ContainsFunc(snapshot.Specials(), func(s repo.Special) bool { return s.Path == path })
		return prompt.File{Path: path}, changed || isSpecial || snapshot.Has(path)
	}}
}

// showableFile returns a file of the tree or one that the diff deletes, unless it is withheld.
func (p *Pipeline) showableFile(path string) (prompt.File, error) {
	change, _ := p.Session.Diff.Change(path)
	content, err := p.Map.View.Read(path)
	isDeleted := change.Kind == repo.Deleted && errors.Is(err, fs.ErrNotExist)
	if err != nil && !isDeleted {
		return prompt.File{}, fmt.Errorf("read %s: %w", path, err)
	}
	return prompt.File{Path: path, OldPath: change.OldPath, Lines: text.Lines(content), Deleted: isDeleted, Hunks: p.Map.View.Hunks(change)}, nil
}
