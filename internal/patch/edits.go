package patch

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/scratch"
)

// Resolve works out what a model's edits, taken in order, would do to the folder. It
// writes nothing. An error that is not ErrRefused means that the model got an edit wrong.
// mask is what hid credentials from the model.
func (f *Folder) Resolve(edits []answer.Edit, mask func(string) string) (Changes, error) {
	var changes Changes
	for _, edit := range edits {
		name := path.Clean(strings.TrimSpace(edit.Path))
		at := slices.Index(changes.Paths(), name)
		if at < 0 {
			file, err := f.Read(name)
			if err != nil {
				return nil, err
			}
			at, changes = len(changes), append(changes, Change{Path: scratch.Path(name), Before: file, After: file})
		}
		var err error
		if changes[at].After, err = edited(changes[at].After, unmasked(edit, changes[at].After.content(), mask)); err != nil {
			return nil, fmt.Errorf("cannot %s in %.200q: %w", edit.Action, name, err)
		}
	}
	return changes.tidy()
}

func edited(file *File, edit answer.Edit) (*File, error) {
	switch {
	case edit.Action == answer.CreateFile && file == nil:
		return &File{Content: []byte(edit.NewText), Mode: 0o644}, nil
	case edit.Action == answer.CreateFile:
		// The model may never have seen what it would overwrite.
		return nil, errors.New("the file exists")
	case file == nil:
		return nil, errors.New("there is no such file")
	case edit.Action == answer.DeleteFile:
		return nil, nil
	}
	content, err := replaceInEncoding(file.Content, edit.OldText, edit.NewText)
	if err != nil {
		return nil, err
	}
	return &File{Content: content, Mode: file.Mode}, nil
}

func replaceOnce(content, old, replacement string) (string, error) {
	// A prompt shows no line endings.
	if strings.Contains(content, "\r\n") && strings.Contains(content, withCRLF(old)) {
		old, replacement = withCRLF(old), withCRLF(replacement)
	}
	first := strings.Index(content, old)
	switch {
	case first < 0:
		return "", errors.New("oldText is not in the file")
	case first != strings.LastIndex(content, old):
		return "", errors.New("oldText fits more than one place")
	}
	return content[:first] + replacement + content[first+len(old):], nil
}

func withCRLF(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\n", "\r\n")
}
