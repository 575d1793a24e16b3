package anchor

import (
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/state"
)

const (
	// storedNeighbours is how many lines on each side an anchor remembers.
	storedNeighbours = 4
	// soughtNeighbours is how far they are looked for, since lines get inserted.
	soughtNeighbours = 12
	// maxReach bounds the walk past lines that do not count as neighbours.
	maxReach = 64
)

// surroundings tell one copy of some code from another.
type surroundings struct {
	// ordinal counts the copies that come earlier in the file.
	ordinal int
	scope   uint64
	// before and after hold the neighbours, nearest first.
	before, after []uint64
}

// neighbourHash shortens a line's hash, since an anchor stores several.
func neighbourHash(hash uint64) uint64 { return hash >> 32 }

// surroundings collects up to limit neighbours a side. Nested code has none beyond
// its top-level declaration, so that it keeps them when the declaration moves.
func (s *source) surroundings(code extent, limit int) surroundings {
	first := s.lines[code.at]
	nested := first.scope != 0
	walk := func(from, step int) (hashes []uint64) {
		for i, left := from, maxReach; i >= 0 && i < len(s.lines) && len(hashes) < limit && left > 0; i, left = i+step, left-1 {
			next := s.lines[i]
			leaves := nested && next.scope == 0
			if next.telling && next.hash != first.hash && (!leaves || step < 0) {
				hashes = append(hashes, neighbourHash(next.hash))
			}
			if leaves {
				break
			}
		}
		return hashes
	}
	return surroundings{scope: first.scope, before: walk(code.at-1, -1), after: walk(code.at+code.count, 1)}
}

// encode writes hexadecimal numbers joined by dots: the ordinal, the scope and the
// earlier neighbours for Anchor.Before, and the later ones for Anchor.After.
func (s surroundings) encode() (before, after string) {
	join := func(numbers []uint64) string {
		fields := make([]string, len(numbers))
		for i, number := range numbers {
			fields[i] = strconv.FormatUint(number, 16)
		}
		return strings.Join(fields, ".")
	}
	return strconv.FormatInt(int64(s.ordinal), 16) + "." + join(append([]uint64{s.scope}, s.before...)), join(s.after)
}

func decodeSurroundings(anchor *state.Anchor) surroundings {
	ordinal, rest, _ := strings.Cut(anchor.Before, ".")
	decoded := surroundings{after: parseHashes(anchor.After)}
	if number, err := strconv.ParseInt(ordinal, 16, 32); err == nil {
		decoded.ordinal = int(number)
	}
	if hashes := parseHashes(rest); len(hashes) > 0 {
		decoded.scope, decoded.before = hashes[0], hashes[1:]
	}
	return decoded
}

// parseHashes stops at damage, which then only weakens a match.
func parseHashes(joined string) []uint64 {
	var hashes []uint64
	for field := range strings.SplitSeq(joined, ".") {
		hash, err := strconv.ParseUint(field, 16, 64)
		if err != nil {
			break
		}
		hashes = append(hashes, hash)
	}
	return hashes
}

func firstHash(anchor *state.Anchor) uint64 {
	if hashes := parseHashes(anchor.First); len(hashes) > 0 {
		return hashes[0]
	}
	return 0
}

// fit says how much of an anchor's surroundings a copy of its code has.
type fit struct {
	sameScope bool
	// sides counts the sides, 0 to 2, whose nearest neighbour is the same.
	sides int
	// found counts the remembered neighbours that are still near, out of sought.
	found, sought int
}

func (s surroundings) fit(file *source, code extent) fit {
	now := file.surroundings(code, soughtNeighbours)
	result := fit{sameScope: s.scope == now.scope, sought: len(s.before) + len(s.after)}
	for _, side := range [][2][]uint64{{s.before, now.before}, {s.after, now.after}} {
		then, present := side[0], side[1]
		if slices.Equal(then[:min(1, len(then))], present[:min(1, len(present))]) {
			result.sides++
		}
		for _, hash := range then {
			if slices.Contains(present, hash) {
				result.found++
			}
		}
	}
	return result
}

// maxScore is above the score of every fit.
const maxScore = 100

// score ranks fits by scope, then by nearest neighbours, then by the others.
func (f fit) score() int {
	score := 10*f.sides + f.found
	if f.sameScope {
		score += 30
	}
	return score
}
