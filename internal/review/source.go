package review

import (
	"context"
	"fmt"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// source is what a model may be shown of a feature. Likely secret files are never in it.
type source struct {
	files, context []prompt.File
}

func readSource(ctx context.Context, snapshot *repo.Snapshot, diff *repo.Diff, j *job) (source, error) {
	var out source
	for _, owned := range j.feature.Files {
		if owned.Secret {
			continue
		}
		content, err := snapshot.Read(owned.Path)
		if err != nil {
			return out, fmt.Errorf("read %s: %w", owned.Path, err)
		}
		file := prompt.File{Path: owned.Path, Lines: text.Lines(content)}
		markChange(&file, diff)
		out.files = append(out.files, file)
	}
	for _, path := range j.feature.Deleted {
		if !mapper.LikelySecret(path) {
			file := prompt.File{Path: path, Deleted: true}
			markChange(&file, diff)
			out.files = append(out.files, file)
		}
	}
	for _, ref := range j.feature.Record.ContextFiles {
		// Context is a help, not a promise, so a file that cannot be read is left out.
		if content, err := snapshot.Read(ref.Path); err == nil && !mapper.LikelySecret(ref.Path) {
			out.context = append(out.context, prompt.File{Path: ref.Path, Lines: text.Lines(content)})
		}
	}
	return out, ctx.Err()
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
