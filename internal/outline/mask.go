package outline

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clawrun/clawrun/internal/text"
)

// mask returns lines without their comments, in two forms: without the content of their strings, and with it.
func (l *Language) mask(lines []string) (masked, uncommented []string) {
	masked, uncommented = make([]string, len(lines)), make([]string, len(lines))
	var open *span
	for i, line := range lines {
		masked[i], uncommented[i], open = l.maskLine(line, open)
	}
	return masked, uncommented
}

// maskLine takes and returns the span that is open at the line's ends.
func (l *Language) maskLine(line string, open *span) (masked, uncommented string, stillOpen *span) {
	out, kept := make([]byte, 0, len(line)), make([]byte, 0, len(line))
	// pass moves over a comment or a string, and reports whether that ends on this line.
	pass := func(within *span, from int) bool {
		length := endOf(line[from:], within.close, within.raw)
		end := from + length
		if length < 0 {
			end = len(line)
		}
		if !within.comment {
			kept = append(kept, line[:end]...)
		}
		line = line[end:]
		return length >= 0
	}
	if open != nil {
		if !pass(open, 0) {
			return "", string(kept), open
		}
		// What follows a long string belongs to its statement, however little it is indented.
		if !open.comment {
			out = append(out, ')')
		}
	}
	for at := 0; at < len(line); {
		rest, c := line[at:], line[at]
		if text.IsWordByte(c) && at > 0 && text.IsWordByte(line[at-1]) || c == ' ' || c == '\t' {
			out, kept, at = append(out, c), append(kept, c), at+1
			continue
		}
		if next := l.spanAt(rest); next != nil {
			if !next.comment {
				out = append(out, `""`...)
			}
			line, at = rest, 0
			if !pass(next, len(next.open)) {
				return string(out), string(kept), next
			}
		} else if l.commentAt(line, at) {
			if isDirective(rest) {
				kept = append(kept, rest...)
			}
			break
		} else if length := l.literalAt(rest, out); length > 0 {
			out, kept, at = append(out, `""`...), append(kept, rest[:length]...), at+length
		} else {
			out, kept, at = append(out, c), append(kept, c), at+1
		}
	}
	return string(out), string(kept), nil
}

// isDirective reports whether what looks like a comment is read by a compiler, an interpreter or a tool that runs migrations.
func isDirective(comment string) bool {
	return slices.ContainsFunc([]string{
		"//go:", "//export ", "/// <reference", "#!", "#[", "# -*-", "# frozen_string_literal", `\\`, "# syntax=", "// +", "//+",
		"-- +", "-- migrate:", "-- name:", "-- changeset", "--changeset",
	}, func(start string) bool { return strings.HasPrefix(comment, start) })
}

// commentStarts gives the start of a comment line in the formats that are not outlined, by extension or else by name.
var commentStarts = map[string]string{
	".yaml": "#", ".yml": "#", ".toml": "#", ".tf": "#", ".tfvars": "#", ".cfg": "#", ".conf": "#", ".properties": "#", ".cmake": "#",
	"Makefile": "#", "Dockerfile": "#", ".sql": "--",
}

// WithoutComments returns a file's lines without their comments and without the space at their ends.
func WithoutComments(file string, lines []string) []string {
	code := slices.Clone(lines)
	if language := LanguageOf(file); language != nil {
		_, code = language.mask(lines)
	}
	start := commentStarts[cmp.Or(path.Ext(file), path.Base(file))]
	for i, line := range code {
		code[i] = strings.TrimRight(line, " \t")
		if trimmed := strings.TrimSpace(line); start != "" && strings.HasPrefix(trimmed, start) && !isDirective(trimmed) {
			code[i] = ""
		}
	}
	return code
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
