package forge

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/clawrun/clawrun/internal/text"
)

// Verb is what a command asks for.
type Verb string

// The verbs. Help stands for any word that is none of the others.
const (
	Dismiss  Verb = "dismiss"
	Accept   Verb = "accept"
	Reopen   Verb = "reopen"
	Override Verb = "override"
	Review   Verb = "review"
	Ask      Verb = "ask"
	Help     Verb = "help"
)

// Values lists every verb.
func (Verb) Values() []Verb { return []Verb{Dismiss, Accept, Reopen, Override, Review, Ask, Help} }

// Command is a comment that tells clawrun to do something.
type Command struct {
	Comment
	Verb Verb
	// Text is what follows the verb, to the end of the comment, and Before what its author wrote ahead of it.
	Text, Before string
	// Implied is set for a mention or a plain reply, which counts as [Ask] but may need no answer.
	Implied bool
}

// Key tells a comment from every other on its pull request.
func (c Comment) Key() string {
	return strconv.Itoa(int(c.Kind)) + "-" + strconv.FormatInt(c.ID, 10)
}

// Version tells a command from every other, and from what it said before an edit.
func (c Command) Version() string {
	return c.Key() + "." + text.DigestOf(string(c.Verb), cmp.Or(c.Text, c.Before))[:8]
}

var (
	// A command starts a line, or follows the end of a sentence or a clause, or a mention.
	commandStart = text.Pattern(`(?im)(?:^|[.!?,;…–—]["”')]?\pZ|^@\S+\pZ)\pZ*(/clawrun)(?:$|[\pZ\s])`)
	quotedSpan   = text.Pattern("(?s)<!--.*?(?:-->|$)|<pre.*?</pre>|<blockquote.*?</blockquote>|``.+?``|`[^`\n]+`")
)

// ParseCommand finds the first command in a comment. One in a quotation, in code or inside a sentence never counts.
func ParseCommand(comment Comment) (_ Command, ok bool) {
	body := plainLines(comment.Body)
	own := ownWords(body)
	at := commandStart().FindStringSubmatchIndex(own)
	if at == nil {
		return Command{}, false
	}
	var before []string
	offset := 0
	for line := range strings.SplitSeq(body[:at[2]], "\n") {
		if strings.Trim(own[offset:offset+len(line)], blank) != "" {
			before = append(before, line)
		}
		offset += len(line) + 1
	}
	word, arguments := CutWord(body[at[3]:])
	verb := Verb(strings.ToLower(strings.TrimRight(word, ":,.!")))
	if !slices.Contains(verb.Values(), verb) {
		verb = Help
	}
	return Command{Comment: comment, Verb: verb, Text: arguments, Before: strings.TrimSpace(strings.Join(before, "\n"))}, true
}

// mentions reports whether the author's own words address one of these accounts.
func mentions(body string, logins ...string) bool {
	words := strings.FieldsFunc(ownWords(plainLines(body)), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@-_./", r)
	})
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.ContainsFunc(logins, func(login string) bool {
			return strings.EqualFold(strings.TrimRight(word, "."), "@"+strings.TrimSuffix(login, "[bot]"))
		})
	})
}

func plainLines(body string) string {
	return strings.ReplaceAll(strings.TrimPrefix(body, "\ufeff"), "\r\n", "\n")
}

// blank stands for each byte that [ownWords] leaves out.
const blank = "\x00"

// ownWords blanks out quotations and code, and keeps every other byte in its place.
func ownWords(body string) string {
	lines := strings.Split(body, "\n")
	fence, quoting := "", false
	for i, line := range lines {
		start := strings.TrimLeft(line, " ")
		switch {
		case fence != "":
			if strings.HasPrefix(start, fence) {
				fence = ""
			}
		// GitLab quotes everything between lines of >>>.
		case strings.HasPrefix(start, "```"), strings.HasPrefix(start, "~~~"), strings.TrimSpace(start) == ">>>":
			if mark := start[:len(start)-len(strings.TrimLeft(start, start[:1]))]; !strings.Contains(start[len(mark):], mark) {
				fence = mark
			}
		case strings.TrimSpace(line) == "":
			quoting = false // Only a blank line ends a quotation.
		case start[0] == '>':
			quoting = true
		case !quoting && len(line)-len(start) < 4 && start[0] != '\t':
			continue
		}
		lines[i] = strings.Repeat(blank, len(line))
	}
	return quotedSpan().ReplaceAllStringFunc(strings.Join(lines, "\n"), func(s string) string { return strings.Repeat(blank, len(s)) })
}

// CutWord splits a text after its first word, and trims both parts.
func CutWord(s string) (word, rest string) {
	s = strings.TrimSpace(s)
	if end := strings.IndexFunc(s, unicode.IsSpace); end >= 0 {
		return s[:end], strings.TrimSpace(s[end:])
	}
	return s, ""
}
