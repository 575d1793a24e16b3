package repo

import (
	"bytes"
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/derived"
	"github.com/clawrun/clawrun/internal/text"
)

// LargeTreeFiles is the size from which it pays not to read a whole tree.
const LargeTreeFiles = 2000

const (
	// maxUnfiltered is how many blobs of a shard may lack a filter before the shard is written anew.
	maxUnfiltered = 24
	// shards are the first characters of blob ids. Only one shard's filters are in memory at a time.
	shards = "0123456789abcdef"
)

// Sieve tells from a blob's id that its content lacks a token.
type Sieve struct {
	// Name must change whenever Tokens does.
	Name string
	// Tokens returns the hashes that content is found by, or false if it should be found by any.
	Tokens func(content []byte) ([]uint64, bool)
}

// Sifts reports whether Sift will answer.
func (s *Snapshot) Sifts() bool {
	return s.committed && len(s.files) >= LargeTreeFiles && s.cache.IsReused(s.blobs.ctx)
}

// Sift lists, sorted, those of the eligible files that may hold all the tokens of one of the
// queries. It returns false if the caller had better search them all. It reads a blob only once
// for as long as the snapshot's cache lasts.
func (s *Snapshot) Sift(sieve Sieve, eligible func(path string) bool, queries [][]uint64) ([]string, bool) {
	if !s.Sifts() {
		return nil, false
	}
	s.sifting.Lock()
	defer s.sifting.Unlock()
	var members [len(shards)][]*file
	for i := range s.files {
		shard := strings.IndexByte(shards, s.files[i].object[0])
		members[shard] = append(members[shard], &s.files[i])
	}
	var paths []string
	for shard, files := range members {
		name := sieve.Name + "." + shards[shard:shard+1]
		filters := derived.Filters(s.cache.Get(s.blobs.ctx, name))
		var unfiltered []*file
		keepIfHeld := func(f *file, filter derived.Filter) {
			if slices.ContainsFunc(queries, filter.MayHoldAll) {
				paths = append(paths, f.path)
			}
		}
		for _, f := range files {
			if !eligible(f.path) {
				continue
			}
			if filter, found := filters.Find(f.filterKey()); found {
				keepIfHeld(f, filter)
			} else {
				unfiltered = append(unfiltered, f)
			}
		}
		if len(unfiltered) > maxUnfiltered && s.cache.Keeps() {
			filters = s.makeFilters(s.blobs.ctx, sieve, files, unfiltered, filters)
			s.cache.Put(s.blobs.ctx, name, filters)
		}
		for _, f := range unfiltered {
			filter, _ := filters.Find(f.filterKey())
			keepIfHeld(f, filter)
		}
	}
	slices.Sort(paths)
	return paths, true
}

func (f *file) filterKey() (key derived.FilterKey) {
	_, _ = hex.Decode(key[:], []byte(f.object[:2*len(key)])) // Git wrote it.
	return key
}

// makeFilters returns the filters of wanted, and those of files that old has.
func (s *Snapshot) makeFilters(ctx context.Context, sieve Sieve, files, wanted []*file, old derived.Filters) derived.Filters {
	filters := make(map[derived.FilterKey]derived.Filter, len(files))
	for _, f := range files {
		if filter, found := old.Find(f.filterKey()); found {
			filters[f.filterKey()] = filter
		}
	}
	// After a failure, the files that have no filter are searched, which shows what is wrong.
	_ = s.blobs.checkout.readEach(ctx, wanted, s.limit, func(f *file, content []byte, whole bool) {
		filters[f.filterKey()] = nil
		// A damaged repository may give other content, and a filter of that would outlast the repair.
		if !whole || !isBlob(content, f.object) {
			return
		}
		if tokens, ok := sieve.Tokens(content); ok {
			filters[f.filterKey()] = derived.NewFilter(tokens)
		}
	})
	return derived.PackFilters(filters)
}

// wordSieve finds what `git grep --word-regexp` does in the C locale.
func wordSieve() Sieve {
	return Sieve{Name: "words-1", Tokens: func(content []byte) ([]uint64, bool) {
		if bytes.IndexByte(content[:min(len(content), startBytes)], 0) >= 0 {
			return nil, false // Binary data would make a large filter of no use.
		}
		return wordTokens(content), true
	}}
}

// wordTokens returns the FNV-1a hash of each run of ASCII letters, digits and underscores.
func wordTokens(content []byte) []uint64 {
	const basis, prime = 14695981039346656037, 1099511628211
	var tokens []uint64
	inWord := false
	for _, c := range content {
		wasInWord := inWord
		if inWord = text.IsWordByte(c); !inWord {
			continue
		}
		if !wasInWord {
			tokens = append(tokens, basis)
		}
		last := &tokens[len(tokens)-1]
		*last = (*last ^ uint64(c)) * prime
	}
	return tokens
}

// wordPathspec names the files in which git should look for words. empty means that none can hold one.
func (s *Snapshot) wordPathspec(words, extensions []string) (pathspec []string, empty bool) {
	// Beyond this, matching the names costs git what it saves, and the command line may be too long.
	const maxNamedBytes = 200 << 10
	var queries [][]uint64
	for _, word := range words {
		queries = append(queries, wordTokens([]byte(word)))
	}
	for _, extension := range extensions {
		pathspec = append(pathspec, "*."+extension)
	}
	paths, sifted := s.Sift(wordSieve(), func(path string) bool { return hasExtension(path, extensions) }, queries)
	size := 0
	for i := range paths {
		paths[i] = ":(literal)" + paths[i]
		size += len(paths[i])
	}
	if !sifted || size > maxNamedBytes {
		return pathspec, false
	}
	return paths, len(paths) == 0
}
