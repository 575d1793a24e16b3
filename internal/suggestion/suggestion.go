// Package suggestion checks the text that a reviewer offers in place of some lines, before people can commit it with one click.
// It mends the slips that have only one reading. It does not judge whether the text fixes anything.
package suggestion

import (
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/text"
)

var (
	// rowPrefix is how a prompt numbers a line, or marks a removed one.
	rowPrefix = text.Pattern(`^ *(?:[0-9]+\+?|[+-])\|(?: |$)`)
	omission  = text.Pattern(`(?i)^\s*(?:(?://|#|/\*|--)\s*)?(?:\.\.\.|…)(?:\s*$|\s+(?:existing|rest|same|unchanged|other|more)\b)`)
)

// Repair returns a replacement for lines start to end of a file, and whether committing it leaves the file well formed.
func Repair(name string, file []string, start, end int, replacement string) (_ string, safe bool) {
	if start < 1 || end < start || end > len(file) {
		return "", false
	}
	above, old, below := file[:start-1], file[start-1:end], file[end:]
	lines := undecorated(replacement, old)
	if slices.ContainsFunc(lines, omission().MatchString) && !slices.ContainsFunc(old, omission().MatchString) {
		return "", false
	}
	lines, ok := indented(lines, old, above)
	if !ok {
		return "", false
	}
	if repeated(above, old) == 0 {
		lines = lines[repeated(above, lines):]
	}
	// A closing bracket can be the same as the next line by right, so the text is tried both ways.
	for _, kept := range [][]string{lines[:len(lines)-repeated(lines, below)], lines} {
		copiesBelow := slices.ContainsFunc(below[:repeated(kept, below)], outline.HasWord) && repeated(old, below) == 0
		if firstCode(kept) != "" && !copiesBelow && !slices.Equal(kept, old) && fits(name, above, old, kept, below) {
			return strings.Join(kept, "\n"), true
		}
	}
	return "", false
}

// undecorated removes a code fence and a prompt's line numbers, unless the file has such things itself.
func undecorated(replacement string, old []string) (lines []string) {
	given := strings.Split(strings.TrimSuffix(strings.ReplaceAll(replacement, "\r\n", "\n"), "\n"), "\n")
	isFence := func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "```") }
	if len(given) > 2 && isFence(given[0]) && isFence(given[len(given)-1]) && !slices.ContainsFunc(old, isFence) {
		given = given[1 : len(given)-1]
	}
	if slices.ContainsFunc(old, rowPrefix().MatchString) {
		return given
	}
	for _, line := range given {
		if prefix := rowPrefix().FindString(line); !strings.Contains(prefix, "-") {
			lines = append(lines, line[len(prefix):])
		}
	}
	return lines
}

// repeated returns how many lines end a and also start b.
func repeated(a, b []string) int {
	for count := min(len(a), len(b)); count > 0; count-- {
		if slices.Equal(a[len(a)-count:], b[:count]) {
			return count
		}
	}
	return 0
}

// indented gives back the indent that a replacement has lost, on its first line or on all of them.
func indented(lines, old, above []string) (_ []string, ok bool) {
	if len(lines) == 0 {
		return nil, false
	}
	// A text that starts with a copy of what stands above takes its indent from that.
	want := indentOf(firstCode(old))
	for count := min(len(above), len(lines)-1); count > 0; count-- {
		copied := above[len(above)-count:]
		if slices.EqualFunc(copied, lines[:count], sameWords) && firstCode(copied) != "" && !sameWords(old[0], lines[0]) {
			want = indentOf(firstCode(copied))
			break
		}
	}
	if got := indentOf(firstCode(lines)); got == want || got != "" {
		return lines, got == want
	}
	rest := lines[1:]
	onlyFirst := lines[0] != "" && !slices.ContainsFunc(rest, func(line string) bool { return line != "" && !strings.HasPrefix(line, want) }) &&
		(!opensBlock(lines[0]) || len(indentOf(firstCode(rest))) > len(want))
	lines = slices.Clone(lines)
	for i, line := range lines {
		if line != "" && (i == 0 || !onlyFirst) {
			lines[i] = want + line
		}
	}
	return lines, true
}

// fits reports whether the new lines sit in the file as the old ones did.
func fits(name string, above, old, lines, below []string) bool {
	was, now := slices.Concat(above, old, below), slices.Concat(above, lines, below)
	breaksSyntax := checks.Parses(name, strings.Join(was, "\n")) && !checks.Parses(name, strings.Join(now, "\n"))
	if breaksSyntax || indentKinds(now) > max(1, indentKinds(was)) || indentOf(firstCode(lines)) != indentOf(firstCode(old)) {
		return false
	}
	was, now = outline.Parse(name, was).Code, outline.Parse(name, now).Code
	// What follows must be no more and no less inside a string, a comment or a block than it was.
	wasEnd, nowEnd := len(was)-len(below), len(now)-len(below)
	open := unmatched(now)
	return (open == "" || open == unmatched(was)) && slices.Equal(was[wasEnd:], now[nowEnd:]) && strayIndents(now) <= strayIndents(was)
}

// unmatched returns the brackets and double quotes that have no partner.
func unmatched(lines []string) string {
	var open []rune
	for _, r := range strings.Join(lines, "") {
		switch closes := strings.IndexRune(`)]}"`, r); {
		case closes >= 0 && len(open) > 0 && open[len(open)-1] == rune(`([{"`[closes]):
			open = open[:len(open)-1]
		case strings.ContainsRune(`()[]{}"`, r):
			open = append(open, r)
		}
	}
	return string(open)
}

// strayIndents counts the lines that end in a colon with no block after them, and the blocks that follow a whole statement.
func strayIndents(lines []string) (count int) {
	for i, line := range lines {
		code, next := strings.TrimSpace(line), firstCode(lines[i+1:])
		deeper := len(indentOf(next)) > len(indentOf(line))
		isWhole := !opensBlock(code) && !strings.HasSuffix(code, ",") && unmatched([]string{code}) == ""
		if code != "" && (strings.HasSuffix(code, ":") && !deeper || deeper && isWhole) {
			count++
		}
	}
	return count
}

// indentKinds counts which of tabs and spaces start lines.
func indentKinds(lines []string) (kinds int) {
	for _, start := range []string{"\t", "  "} {
		if slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, start) }) {
			kinds++
		}
	}
	return kinds
}

func opensBlock(line string) bool {
	code := strings.TrimSpace(line)
	return code != "" && strings.Contains(":{([", code[len(code)-1:])
}

func sameWords(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// firstCode returns the first line that is not blank, or "".
func firstCode(lines []string) string {
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" }); i >= 0 {
		return lines[i]
	}
	return ""
}
