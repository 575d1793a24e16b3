package config

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/clawrun/clawrun/internal/text"
)

const (
	// MaxFileBytes is the largest config file or list. A caller need read only one byte more.
	MaxFileBytes = 1 << 20
	// maxContainers bounds the depth of the parser's recursion.
	maxContainers = 10_000
)

// ParseFile reads a config file: JSON, with comments and trailing commas allowed. What
// is missing or null keeps its default, and an unknown key is a warning. The error is
// an *Error that gives name, line and column.
func ParseFile(name string, data []byte) (File, []string, error) {
	content, err := decodeText(name, data)
	if err != nil {
		return File{}, nil, err
	}
	if strings.TrimSpace(content) == "" {
		return DefaultFile(), []string{name + " is empty, so the defaults apply"}, nil
	}
	if strings.Count(content, "[")+strings.Count(content, "{") > maxContainers {
		return File{}, nil, Invalid("%s has more than %d lists and objects; is it the right file?", name, maxContainers)
	}
	// The parser needs a line feed after a comment on the last line.
	content = plainSpaces(content) + "\n"
	d := decoder{name: name, content: content}
	tree, err := hujson.Parse([]byte(content))
	if err != nil {
		return File{}, nil, d.syntaxError(err)
	}
	stored := storedFile{File: DefaultFile()}
	if err := d.decodeFile(tree, &stored); err != nil {
		return File{}, d.warnings, err
	}
	// A file with a zero byte was read as UTF-16.
	if text.EncodingOf(data) == text.Legacy && !bytes.Contains(data, []byte{0}) && stored.hasNonASCIIGuidance() {
		d.warnings = append(d.warnings, fmt.Sprintf("the encoding of the guidance in %s is not UTF-8: %s", name, text.LegacyAdvice))
	}
	return stored.file(), d.warnings, nil
}

func (f *File) hasNonASCIIGuidance() bool {
	var all strings.Builder
	for _, lane := range f.Lanes {
		all.WriteString(lane.Guidance)
	}
	for _, repo := range append([]Repo{{Rules: f.Rules}}, f.Repos...) {
		for _, rule := range repo.Rules {
			all.WriteString(rule.Guidance)
		}
	}
	return utf8.RuneCountInString(all.String()) < all.Len()
}

// decodeText returns a file that a person saved as UTF-8 with line feeds.
func decodeText(name string, data []byte) (string, error) {
	if len(data) > MaxFileBytes {
		return "", Invalid("%s is larger than %d MiB; is it the right file?", name, MaxFileBytes>>20)
	}
	// UTF-16 without a byte order mark gives itself away by the zero half of an ASCII character.
	if len(data) >= 2 && len(data)%2 == 0 {
		switch {
		case data[0] != 0 && data[1] == 0:
			data = append([]byte("\xff\xfe"), data...)
		case data[0] == 0 && data[1] != 0:
			data = append([]byte("\xfe\xff"), data...)
		}
	}
	const dosEndOfFile = "\x1a"
	content := strings.TrimRight(text.Decode(data), dosEndOfFile+"\x00")
	if strings.Contains(content, "\x00") {
		return "", Invalid("%s is not a text file; save it as UTF-8", name)
	}
	content = strings.TrimLeft(content, "\ufeff")
	return strings.ReplaceAll(strings.ReplaceAll(content, "\r\n", "\n"), "\r", "\n"), nil
}

// isBlank also accepts the invisible characters that come with text copied from a page.
func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// plainSpaces replaces each blank outside a string with one that JSON knows.
func plainSpaces(content string) string {
	var inString, escaped bool
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n':
			// No string spans lines, so a quote in a comment cannot mislead us for long.
			inString, escaped = false, false
		case escaped:
			escaped = false
		case r == '\\':
			escaped = inString
		case r == '"':
			inString = !inString
		case !inString && isBlank(r):
			return ' '
		}
		return r
	}, content)
}

// syntaxError restates the parser's error without the text that it quotes, which may be a key.
func (d *decoder) syntaxError(err error) error {
	const remedy = "the file takes JSON, with double quotes around keys and text"
	var line, column int
	if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column); scanErr != nil {
		return Invalid("%s does not parse; %s", d.name, remedy)
	}
	lines := strings.Split(d.content, "\n")
	if line >= len(lines) {
		last := strings.TrimRight(d.content, " \n")
		return Invalid("%s: the file ends too early; a bracket, quote or comment is not closed", d.position(len(last)))
	}
	before := lines[line-1][:min(column-1, len(lines[line-1]))]
	_, problem, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
	if strings.HasPrefix(problem, "invalid literal") {
		problem = `text is not in straight double quotes, or holds a line break or a lone \`
	}
	return Invalid("%s:%d:%d: %s; %s", d.name, line, utf8.RuneCountInString(before)+1, text.OneLine(problem), remedy)
}
