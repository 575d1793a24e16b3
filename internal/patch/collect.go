package patch

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/state"
)

// Collect returns what was edited in a working copy, whose root f must be and which was made
// from origin. reverted names the ignored files that were edited too, and have been put back.
func (f *Folder) Collect(ctx context.Context, tree *scratch.WorkingCopy, origin *Folder) (changes Changes, reverted []string, err error) {
	names, reverted, err := tree.Edited(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		if err := checkPath(name, nil); err != nil {
			return nil, nil, err
		}
		path, inRoot := strings.CutPrefix(name, tree.Origin.Prefix)
		if !inRoot {
			return nil, nil, refuse(name, "it is outside the root")
		}
		change := Change{Path: scratch.Path(path)}
		if change.After, err = f.Read(path); err != nil {
			return nil, nil, err
		}
		switch content, mode, err := tree.Original(ctx, name); {
		case err == nil:
			change.Before = &File{Content: content, Mode: mode}
		case errors.Is(err, scratch.ErrOriginalGone):
			return nil, nil, editedDuringFix([]string{path})
		case !errors.Is(err, fs.ErrNotExist):
			return nil, nil, refuse(path, err.Error())
		}
		// Where the copy has a folder or nothing, the origin may have a link.
		if _, err := origin.inspect(path); errors.Is(err, ErrRefused) {
			return nil, nil, err
		}
		if err := checkEncodingKept(change); err != nil {
			return nil, nil, err
		}
		changes = append(changes, change)
	}
	changes, err = changes.tidy()
	return changes, reverted, err
}

// Refresh takes the files of the changes as they are in the folder now, as after a formatter.
func (f *Folder) Refresh(changes Changes) (Changes, error) {
	var fresh Changes
	for _, change := range changes {
		var err error
		if change.After, err = f.Read(string(change.Path)); err != nil {
			return nil, err
		}
		fresh = append(fresh, change)
	}
	return fresh.tidy()
}

// TakeBack puts the files of the changes back as they were before, whatever they hold now.
func (f *Folder) TakeBack(changes Changes) error {
	fresh, err := f.Refresh(changes)
	if err != nil {
		return err
	}
	return f.Write(fresh.reversed(), nil)
}

// Reconstruct makes a manifest for an attempt that has none, from its files as they are now.
// The record is unsigned, so it may name only files that isSource accepts, and no ignored secret.
func (f *Folder) Reconstruct(attempt *state.Patch, isSource func(path string) bool) (*Manifest, error) {
	m := &Manifest{ID: attempt.ID, Base: string(attempt.Git.BaseSHA), reconstructed: true}
	if attempt.Git.CommitSHA == "" {
		m.Branch = string(attempt.Git.BranchName)
	}
	m.CreatedAt, _ = attempt.CreatedAt.Time()
	for _, path := range attempt.FilesChanged {
		file, err := f.Read(path)
		if err != nil {
			return nil, err
		}
		if file != nil && !isSource(path) {
			return nil, refuse(path, "git ignores it")
		}
		m.Changes = append(m.Changes, Change{Path: scratch.Path(path), After: file})
	}
	return m, nil
}

func editedDuringFix(paths []string) error {
	return &ConflictError{Problem: "files changed while the fix was made, so it was not applied", Paths: paths, Remedy: "run fix again"}
}
