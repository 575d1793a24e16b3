package forge

import (
	"strconv"
	"strings"
	"unicode"
)

// commandWord starts a command.
const commandWord = "/clawrun"

// Verb is what a command asks for.
type Verb string

// The verbs. Help stands for any word that is none of the others.
const (
	Dismiss Verb = "dismiss"
	Review  Verb = "review"
	Ask     Verb = "ask"
	Help    Verb = "help"
)

// Command is a comment that tells clawrun to do something.
type Command struct {
	Comment
	Verb Verb
	// Text is what follows the verb, to the end of the comment.
	Text string
}

// Key tells a comment from every other on its pull request.
func (c Comment) Key() string {
	return strconv.Itoa(int(c.Kind)) + "-" + strconv.FormatInt(c.ID, 10)
}

// ParseCommand finds the command that a comment starts with. Only a quotation that a blank line ends may
// come before it, as in a quoting reply. So a command in a quotation, in code or in a sentence never counts.
func ParseCommand(body string) (verb Verb, text string, ok bool) {
	rest, quoting := strings.ReplaceAll(strings.TrimPrefix(body, "\ufeff"), "\r\n", "\n"), false
	for rest != "" {
		line, after, _ := strings.Cut(rest, "\n")
		// Four spaces or a tab start a block of code, and GitLab quotes everything between lines of >>>.
		start := strings.TrimLeft(line, " ")
		switch {
		case strings.TrimSpace(line) == "":
			quoting = false
		case strings.HasPrefix(start, ">") && !strings.HasPrefix(start, ">>>"):
			quoting = true
		case quoting, len(line)-len(start) >= 4, start[0] == '\t':
			return "", "", false
		default:
			word, arguments := CutWord(rest)
			if !strings.EqualFold(word, commandWord) {
				return "", "", false
			}
			word, arguments = CutWord(arguments)
			if verb = Verb(strings.ToLower(strings.TrimSuffix(word, ":"))); verb != Dismiss && verb != Review && verb != Ask {
				verb = Help
			}
			return verb, arguments, true
		}
		rest = after
	}
	return "", "", false
}

// CutWord splits a text after its first word, and trims both parts.
func CutWord(s string) (word, rest string) {
	s = strings.TrimSpace(s)
	if end := strings.IndexFunc(s, unicode.IsSpace); end >= 0 {
		return s[:end], strings.TrimSpace(s[end:])
	}
	return s, ""
}
