// Package view is the reviewed tree as a model may see it, and the only way by which its text leaves.
// Credentials are masked, and likely secret files are withheld. Lines keep their numbers.
package view

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// ErrWithheld is the refusal to read a likely secret file.
var ErrWithheld = errors.New("it is likely to hold secrets, and is never shown to a model")

// View is safe for concurrent use.
type View struct {
	// Snapshot lists the files. Its own ways of reading them are shadowed here.
	*repo.Snapshot
	// Diff may be nil.
	Diff *repo.Diff
	// Mask hides the credentials in a whole file, and keeps its line breaks.
	Mask func(string) string
}

// Withholds reports whether a file has a secret's name, or had one before the change. Git can also store a .git in a tree.
func (v *View) Withholds(path string) bool {
	change, _ := v.Diff.Change(path)
	return mapper.LikelySecret(path) || mapper.LikelySecret(cmp.Or(change.OldPath, path)) || strings.Contains("/"+strings.ToLower(path)+"/", "/.git/")
}

// Read returns a file of ordinary size.
func (v *View) Read(path string) ([]byte, error) { return v.show(path, v.Snapshot.Read) }

// ReadLarge returns a file of up to [repo.MaxLargeFileBytes].
func (v *View) ReadLarge(path string) ([]byte, error) { return v.show(path, v.Snapshot.ReadLarge) }

// ReadAt returns a file as a commit has it.
func (v *View) ReadAt(ctx context.Context, checkout *repo.Checkout, commit, path string) ([]byte, error) {
	return v.show(path, func(path string) ([]byte, error) { return checkout.ReadAt(ctx, commit, path) })
}

func (v *View) show(path string, read func(string) ([]byte, error)) ([]byte, error) {
	if v.Withholds(path) {
		return nil, ErrWithheld
	}
	content, err := read(path)
	if encoding := text.EncodingOf(content); encoding == text.UTF16LE || encoding == text.UTF16BE {
		return text.EncodeUTF16(v.Mask(text.Decode(content)), encoding), err
	}
	return []byte(v.Mask(string(content))), err
}

// MaskLines masks a whole file that was read elsewhere.
func (v *View) MaskLines(lines []string) []string {
	return strings.Split(v.Mask(strings.Join(lines, "\n")), "\n")[:len(lines)]
}

// Hunks returns a file's hunks with their removed lines masked. That takes all of the old file, since a private key is known only by its header.
func (v *View) Hunks(change repo.Change) []repo.Hunk {
	if !slices.ContainsFunc(change.Hunks, func(hunk repo.Hunk) bool { return len(hunk.Removed) > 0 }) {
		return change.Hunks
	}
	content, _ := v.Snapshot.ReadLarge(change.Path) // A deleted file has none.
	old, masks := repo.Undo(text.Lines(content), change.Hunks), map[string]string{}
	for i, line := range v.MaskLines(old) {
		if line != old[i] {
			masks[old[i]] = line
		}
	}
	hunks := slices.Clone(change.Hunks)
	for i, hunk := range hunks {
		hunks[i].Removed = slices.Clone(hunk.Removed)
		for j, line := range hunk.Removed {
			hunks[i].Removed[j] = cmp.Or(masks[line], line)
		}
	}
	return hunks
}
