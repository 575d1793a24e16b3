package pipeline

import (
	"slices"

	"github.com/clawrun/clawrun/internal/mapper"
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
		if file, ok := showableFile(snapshot, diff, path); ok {
			return file, true
		}
		_, changed := diff.Change(path)
		isSpecial := slices.ContainsFunc(snapshot.Specials(), func(s repo.Special) bool { return s.Path == path })
		return prompt.File{Path: path}, changed || isSpecial || snapshot.Has(path)
	}}
}

func markChange(file *prompt.File, diff *repo.Diff) {
	change, changed := diff.Change(file.Path)
	if !changed {
		return
	}
	file.OldPath = change.OldPath
	for _, hunk := range change.Hunks {
		if change.OldPath != "" && mapper.LikelySecret(change.OldPath) {
			hunk.Removed = nil
		}
		file.Hunks = append(file.Hunks, hunk)
	}
}

// showableFile returns a file of the tree or one that the diff deletes, unless it is likely to hold secrets.
func showableFile(snapshot *repo.Snapshot, diff *repo.Diff, path string) (prompt.File, bool) {
	file := prompt.File{Path: path}
	if mapper.LikelySecret(path) {
		return file, false
	}
	if content, err := snapshot.Read(path); err == nil {
		file.Lines = text.Lines(content)
	} else if change, _ := diff.Change(path); change.Kind == repo.Deleted {
		file.Deleted = true
	} else {
		return file, false
	}
	markChange(&file, diff)
	return file, true
}
