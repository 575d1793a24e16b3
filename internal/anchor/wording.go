package anchor

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/clawrun/clawrun/internal/text"

	"github.com/clawrun/clawrun/state"
)

// wording is how a finding was put. It only chooses among findings on the same code.
type wording struct {
	category         state.Category
	title, reasoning string
	// The stems are made on first use: most known findings are never compared.
	stemmed                    bool
	titleStems, reasoningStems Words
}

// likeness compares two wordings. Its numbers run from 0 to 1.
type likeness struct {
	title, reasoning float64
	sameCategory     bool
}

func (w *wording) sameTitle(other *wording) bool {
	return w.category == other.category && strings.EqualFold(w.title, other.title)
}

func (w *wording) compare(other *wording) likeness {
	w.stem()
	other.stem()
	result := likeness{
		title:        w.titleStems.Likeness(other.titleStems),
		reasoning:    w.reasoningStems.Likeness(other.reasoningStems),
		sameCategory: w.category == other.category,
	}
	// Stems leave out small words, which may be all that tells two titles apart.
	const inexact = 0.95
	result.title *= inexact
	result.reasoning *= inexact
	if strings.EqualFold(w.title, other.title) {
		result.title = 1
	}
	if w.reasoning == other.reasoning && w.reasoning != "" {
		result.reasoning = 1
	}
	return result
}

func (l likeness) score() float64 { return 0.7*l.title + 0.3*l.reasoning }

// similar reports whether the words alone suggest one problem.
func (l likeness) similar() bool {
	if l.sameCategory {
		return l.score() >= 0.4
	}
	return l.score() >= 0.55
}

func (w *wording) stem() {
	if !w.stemmed {
		w.stemmed, w.titleStems, w.reasoningStems = true, WordsOf(w.title), WordsOf(w.reasoning)
	}
}

var unspaced = text.Pattern(`[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+`)

// Words is the sorted set of a text's words, without endings or filler.
type Words []string

// WordsOf returns the words of a text.
func WordsOf(s string) Words {
	var found Words
	s = strings.ToLower(norm.NFKC.String(s))
	// Where no space parts words, each character and each pair stands for one.
	for _, run := range unspaced().FindAllString(s, -1) {
		letters := []rune(run)
		for i := range letters {
			found = append(found, string(letters[i]), string(letters[i:min(i+2, len(letters))]))
		}
	}
	for word := range strings.FieldsFuncSeq(unspaced().ReplaceAllString(s, " "), func(r rune) bool { return !isWordRune(r) }) {
		if isFiller(word) {
			continue
		}
		for _, ending := range []string{"s", "ing", "ed", "e"} {
			if stem, ok := strings.CutSuffix(word, ending); ok && len(stem) >= 3 {
				word = stem
			}
		}
		if n := len(word); n > 3 && word[n-1] == word[n-2] {
			word = word[:n-1] // "skipped" meets "skips"
		}
		found = append(found, word)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func isFiller(word string) bool {
	switch word {
	case "a", "an", "the", "is", "are", "be", "was", "it", "its", "this", "that", "of", "in", "on", "at", "to",
		"for", "from", "by", "with", "and", "or", "as", "if", "when", "can", "may", "not", "no", "does", "has",
		"bug", "issue", "problem", "finding", "possible", "potential":
		return true
	default:
		return false
	}
}

// Likeness runs from 0, for no word in common, to 1.
func (w Words) Likeness(other Words) float64 {
	shared := 0
	for _, word := range w {
		if _, found := slices.BinarySearch(other, word); found {
			shared++
		}
	}
	if shared == 0 {
		return 0
	}
	return float64(shared) / math.Sqrt(float64(len(w))*float64(len(other)))
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
