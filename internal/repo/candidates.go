package repo

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/git"
)

// Candidates has git search a folder, or with "" the tree, once for all the literal texts. It returns whether a file
// there may hold one: git found it, or did not search the file, such as an untracked one. Any file holds the empty text.
func (s *Snapshot) Candidates(ctx context.Context, literals []string, folder string) (mayHold func(path, literal string) bool, _ error) {
	literals = slices.DeleteFunc(slices.Clone(literals), func(literal string) bool { return literal == "" })
	if !s.blobs.checkout.IsGit() || len(literals) == 0 {
		return func(string, string) bool { return true }, nil
	}
	flags := []string{"--fixed-strings"}
	for _, literal := range literals {
		flags = append(flags, "-e", literal)
	}
	source, _ := s.grepSource()
	found := map[[2]string]bool{}
	err := s.grep(ctx, slices.Concat(flags, source, []string{"--", ":(literal)./" + folder}), func(path string, line []byte) error {
		for _, literal := range literals {
			if bytes.Contains(line, []byte(literal)) {
				found[[2]string{path, literal}] = true
			}
		}
		return nil
	})
	return func(path, literal string) bool {
		file := s.file(path)
		return literal == "" || found[[2]string{path, literal}] || file.object == "" || file.sparse
	}, err
}

// grep gives each line that git grep finds to visit, until that returns an error.
func (s *Snapshot) grep(ctx context.Context, args []string, visit func(path string, line []byte) error) error {
	runner, err := s.blobs.checkout.Runner(ctx)
	if err != nil {
		return err
	}
	// --text keeps an attribute from hiding a file, and the other flags undo the user's settings.
	flags := []string{"grep", "-z", "--text", "--no-textconv", "--no-color", "--no-line-number", "--no-column", "--no-full-name", "--no-recurse-submodules"}
	_, prefix := s.grepSource()
	err = runner.Stream(ctx, func(out io.Reader) (err error) {
		for reader := bufio.NewReader(out); err == nil; {
			var name string
			var line []byte
			if name, err = reader.ReadString(0); err == nil {
				line, err = reader.ReadBytes('\n')
			}
			if err == nil {
				err = visit(strings.TrimPrefix(name[:len(name)-1], prefix), bytes.TrimSuffix(line[:len(line)-1], []byte("\r")))
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}, append(flags, args...)...)
	if git.ExitCode(err) == 1 { // No line matched.
		return nil
	}
	return GitError(ctx, err)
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
