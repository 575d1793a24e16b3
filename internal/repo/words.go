package repo

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/git"
)

// maxSearchBytes bounds the output that one search reads.
const maxSearchBytes = 64 << 20

var errEnough = errors.New("the search gave too many lines")

// SearchWords has git find the lines that hold one of the words, in the files that have one of
// the extensions. They come by path. In a working tree a line may be newer than what Read gives.
func (s *Snapshot) SearchWords(ctx context.Context, words, extensions []string, found func(path, line string)) error {
	runner, err := s.blobs.checkout.Runner(ctx)
	if err != nil {
		return err
	}
	pathspec, empty := s.wordPathspec(words, extensions)
	if empty {
		return nil
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = regexp.QuoteMeta(word)
	}
	// One pattern is much faster than many. The flags overrule whatever the config says of the output.
	args := []string{
		"grep", "-z", "--extended-regexp", "--word-regexp", "--text", "--no-textconv", "--no-color", "--no-line-number",
		"--no-column", "--no-full-name", "--no-recurse-submodules", "-e", "(" + strings.Join(quoted, "|") + ")",
	}
	source, prefix := s.grepSource()
	if !s.committed {
		source = []string{"--untracked"}
	}
	args = slices.Concat(args, source, []string{"--"}, pathspec)
	err = runner.Stream(ctx, func(out io.Reader) error {
		limited := &io.LimitedReader{R: out, N: maxSearchBytes}
		for reader := bufio.NewReader(limited); ; {
			name, err := reader.ReadString(0)
			var line []byte
			if err == nil {
				line, err = readLine(reader, nil)
			}
			switch {
			case err == nil:
				if path := strings.TrimPrefix(name[:len(name)-1], prefix); s.Has(path) {
					found(path, string(bytes.TrimSuffix(line, []byte("\r"))))
				}
			case limited.N == 0:
				return errEnough
			case errors.Is(err, io.EOF):
				return nil
			default:
				return err
			}
		}
	}, args...)
	if git.ExitCode(err) == 1 { // No line matched.
		return nil
	}
	return GitError(ctx, err)
}
