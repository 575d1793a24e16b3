package prompt

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clawrun/clawrun/internal/text"
)

// hidden reports whether r could end a line, reorder text or carry text unseen.
func hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\t' || r == 0x7f
	}
	const firstTag, lastTag = 0xe0000, 0xe007f
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) || firstTag <= r && r <= lastTag
}

// showLine spells out hidden characters. They are not dropped: they may be the bug.
func showLine(line string) string {
	if !utf8.ValidString(line) {
		line = text.Decode([]byte(line))
	}
	if !strings.ContainsFunc(line, hidden) {
		return line
	}
	var out strings.Builder
	for _, r := range line {
		if hidden(r) {
			fmt.Fprintf(&out, "<U+%04X>", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// showPath quotes a path that could be misread in a header.
func showPath(path string) string {
	if utf8.ValidString(path) && path == strings.TrimSpace(path) && !strings.ContainsFunc(path, hidden) &&
		!strings.Contains(path, "==") && !strings.ContainsAny(path, "\"\t") {
		return path
	}
	return strings.ReplaceAll(strconv.Quote(path), "=", `\x3d`)
}

// unframed returns advice with those lines quoted that would read as a header or as code.
func unframed(advice string) string {
	var out strings.Builder
	for _, line := range text.Lines([]byte(advice)) {
		if _, numbered := cutRowPrefix(line); numbered || strings.HasPrefix(strings.TrimSpace(line), "===") {
			out.WriteString("> ")
		}
		out.WriteString(showLine(line) + "\n")
	}
	return out.String()
}

// cutRowPrefix removes the "12|", "12+|" or "-|" that starts a line of a prompt.
func cutRowPrefix(line string) (string, bool) {
	prefix, rest, found := strings.Cut(line, "|")
	prefix = strings.TrimSpace(prefix)
	if found && prefix != "" && len(strings.TrimLeft(prefix, "0123456789")) <= 1 && strings.Trim(prefix, "0123456789+-") == "" {
		return rest, true
	}
	return line, false
}
