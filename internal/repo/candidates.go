package repo

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/git"
)

// Candidates lists, sorted, the files within a folder that may hold one of some literal texts: those in which
// git finds one, and those that git does not search, such as untracked ones. The caller reads them to be sure.
func (s *Snapshot) Candidates(ctx context.Context, literals []string, folder string) ([]string, error) {
	checkout := s.blobs.checkout
	if !checkout.IsGit() {
		return slices.Clone(s.paths), nil
	}
	// --text keeps an attribute from hiding a file, and the other flags undo the user's settings.
	args := []string{
		"grep", "--files-with-matches", "-z", "--fixed-strings", "--text", "--no-textconv", "--no-color", "--no-full-name", "--no-recurse-submodules",
	}
	for _, literal := range literals {
		args = append(args, "-e", literal)
	}
	source, prefix := s.grepSource()
	out, err := checkout.Git(ctx, slices.Concat(args, source, []string{"--", ":(literal)" + cmp.Or(folder, ".")})...)
	if err != nil && git.ExitCode(err) != 1 {
		return nil, err
	}
	found := map[string]bool{}
	for _, name := range splitNUL(out) {
		found[strings.TrimPrefix(name, prefix)] = true
	}
	return slices.DeleteFunc(slices.Clone(s.paths), func(path string) bool {
		return !found[path] && s.file(path).object != "" && !s.file(path).sparse
	}), nil
}

// grepSource returns the arguments that have git search this snapshot's content, and what it then puts before a path.
func (s *Snapshot) grepSource() (args []string, prefix string) {
	switch {
	case s.staged:
		return []string{"--cached"}, ""
	case s.committed:
		return []string{s.commit}, s.commit + ":"
	default:
		return nil, ""
	}
}
