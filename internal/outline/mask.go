package outline

import (
	"strings"
	"unicode/utf8"
)

// mask returns lines without their comments and without the content of their strings.
func (l *Language) mask(lines []string) []string {
	masked := make([]string, len(lines))
	var open *span
	for i, line := range lines {
		masked[i], open = l.maskLine(line, open)
	}
	return masked
}

// maskLine takes and returns the span that is open at the line's ends.
func (l *Language) maskLine(line string, open *span) (string, *span) {
	out := make([]byte, 0, len(line))
	if open != nil {
		end := endOf(line, open.close, open.raw)
		if end < 0 {
			return "", open
		}
		// What follows a long string belongs to its statement, however little it is indented.
		if !open.comment {
			out = append(out, ')')
		}
		line = line[end:]
	}
	for at := 0; at < len(line); {
		rest, c := line[at:], line[at]
		if IsWordByte(c) && at > 0 && IsWordByte(line[at-1]) || c == ' ' || c == '\t' {
			out, at = append(out, c), at+1
			continue
		}
		if next := l.spanAt(rest); next != nil {
			if !next.comment {
				out = append(out, `""`...)
			}
			end := endOf(rest[len(next.open):], next.close, next.raw)
			if end < 0 {
				return string(out), next
			}
			at += len(next.open) + end
		} else if l.commentAt(line, at) {
			break
		} else if length := l.literalAt(rest, out); length > 0 {
			out, at = append(out, `""`...), at+length
		} else {
			out, at = append(out, c), at+1
		}
	}
	return string(out), nil
}

func (l *Language) spanAt(rest string) *span {
	for i := range l.spans {
		if strings.HasPrefix(rest, l.spans[i].open) {
			return &l.spans[i]
		}
	}
	return nil
}

func (l *Language) commentAt(line string, at int) bool {
	for _, mark := range l.comments {
		// In a shell "$#" and "${#list}" are values.
		if strings.HasPrefix(line[at:], mark) && (mark != "#" || at == 0 || line[at-1] == ' ' || line[at-1] == '\t') {
			return true
		}
	}
	return false
}

// literalAt returns the length of the string, character or pattern that starts rest and
// ends on its line, or 0. A quote that is never closed thus harms one line at most.
func (l *Language) literalAt(rest string, before []byte) int {
	switch rest[0] {
	case '\'':
		if _, size := utf8.DecodeRuneInString(rest[1:]); l.characters && !strings.HasPrefix(rest[1:], `\`) && !strings.HasPrefix(rest[1+size:], "'") {
			return 0
		}
	case '/':
		end := len(before)
		for end > 0 && before[end-1] == ' ' {
			end--
		}
		if !l.patterns || end > 0 && strings.IndexByte("(,=:~!&|?[\t", before[end-1]) < 0 {
			return 0
		}
		return endOfPattern(rest)
	case '"':
		if l.expands {
			return 0
		}
	default:
		return 0
	}
	return endOf(rest[1:], rest[:1], false) + 1
}

// endOfPattern returns the length of the regular expression that starts s, or 0.
func endOfPattern(s string) int {
	inClass := false
	for at := 1; at < len(s); at++ {
		switch {
		case s[at] == '\\':
			at++
		case s[at] == '[' || s[at] == ']':
			inClass = s[at] == '['
		case s[at] == '/' && !inClass:
			return at + 1
		}
	}
	return 0
}

// endOf returns the offset after the first closer, or -1.
func endOf(s, closer string, raw bool) int {
	for at := 0; at < len(s); at++ {
		if s[at] == '\\' && !raw {
			at++
		} else if strings.HasPrefix(s[at:], closer) {
			return at + len(closer)
		}
	}
	return -1
}
