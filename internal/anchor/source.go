package anchor

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxCachedLines bounds the parsed files in memory, at 32 bytes a line.
const maxCachedLines = 1 << 20

// sources parses a tree's files on demand.
type sources struct {
	tree   Tree
	parsed map[string]*source
	lines  int
}

// get returns nil for a file that is absent or unreadable.
func (s *sources) get(path string) *source {
	if file := s.parsed[path]; file != nil {
		return file
	}
	if !s.tree.Has(path) {
		return nil
	}
	content, err := s.tree.Read(path)
	if err != nil {
		return nil
	}
	file := &source{digest: text.Digest(content), lines: parseLines(content)}
	for other, evicted := range s.parsed {
		if s.lines+len(file.lines) <= maxCachedLines {
			break
		}
		s.lines -= len(evicted.lines)
		delete(s.parsed, other)
	}
	s.parsed[path] = file
	s.lines += len(file.lines)
	return file
}

// source is a file reduced to digests of its lines that are not blank.
type source struct {
	digest string
	lines  []line
}

type line struct {
	hash uint64
	// scope digests the less indented lines that enclose this one. It is 0 at the top level.
	scope  uint64
	number int
	// telling is false for a line of punctuation alone, which is found everywhere.
	telling bool
}

func parseLines(content []byte) []line {
	var (
		folded   []byte
		all      = text.Lines(content)
		headings = outline.Headings(all)
		lines    = make([]line, 0, len(all))
		// inner holds, for each line, the scope of the lines that it heads.
		inner = make([]uint64, len(all))
	)
	for i, raw := range all {
		folded = folded[:0]
		for word := range strings.FieldsSeq(raw) {
			folded = append(append(folded, word...), ' ')
		}
		if len(folded) == 0 {
			continue
		}
		next := line{hash: hashOf(folded), number: i + 1, telling: outline.HasWord(raw)}
		if heading := headings[i]; heading >= 0 {
			next.scope = inner[heading]
		}
		name := next.hash
		if short := withoutParameters(folded); len(short) < len(folded) {
			name = hashOf(short)
		}
		inner[i] = combine(next.scope, name)
		lines = append(lines, next)
	}
	return lines
}

func hashOf(folded []byte) uint64 {
	sum := sha256.Sum256(folded)
	return binary.BigEndian.Uint64(sum[:])
}

// withoutParameters cuts a heading after the name that it declares or calls, so that a
// scope outlives a new parameter. A string stays, since it names a test or a route.
func withoutParameters(folded []byte) []byte {
	for i := 1; i+1 < len(folded); i++ {
		if folded[i] != '(' || folded[i-1] == ' ' {
			continue
		}
		if bytes.ContainsAny(folded[i:], "\"'`") {
			break
		}
		return folded[:i]
	}
	return folded
}

// combine folds hash into sum so that order matters. The factor is FNV's 64-bit prime.
func combine(sum, hash uint64) uint64 { return sum*1099511628211 ^ hash }

func formatHash(hash uint64) string { return fmt.Sprintf("%016x", hash) }

// extent is a run of a source's lines, by index.
type extent struct{ at, count int }

// extentOf returns the code in lines start to end or, if they are blank, the next to them.
func (s *source) extentOf(start, end int) extent {
	byNumber := func(l line, number int) int { return cmp.Compare(l.number, number) }
	from, _ := slices.BinarySearchFunc(s.lines, start, byNumber)
	to, found := slices.BinarySearchFunc(s.lines, end, byNumber)
	if found {
		to++
	}
	return extent{min(from, len(s.lines)-1), max(1, to-from)}
}

func (s *source) place(path string, code extent) Place {
	return Place{path, s.lines[code.at].number, s.lines[code.at+code.count-1].number, s.digest}
}

func codeDigest(lines []line) string {
	hashes := make([]byte, 0, 8*len(lines))
	for _, l := range lines {
		hashes = binary.BigEndian.AppendUint64(hashes, l.hash)
	}
	return text.Digest(hashes)
}

// copies returns each run of count lines that starts with first and has the digest code.
func (s *source) copies(first uint64, count int, code string) []extent {
	var found []extent
	for at := 0; count > 0 && at <= len(s.lines)-count; at++ {
		if s.lines[at].hash == first && codeDigest(s.lines[at:at+count]) == code {
			found = append(found, extent{at, count})
		}
	}
	return found
}

func (s *source) has(anchor *state.Anchor) bool {
	return len(s.copies(firstHash(anchor), anchor.Lines, anchor.Code)) > 0
}

func (s *source) distinctHashes() []uint64 {
	hashes := make([]uint64, len(s.lines))
	for i, l := range s.lines {
		hashes[i] = l.hash
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

func (s *source) anchor(code extent) *state.Anchor {
	first, digest := s.lines[code.at].hash, codeDigest(s.lines[code.at:code.at+code.count])
	copies := s.copies(first, code.count, digest)
	around := s.surroundings(code, storedNeighbours)
	around.ordinal = slices.Index(copies, code)
	before, after := around.encode()
	return &state.Anchor{
		Code: digest, First: formatHash(first), Lines: code.count,
		Before: before, After: after, Copies: len(copies), File: s.digest,
	}
}
