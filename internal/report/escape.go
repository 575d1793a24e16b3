package report

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/text"
)

// Merge gates read the raw Markdown and people read it rendered, so this file escapes
// only what could become structure, HTML, a link, an image or a mention.

// zeroWidth splits a token where a backslash would not: GitHub finds mentions after
// rendering, and nothing can be escaped inside code.
const zeroWidth = "\u200b"

// maxSpanTicks is the longest run of backticks that is kept as the edge of a code span.
// Renderers disagree about very long runs.
const maxSpanTicks = 3

type patterns struct {
	// markup is what could start HTML, a link, a link definition or an entity. A bare address is
	// among them: its autolink would swallow a backtick that opens a span, and expose what the span holds.
	markup *regexp.Regexp
	// reference is a mention, or a reference to an issue.
	reference *regexp.Regexp
	// label, ordered and bullet match at the start of a line.
	label, ordered, bullet *regexp.Regexp
	fence                  *regexp.Regexp
}

var pattern = sync.OnceValue(func() patterns {
	return patterns{
		markup:    regexp.MustCompile("[<`]|\\]\\(|\\]://|\\]:|://|(?i:www)\\.|&#?[[:alnum:]]+;"),
		reference: regexp.MustCompile(`@|#[0-9]`),
		label: regexp.MustCompile(`^(?i)(?:id|category|severity|confidence|triage|status|feature|evidence|findings|lanes|` +
			`verdict|why|not reviewed|left out by rule|error|commit|base|provider|coverage|dropped|usage|run|existing|possibly addressed|` +
			`confirmed|refuted|unverified|recommendation|test analysis|suggested regression test|minimum fix scope|repro)\s*:`),
		ordered: regexp.MustCompile(`^[0-9]+[.)](?:\s|$)`),
		bullet:  regexp.MustCompile(`^[-*+]\s+`),
		fence:   regexp.MustCompile("^(`{3,}|~{3,})[ \t]*([[:alnum:]+#_-]*)[^`]*$"),
	}
})

// Inline makes s one line of Markdown that shows as text. It keeps code spans.
// The result is safe after other text on its line.
func Inline(s string) string {
	rest := text.OneLine(s)
	var out strings.Builder
	for rest != "" {
		var plain, span string
		plain, span, rest = cutCodeSpan(rest)
		out.WriteString(splitReferences(escapeMarkup(plain)))
		out.WriteString(span)
	}
	return out.String()
}

func splitReferences(s string) string {
	if !strings.ContainsAny(s, "@#") {
		return s
	}
	return pattern().reference.ReplaceAllStringFunc(s, func(match string) string { return match[:1] + zeroWidth + match[1:] })
}

// cutCodeSpan splits s around its first code span. Without one, all of s is before.
func cutCodeSpan(s string) (before, span, after string) {
	for start, size := nextTicks(s, 0); size > 0; start, size = nextTicks(s, start+size) {
		if size > maxSpanTicks {
			continue
		}
		for end, closing := nextTicks(s, start+size); closing > 0; end, closing = nextTicks(s, end+closing) {
			if closing == size {
				return s[:start], s[start : end+size], s[end+size:]
			}
		}
	}
	return s, "", ""
}

// nextTicks finds the first run of backticks at or after from. Its size is 0 if there is none.
func nextTicks(s string, from int) (start, size int) {
	offset := strings.IndexByte(s[from:], '`')
	if offset < 0 {
		return len(s), 0
	}
	start = from + offset
	return start, len(s) - start - len(strings.TrimLeft(s[start:], "`"))
}

func escapeMarkup(s string) string {
	// Most text holds no part of any markup, and the pattern is slow.
	if !strings.ContainsAny(s, "\\<`]:&") && !strings.Contains(s, "w.") && !strings.Contains(s, "W.") {
		return s
	}
	return pattern().markup.ReplaceAllStringFunc(strings.ReplaceAll(s, `\`, `\\`), func(match string) string {
		switch match[0] {
		case '<':
			return "&lt;"
		case '&':
			return "&amp;" + match[1:]
		case ']':
			return `]\` + match[1:]
		case 'w', 'W':
			return match[:3] + `\.`
		default:
			return `\` + match
		}
	})
}

// escapeLineStart keeps an escaped line from opening a block or posing as a line of the report.
func escapeLineStart(line string) string {
	p := pattern()
	switch {
	case line == "":
		return ""
	case p.bullet.MatchString(line):
		return p.bullet.ReplaceAllString(line, "• ")
	case strings.Contains(line, ":") && p.label.MatchString(line):
		return strings.Replace(line, ":", `\:`, 1)
	case p.ordered.MatchString(line):
		digits := strings.IndexAny(line, ".)")
		return line[:digits] + `\` + line[digits:]
	case strings.ContainsAny(line[:1], "#>-+=|:~"), strings.Trim(line, "*_ ") == "", quickAction().MatchString(line):
		return `\` + line
	default:
		return line
	}
}

// evidenceText writes a location for an evidence line. Gates match it against
// the files of a diff, so an ordinary path must come out byte for byte.
func evidenceText(location string) string {
	escaped := escapeMarkup(strings.TrimSpace(text.Printable(strings.Map(blankLineBreak, location))))
	if opensBlock(escaped) {
		return "./" + escaped
	}
	return escaped
}

func blankLineBreak(r rune) rune {
	if r == '\n' || r == '\u2028' || r == '\u2029' {
		return ' '
	}
	return r
}

func opensBlock(line string) bool {
	first, _, _ := strings.Cut(strings.ReplaceAll(line, "\t", " "), " ")
	return strings.Trim(first, "#-+*_") == "" || pattern().ordered.MatchString(line) ||
		strings.HasPrefix(line, ">") || strings.HasPrefix(line, "~~~")
}

// code writes s as a code span.
func code(s string) string {
	return "`" + cmp.Or(strings.ReplaceAll(text.OneLine(s), "`", "'"), " ") + "`"
}
