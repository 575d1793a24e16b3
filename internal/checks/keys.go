package checks

import (
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

const (
	// longestKey is well above a 16,384-bit RSA key.
	longestKey = 32 << 10
	// shortestKeyLine is the least that the first line of a key's body holds.
	shortestKeyLine = 40
)

var keyHeader = text.Pattern(`^-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----`)

var keyText = text.Pattern(`-----[A-Z0-9 ]+-----|[A-Za-z0-9+/]{40,}=*|[A-Za-z0-9+/]{8,}=+`)

// privateKeys finds armored keys, also inside quoted, escaped, indented or numbered lines.
// A header without a body is code that handles keys, and not a key.
func privateKeys(content string) []secret {
	const begin = "-----BEGIN "
	var found []secret
	for start := range occurrences(content, begin) {
		header := keyHeader().FindString(window(content, start))
		if header == "" {
			continue
		}
		bodyStart := start + len(header)
		body := content[bodyStart:min(len(content), bodyStart+longestKey)]
		body, _, _ = strings.Cut(body, begin)
		body, _, closed := strings.Cut(body, "-----END ")
		length := keyBodyLength(body)
		if length == 0 {
			continue
		}
		if closed {
			length = len(body) + len("-----END ")
			if dashes := strings.Index(window(content, bodyStart+length), "-----"); dashes >= 0 && dashes < len(header) {
				length += dashes + len("-----")
			}
		}
		found = append(found, secret{"private key", start, bodyStart + length, byArmor})
	}
	return found
}

// RedactKeyRemains masks what may be left of a private key in an excerpt that lacks its header. Line breaks stay.
func RedactKeyRemains(excerpts string) string {
	var out strings.Builder
	done, start := 0, 0
	for i := 0; i <= len(excerpts); i++ {
		if i < len(excerpts) && (isBase64(excerpts[i]) || excerpts[i] == '=') {
			continue
		}
		if mayBeKeyLine(excerpts[start:i], excerpts[i:]) {
			out.WriteString(excerpts[done:start] + Mask)
			done = i
		}
		start = i + 1
	}
	return out.String() + excerpts[done:]
}

// mayBeKeyLine takes a full line of a key's body, and the shorter one before its footer.
// It spares line numbers, digests, paths and long names.
func mayBeKeyLine(run, rest string) bool {
	const digits, fullLine, toFooter = "0123456789", 60, 24
	if len(run) >= fullLine {
		return run != strings.ToLower(run) && strings.ContainsAny(run, digits)
	}
	if len(run) < 4 {
		return false
	}
	footer := strings.Index(rest[:min(len(rest), toFooter)], "-----END ")
	return footer >= 0 && strings.Contains(window(rest, footer), "PRIVATE KEY") && strings.Trim(run, digits) != ""
}

// keyBodyLength returns where the encoded lines end in body, or 0 if it starts with none.
func keyBodyLength(body string) int {
	// Room for headers such as DEK-Info, and for quotes and indentation between lines.
	const beforeFirst, between = 256, 40
	end, runStart := 0, 0
	for i := 0; i <= len(body); i++ {
		if i < len(body) && (isBase64(body[i]) || body[i] == '=') {
			continue
		}
		run := body[runStart:i]
		switch {
		case end == 0 && runStart > beforeFirst, end > 0 && runStart-end > between:
			return end
		case len(run) >= shortestKeyLine && (end > 0 || !isFiller(run)), end > 0 && strings.HasSuffix(run, "="):
			end = i
		}
		runStart = i + 1
	}
	return end
}

// isFiller spots a body such as XXXX…, which stands for a key in a manual.
func isFiller(line string) bool {
	return strings.Count(line, line[len(line)/2:len(line)/2+1]) > len(line)*3/4
}
