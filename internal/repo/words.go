package repo

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/text"
)

// maxSearchBytes bounds the output that one search reads.
const maxSearchBytes = 64 << 20

var errEnough = errors.New("the search gave too many lines")

// SearchWords finds the lines that hold one of the words, in the files that have one of the
// extensions. They come by path. In a working tree a line may be newer than what Read gives.
func (s *Snapshot) SearchWords(ctx context.Context, words, extensions []string, found func(path, line string)) error {
	if len(s.files) < LargeTreeFiles {
		return s.scanForWords(ctx, words, extensions, found)
	}
	return s.grepForWords(ctx, words, extensions, found)
}

func hasExtension(path string, extensions []string) bool {
	return len(extensions) == 0 || slices.ContainsFunc(extensions, func(extension string) bool {
		stem, has := strings.CutSuffix(path, extension)
		return has && strings.HasSuffix(stem, ".")
	})
}

// scanForWords reads the files itself, which is several times faster than git's unpacking and matching.
func (s *Snapshot) scanForWords(ctx context.Context, words, extensions []string, found func(path, line string)) error {
	var byFirstByte [256][]string
	for _, word := range words {
		if word != "" {
			byFirstByte[word[0]] = append(byFirstByte[word[0]], word)
		}
	}
	holdsWord := func(line []byte) bool {
		for i, c := range line {
			if i > 0 && text.IsWordByte(line[i-1]) {
				continue
			}
			for _, word := range byFirstByte[c] {
				if end := i + len(word); end <= len(line) && (end == len(line) || !text.IsWordByte(line[end])) && string(line[i:end]) == word {
					return true
				}
			}
		}
		return false
	}
	// A batch at a time, so that only its lines are in memory.
	const batchFiles = 128
	eligible := slices.DeleteFunc(slices.Clone(s.paths), func(path string) bool { return !hasExtension(path, extensions) })
	for paths := range slices.Chunk(eligible, batchFiles) {
		hits := make([][]string, len(paths))
		var readers errgroup.Group
		readers.SetLimit(runtime.GOMAXPROCS(0))
		for i, path := range paths {
			readers.Go(func() error {
				if ctx.Err() == nil {
					hits[i] = s.linesWith(path, holdsWord)
				}
				return context.Cause(ctx)
			})
		}
		if err := readers.Wait(); err != nil {
			return err
		}
		for i, lines := range hits {
			for _, line := range lines {
				found(paths[i], line)
			}
		}
	}
	return nil
}

func (s *Snapshot) linesWith(path string, holds func(line []byte) bool) (lines []string) {
	content, _ := s.Read(path) // Nothing could be shown of a file that cannot be read.
	for line := range bytes.Lines(content) {
		if holds(line) {
			lines = append(lines, strings.TrimSuffix(strings.TrimSuffix(string(line), "\n"), "\r"))
		}
	}
	return lines
}

func (s *Snapshot) grepForWords(ctx context.Context, words, extensions []string, found func(path, line string)) error {
	pathspec, empty := s.wordPathspec(words, extensions)
	if empty {
		return nil
	}
	quoted := lists.Map(words, regexp.QuoteMeta)
	// One pattern is much faster than many.
	flags := []string{"--extended-regexp", "--word-regexp", "-e", "(" + strings.Join(quoted, "|") + ")"}
	source, _ := s.grepSource()
	if !s.committed {
		source = []string{"--untracked"}
	}
	left := maxSearchBytes
	return s.grep(ctx, slices.Concat(flags, source, []string{"--"}, pathspec), func(path string, line []byte) error {
		left -= len(path) + len(line)
		if left < 0 {
			return errEnough
		}
		if s.Has(path) {
			found(path, string(line))
		}
		return nil
	})
}
