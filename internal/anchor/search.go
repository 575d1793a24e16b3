package anchor

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	// maxCandidates bounds the work for one finding. Code that stands in more files
	// than this says nothing about where a finding went.
	maxCandidates = 64
	// distinctiveLines is the size from which code is recognised without its neighbours.
	distinctiveLines = 4
)

// treeSearch finds code in any file of a tree. It keeps 8 bytes a line and no content.
type treeSearch struct {
	paths    []string
	byDigest map[string][]string
	// keys is sorted. Each holds half of a line's key above the index of its file.
	keys []uint64
}

const fileBits = 1<<32 - 1

func lineKey(scope, hash uint64) uint64 { return combine(scope, hash) &^ fileBits }

// lineKeys returns the key of each line of a file.
func lineKeys(content []byte) []uint64 {
	if bytes.Contains(content[:min(len(content), 8000)], []byte{0, 0, 0, 0}) {
		return nil // Binary. UTF-16 has zero bytes too, but not in such runs.
	}
	var keys []uint64
	for _, l := range parseLines(content) {
		keys = append(keys, lineKey(l.scope, l.hash))
	}
	return keys
}

func newTreeSearch(tree Tree, paths []string) *treeSearch {
	search := &treeSearch{byDigest: map[string][]string{}}
	for _, name := range paths {
		content, err := tree.Read(name)
		if err != nil {
			continue // Nothing can be shown to have moved into an unreadable file.
		}
		digest := text.Digest(content)
		search.byDigest[digest] = append(search.byDigest[digest], name)
		for _, key := range lineKeys(content) {
			search.keys = append(search.keys, key|uint64(len(search.paths)))
		}
		search.paths = append(search.paths, name)
	}
	slices.Sort(search.keys)
	search.keys = slices.Compact(search.keys)
	return search
}

// siftingTree is a Tree that can rule files out without reading them, as a [repo.Snapshot] does.
type siftingTree interface {
	Sifts() bool
	Sift(sieve repo.Sieve, eligible func(path string) bool, queries [][]uint64) ([]string, bool)
}

// searchFor returns a search that covers every file to which an entry's code may have gone.
func (x *Index) searchFor(e *entry) *treeSearch {
	// After this many searches, one is made for every entry that may yet need it.
	const maxSingleSifts = 2
	if x.search != nil && (x.searchCovers == nil || x.searchCovers[*e.anchor]) {
		return x.search
	}
	tree, ok := x.files.tree.(siftingTree)
	if !ok || !tree.Sifts() {
		x.search = newTreeSearch(x.files.tree, x.files.tree.Paths())
		return x.search
	}
	x.searchCovers = map[state.Anchor]bool{*e.anchor: true}
	if x.sifts++; x.sifts > maxSingleSifts {
		for _, path := range slices.Sorted(maps.Keys(x.byPath)) {
			for _, other := range x.byPath[path] {
				if other.sighting != nil || other.anchor == nil || other.anchor.Lines == 0 {
					continue
				}
				if file := x.files.get(path); file == nil || !file.has(other.anchor) {
					x.searchCovers[*other.anchor] = true
				}
			}
		}
	}
	tokens := map[uint64]bool{}
	for anchor := range x.searchCovers {
		tokens[hashOf([]byte(anchor.File))], tokens[lineKey(decodeSurroundings(&anchor).scope, firstHash(&anchor))] = true, true
	}
	paths, _ := tree.Sift(repo.Sieve{Name: "lines-1", Tokens: func(content []byte) ([]uint64, bool) {
		return append(lineKeys(content), hashOf([]byte(text.Digest(content)))), true
	}}, func(string) bool { return true }, slices.Collect(slices.Chunk(slices.Collect(maps.Keys(tokens)), 1)))
	x.search = newTreeSearch(x.files.tree, paths)
	return x.search
}

// holding returns the files that may have this line in this scope.
func (s *treeSearch) holding(scope, hash uint64) []string {
	key := lineKey(scope, hash)
	var paths []string
	for i, _ := slices.BinarySearch(s.keys, key); i < len(s.keys) && s.keys[i]&^fileBits == key; i++ {
		if len(paths) == maxCandidates {
			return nil
		}
		paths = append(paths, s.paths[s.keys[i]&fileBits])
	}
	return paths
}

// lookElsewhere follows code that has left its file. It asks for more than a search
// within the file, since a line alone may well stand in unrelated code.
func (x *Index) lookElsewhere(e *entry, stored Place) sighting {
	if e.anchor == nil || e.anchor.Lines == 0 {
		return sighting{}
	}
	search := x.searchFor(e)
	var seen []sighting
	if twins := search.byDigest[e.anchor.File]; len(twins) <= maxCandidates {
		for _, name := range twins {
			seen = append(seen, sighting{Place{name, stored.Start, stored.End, e.anchor.File}, true, inIdenticalFile})
		}
	}
	if len(seen) == 0 {
		seen = x.movedCopies(e, search)
	}
	rank := func(a, b sighting) int {
		return cmp.Or(b.strength-a.strength, pathLikeness(b.place.Path, stored.Path)-pathLikeness(a.place.Path, stored.Path))
	}
	slices.SortFunc(seen, rank)
	if len(seen) == 0 || len(seen) > 1 && rank(seen[0], seen[1]) == 0 {
		return sighting{}
	}
	return seen[0]
}

func (x *Index) movedCopies(e *entry, search *treeSearch) []sighting {
	then := decodeSurroundings(e.anchor)
	// Where the file is still there, the code was more likely deleted than moved.
	quarters := 2
	if x.files.tree.Has(e.cited.Path) {
		quarters = 3
	}
	var seen []sighting
	for _, name := range search.holding(then.scope, firstHash(e.anchor)) {
		file := x.files.get(name)
		if file == nil {
			continue
		}
		code, score, ok := chooseCopy(file, e.anchor, int(e.cited.StartLine))
		if !ok {
			continue
		}
		if fit := then.fit(file, code); fit.sameScope && (4*fit.found >= quarters*fit.sought || code.count >= distinctiveLines) {
			seen = append(seen, sighting{file.place(name, code), true, inOtherFile + score})
		}
	}
	return seen
}

// pathLikeness counts the elements that two paths share at their ends and, for less, at their starts.
func pathLikeness(a, b string) int {
	shared := func(left, right []string) (count int) {
		for count < min(len(left), len(right)) && left[count] == right[count] {
			count++
		}
		return count
	}
	left := strings.Split(strings.TrimSuffix(a, path.Ext(a)), "/")
	right := strings.Split(strings.TrimSuffix(b, path.Ext(b)), "/")
	atStart := shared(left, right)
	slices.Reverse(left)
	slices.Reverse(right)
	return 2*shared(left, right) + atStart
}
