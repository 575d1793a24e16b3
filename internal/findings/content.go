package findings

import (
	"fmt"
	"hash/fnv"
	"io"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/change"
)

// Content is one version of a file.
type Content struct {
	Path               string
	Exists, Executable bool
	Lines              []string
}

// The marks that stand for a whole file.
const (
	markPresent    = "present"
	markAbsent     = "absent"
	markExecutable = "executable"
	markPlain      = "plain"
)

// maxWidening is how many neighbours on each side a passage may take in order to be unique.
const maxWidening = 3

// file is a Content with what is worked out of it.
type file struct {
	Content
	// code leaves out the comments, and prose is every line.
	code, prose func() sequence
	lineMarks   func() map[string]bool
}

func newFile(content Content) *file {
	return &file{
		Content:   content,
		code:      sync.OnceValue(func() sequence { return newSequence(':', change.CodeOf(content.Path, content.Lines)) }),
		prose:     sync.OnceValue(func() sequence { return newSequence('#', content.Lines) }),
		lineMarks: sync.OnceValue(content.lineMarks),
	}
}

func (f *file) sequence(asProse bool) sequence {
	if asProse {
		return f.prose()
	}
	return f.code()
}

func (f *file) mark(digest string) string { return digest + " " + f.Path }

func (f *file) existenceMark() string {
	if f.Exists {
		return f.mark(markPresent)
	}
	return f.mark(markAbsent)
}

func (f *file) modeMark() string {
	if f.Executable {
		return f.mark(markExecutable)
	}
	return f.mark(markPlain)
}

// has reports whether the file has a mark's digest.
func (f *file) has(digest string) bool {
	switch {
	case f.mark(digest) == f.existenceMark():
		return true
	case !f.Exists:
		return false
	case strings.ContainsAny(digest, ":#"):
		_, _, found := f.find(digest)
		return found
	default:
		return f.mark(digest) == f.modeMark() || f.lineMarks()[digest]
	}
}

// find returns the lines of a passage.
func (f *file) find(digest string) (start, end int, found bool) {
	var length, copies int
	var sign rune
	var sum uint64
	if _, err := fmt.Sscanf(digest, "%d%c%d-%x", &length, &sign, &copies, &sum); err != nil || length < 1 {
		return 0, 0, false
	}
	lines := f.sequence(sign == '#')
	places := lines.placesOf(length, sum)
	if len(places) < max(1, copies) {
		return 0, 0, false
	}
	return lines.numbers[places[0]], lines.numbers[places[0]+length-1], true
}

// passageAt returns the mark of some lines: of their code, or if they have none of their words.
func (f *file) passageAt(start, end int) string {
	const maxLines = 40
	lines := f.sequence(!f.hasCodeAt(start, end))
	from, to := lines.within(start, end)
	if from == to {
		return f.existenceMark()
	}
	return f.mark(lines.passage(from, min(to, from+maxLines), sequence{}))
}

func (f *file) hasCodeAt(start, end int) bool {
	from, to := f.code().within(start, end)
	return from < to
}

// sequence is the lines of a file that are not blank, between two empty ones that stand for its ends.
type sequence struct {
	// sign tells the passages of code from those of prose.
	sign    rune
	lines   []string
	numbers []int
	// sums[i] is a rolling hash of the first i lines.
	sums []uint64
}

const rollingFactor = 1099511628211

func newSequence(sign rune, all []string) sequence {
	s := sequence{sign: sign, sums: []uint64{0}}
	add := func(number int, line string) {
		s.lines, s.numbers = append(s.lines, line), append(s.numbers, number)
		s.sums = append(s.sums, s.sums[len(s.sums)-1]*rollingFactor+hashOf(line))
	}
	add(1, "")
	for i, line := range all {
		if line = strings.TrimRight(line, " \t"); line != "" {
			add(i+1, line)
		}
	}
	add(max(1, len(all)), "")
	return s
}

func hashOf(line string) uint64 {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, line) // A hash takes every write.
	return hash.Sum64()
}

// within returns the indexes from and before which the lines start to end stand.
func (s sequence) within(start, end int) (from, to int) {
	inner := s.numbers[1 : len(s.numbers)-1]
	from = 1 + sort.SearchInts(inner, start)
	return from, max(from, 1+sort.SearchInts(inner, end+1))
}

func powerOf(length int) uint64 {
	power := uint64(1)
	for range length {
		power *= rollingFactor
	}
	return power
}

func (s sequence) placesOf(length int, sum uint64) (places []int) {
	power := powerOf(min(length, len(s.lines)))
	for i := 0; i+length <= len(s.lines); i++ {
		if s.sums[i+length]-s.sums[i]*power == sum {
			places = append(places, i)
		}
	}
	return places
}

// passage returns a digest of the lines from one index to before another, with their number and that of their copies.
// It takes in their neighbours until they stand once here and nowhere in other, which may be empty.
func (s sequence) passage(from, to int, other sequence) string {
	for widened := 0; ; widened++ {
		length := to - from
		sum := s.sums[to] - s.sums[from]*powerOf(length)
		copies := len(s.placesOf(length, sum))
		if length > 0 && copies == 1 && len(other.placesOf(length, sum)) == 0 || widened == maxWidening {
			return fmt.Sprintf("%d%c%d-%x", length, s.sign, copies, sum)
		}
		from, to = max(0, from-1), min(len(s.lines), to+1)
	}
}

// lineMarks returns the marks that earlier releases stored: one for each line, and one for each pair of neighbours.
func (c Content) lineMarks() map[string]bool {
	marks, previous := map[string]bool{}, ""
	for _, raw := range slices.Concat(c.Lines, []string{"\x00"}) {
		if line := strings.Join(strings.Fields(raw), " "); line != "" {
			line = strings.TrimPrefix(line, "\x00") // The end of the file counts as an empty line.
			for _, text := range []string{line, previous + "\n" + line} {
				marks[strconv.FormatUint(hashOf(text)>>16, 36)] = true
			}
			previous = line
		}
	}
	return marks
}
