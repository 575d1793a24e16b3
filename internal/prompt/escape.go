package prompt

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/clawrun/clawrun/internal/text"
)

// ShowPath quotes a path that could be misread in a header.
func ShowPath(path string) string {
	if utf8.ValidString(path) && path == strings.TrimSpace(path) && !strings.ContainsFunc(path, text.IsHidden) &&
		!strings.Contains(path, "==") && !strings.ContainsAny(path, "\"\t") {
		return path
	}
	return strings.ReplaceAll(strconv.Quote(path), "=", `\x3d`)
}

// Unframed returns advice with those lines quoted that would read as a header or as code.
func Unframed(advice string) string {
	var out strings.Builder
	for _, line := range text.Lines([]byte(advice)) {
		if _, numbered := cutRowPrefix(line); numbered || strings.HasPrefix(strings.TrimSpace(line), "===") {
			out.WriteString("> ")
		}
		out.WriteString(text.Visible(line) + "\n")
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
