// Package patch holds a fix as whole files before and after, and moves it between a
// scratch tree, the user's tree and a commit.
//
// Paths are slash-separated and relative to the checkout's root. None leaves the root,
// enters a .git or passes through a symbolic link.
package patch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/scratch"
)

// The limits of one patch. Its bytes are those of its files before and after.
const (
	maxFiles = 500
	maxBytes = 64 << 20
)

// File is a regular file. A nil *File is a file that does not exist.
type File struct {
	Content []byte      `json:"content"`
	Mode    fs.FileMode `json:"mode"`
}

func (f *File) equal(other *File) bool {
	if f == nil || other == nil {
		return f == other
	}
	return f.Mode == other.Mode && bytes.Equal(f.Content, other.Content)
}

func (f *File) content() []byte {
	if f == nil {
		return nil
	}
	return f.Content
}

// gitMode is all of the mode that git keeps.
func (f *File) gitMode() string {
	if f.Mode&0o100 != 0 {
		return repo.ExecutableMode
	}
	return repo.RegularMode
}

// Change is what a patch does to one path.
type Change struct {
	Path   scratch.Path `json:"path"`
	Before *File        `json:"before"`
	After  *File        `json:"after"`
}

// Changes has at most one change for each path.
type Changes []Change

// Paths lists the paths.
func (c Changes) Paths() []string {
	return lists.Map(c, func(change Change) string { return string(change.Path) })
}

func (c Changes) reversed() Changes {
	out := slices.Clone(c)
	for i := range out {
		out[i].Before, out[i].After = out[i].After, out[i].Before
	}
	return out
}

// tidy drops what changes nothing, sorts the rest and checks the limits.
func (c Changes) tidy() (Changes, error) {
	c = slices.DeleteFunc(c, func(change Change) bool { return change.Before.equal(change.After) })
	slices.SortFunc(c, func(a, b Change) int { return strings.Compare(string(a.Path), string(b.Path)) })
	size := 0
	for _, change := range c {
		size += len(change.Before.content()) + len(change.After.content())
	}
	if len(c) > maxFiles || size > maxBytes {
		return nil, refuse(string(c[0].Path), fmt.Sprintf("a fix may change %d files and %d MiB, and this one changes %d and %d",
			maxFiles, maxBytes>>20, len(c), size>>20))
	}
	return c, nil
}

// ErrRefused marks an edit that no fix may make.
var ErrRefused = errors.New("edit refused")

func refuse(path, why string) error { return fmt.Errorf("%w: %.200q: %s", ErrRefused, path, why) }

// checkPath judges a path by its name alone. protected are folders that belong to us.
func checkPath(path string, protected []string) error {
	if !filepath.IsLocal(path) || path != filepath.Clean(path) || path == "." || strings.ContainsRune(path, 0) {
		return refuse(path, "it is outside the root")
	}
	// File systems that fold case would take .GIT for .git.
	folded := strings.ToLower(path) + "/"
	if strings.Contains("/"+folded, "/.git/") {
		return refuse(path, "it is inside .git")
	}
	if strings.Contains("/"+folded, "/"+tempName+"/") {
		return refuse(path, "its name is that of our temporary file")
	}
	for _, dir := range protected {
		if strings.HasPrefix(folded, strings.ToLower(dir)+"/") {
			return refuse(path, "it is inside the state directory")
		}
	}
	return nil
}

// ConflictError says that going on would overwrite someone's work. Nothing was changed.
type ConflictError struct {
	// Problem is followed by the paths, and those by the remedy.
	Problem, Remedy string
	Paths           []string
}

func (e *ConflictError) Error() string {
	const shown = 10
	list := strings.Join(e.Paths[:min(len(e.Paths), shown)], ", ")
	if len(e.Paths) > shown {
		list += fmt.Sprintf(" and %d more", len(e.Paths)-shown)
	}
	return fmt.Sprintf("%s: %s; %s", e.Problem, list, e.Remedy)
}
