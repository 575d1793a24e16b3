package outline

import (
	"strings"
	"unicode"

	"github.com/clawrun/clawrun/internal/text"
)

// Headings returns, for each line, the index of the less indented line that encloses it,
// or -1 for a blank line and at the top level. It needs no knowledge of the language.
// Stored anchors hold digests of these headings, so the rule must not change.
func Headings(lines []string) []int {
	type heading struct{ index, indent int }
	var open []heading
	headings := make([]int, len(lines))
	for i, line := range lines {
		headings[i] = -1
		code := strings.TrimSpace(line)
		if code == "" {
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		// A brace on a line of its own, or the end of a long signature, stays in its block.
		heads := HasWord(code) && code[0] != ')'
		for len(open) > 0 && (open[len(open)-1].indent > indent || heads && open[len(open)-1].indent == indent) {
			open = open[:len(open)-1]
		}
		if len(open) > 0 {
			headings[i] = open[len(open)-1].index
		}
		if heads {
			open = append(open, heading{i, indent})
		}
	}
	return headings
}

// HasWord reports whether a line holds more than punctuation.
func HasWord(line string) bool {
	return strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// NotInName reports whether r separates names.
func NotInName(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// IsPreface reports whether trimmed code is a comment or an annotation of what follows.
func IsPreface(code string) bool {
	return text.StartsWithAny(code, "//", "/*", "*", "#", "--", "@")
}

// Indent is the width of a line's leading space, with four columns to a tab.
func Indent(line string) int {
	blank := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	return len(blank) + 3*strings.Count(blank, "\t")
}
