package gc

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clawrun/clawrun/internal/lists"
)

// commandLine joins words so that any POSIX shell reads them back, and a terminal shows them as text.
func commandLine(words ...string) string {
	return strings.Join(lists.Map(words, shellWord), " ")
}

func shellWord(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:="
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	if utf8.ValidString(word) && !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// dash has no $'...', and a substitution drops final line feeds.
	body := strings.TrimRight(word, "\n")
	return `"$(printf '` + escape(body, `'%\-`) + `')` + word[len(body):] + `"`
}

// cQuote quotes a path as git does.
func cQuote(path string) string { return `"` + escape(path, `"\`) + `"` }

// escape writes the special bytes, and all that are not printable ASCII, in octal.
func escape(s, special string) string {
	var out strings.Builder
	for _, b := range []byte(s) {
		if b < ' ' || b > '~' || strings.IndexByte(special, b) >= 0 {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}
