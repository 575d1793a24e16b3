package workflow

import (
	"context"
	"fmt"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/text"
)

// source is what a model may be shown of a feature. Likely secret files are never in it.
type source struct {
	files, context []prompt.File
}

func (r *run) readSource(ctx context.Context, j *job) (source, error) {
	var out source
	if !r.panel.hasModel() && !r.options.Verify {
		return out, nil
	}
	for _, owned := range j.Files {
		if owned.Secret {
			continue
		}
		content, err := r.survey.snapshot.Read(owned.Path)
		if err != nil {
			return out, fmt.Errorf("read %s: %w", owned.Path, err)
		}
		file := prompt.File{Path: owned.Path, Lines: text.Lines(content)}
		r.markChange(&file)
		out.files = append(out.files, file)
	}
	for _, path := range j.Deleted {
		if !mapper.LikelySecret(path) {
			file := prompt.File{Path: path, Deleted: true}
			r.markChange(&file)
			out.files = append(out.files, file)
		}
	}
	for _, ref := range j.Record.ContextFiles {
		// Context is a help, not a promise, so a file that cannot be read is left out.
		if content, err := r.survey.snapshot.Read(ref.Path); err == nil && !mapper.LikelySecret(ref.Path) {
			out.context = append(out.context, prompt.File{Path: ref.Path, Lines: text.Lines(content)})
		}
	}
	return out, ctx.Err()
}

func (r *run) markChange(file *prompt.File) {
	if r.diff == nil {
		return
	}
	change, changed := r.diff.Change(file.Path)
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
