package checks

import (
	"iter"
	"regexp"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/text"
)

// longestToken bounds the text that a pattern is tried on.
const longestToken = 512

const googleKey = "Google API key"

// issuer describes the tokens of one service.
type issuer struct {
	kind     string
	prefixes []string
	// rest matches what follows a prefix. It is compiled only once a prefix turns up.
	rest func() *regexp.Regexp
}

var issuers = sync.OnceValue(func() []issuer {
	return []issuer{
		{"AWS access key", []string{"AKIA", "ASIA"}, anchored(`[A-Z0-9]{16}\b`)},
		{"GitHub token", []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_"}, anchored(`[A-Za-z0-9]{36,}`)},
		{"GitHub token", []string{"github_pat_"}, anchored(`\w{60,}`)},
		{"GitLab token", []string{"glpat-"}, anchored(`[\w-]{20,}(\.\w+)*`)},
		{"Slack token", []string{"xox"}, anchored(`[abprs]-\d{8,}-[\w-]{16,}`)},
		{"Slack webhook", []string{"hooks.slack.com/services/"}, anchored(`T\w{8,}/B\w{8,}/\w{20,}`)},
		{"Stripe key", []string{"sk_live_", "rk_live_"}, anchored(`[A-Za-z0-9]{24,}`)},
		{"Anthropic key", []string{"sk-ant-"}, anchored(`[\w-]{40,}`)},
		{"OpenAI key", []string{"sk-"}, anchored(`(proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{48}\b`)},
		{googleKey, []string{"AIza"}, anchored(`[\w-]{35}`)},
		{"npm token", []string{"npm_"}, anchored(`[A-Za-z0-9]{36}\b`)},
		{"PyPI token", []string{"pypi-AgE"}, anchored(`[\w-]{60,}`)},
		{"SendGrid key", []string{"SG."}, anchored(`[\w-]{22}\.[\w-]{43}`)},
		{"Hugging Face token", []string{"hf_"}, anchored(`[A-Za-z0-9]{34}\b`)},
	}
})

func anchored(pattern string) func() *regexp.Regexp {
	return text.Pattern(`^(?:` + pattern + `)`)
}

func issuedTokens(content string) []secret {
	var found []secret
	for _, issuer := range issuers() {
		for _, prefix := range issuer.prefixes {
			for start := range occurrences(content, prefix) {
				if !startsWord(content, start) {
					continue
				}
				body := issuer.rest().FindString(window(content, start+len(prefix)))
				end := start + len(prefix) + len(body)
				if body != "" && !isPlaceholder(body) && !insideBase64(content, start, end) {
					found = append(found, secret{issuer.kind, start, end, byIssuer})
				}
			}
		}
	}
	return found
}

// occurrences yields the offset of each needle in content.
func occurrences(content, needle string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; {
			at := strings.Index(content[from:], needle)
			if at < 0 || !yield(from+at) {
				return
			}
			from += at + len(needle)
		}
	}
}

func window(content string, start int) string {
	return content[start:min(len(content), start+longestToken)]
}

// startsWord also accepts a place after an escape such as \n, as in a JSON string.
func startsWord(content string, at int) bool {
	return at == 0 || !isAlphanumeric(content[at-1]) || at >= 2 && content[at-2] == '\\'
}

// insideBase64 spots encoded data that spells a prefix by chance.
func insideBase64(content string, start, end int) bool {
	const margin = 24
	before, after := start, end
	for before > 0 && start-before < margin && isBase64(content[before-1]) {
		before--
	}
	for after < len(content) && after-end < margin && isBase64(content[after]) {
		after++
	}
	return start-before == margin && after > end || after-end == margin && before < start
}

func isAlphanumeric(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

func isBase64(c byte) bool { return isAlphanumeric(c) || c == '+' || c == '/' }

// isPlaceholder reports whether a person made the value up. Its words are long enough
// that a random token holds one only rarely.
func isPlaceholder(value string) bool {
	if containsAny(strings.ToLower(value), "example", "sample", "dummy", "placeholder", "changeme", "redacted", "replace",
		"secret", "password", "token", "xxxxx", "00000000", "123456", "abcdef", "*****", "your-", "your_") ||
		containsAny(value, "fake", "FAKE", "Fake", "test", "TEST", "Test", "YOUR", "your") {
		return true
	}
	var seen [256]bool
	distinct := 0
	for _, c := range []byte(value) {
		if !seen[c] {
			seen[c] = true
			distinct++
		}
	}
	return distinct < min(len(value)/2, 10)
}
