package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsHidden reports whether r could end a line, reorder text or carry text unseen.
func IsHidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\t' || r == 0x7f
	}
	const firstTag, lastTag = 0xe0000, 0xe007f
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) || firstTag <= r && r <= lastTag
}

// Visible spells out hidden characters. They are not dropped: they may be the bug.
func Visible(line string) string {
	if !utf8.ValidString(line) {
		line = Decode([]byte(line))
	}
	if !strings.ContainsFunc(line, IsHidden) {
		return line
	}
	var out strings.Builder
	for _, r := range line {
		if IsHidden(r) {
			fmt.Fprintf(&out, "<U+%04X>", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
