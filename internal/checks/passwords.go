package checks

import (
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

var urlCredentials = text.Pattern(`^://[^\s:/@"']*:([^\s/@"'${}<>\\;|(\x60]{8,})@([\w.-]+)`)

// assignment matches from the end of a name through its value.
var assignment = text.Pattern("^\\\\?[\"']?\\]?[ \t]*(?::=|=>|=|:)[ \t]*\\\\?([\"'`]?)([\\w+/=.~!@#%^&*-]{12,})(.?)")

// urlPasswords finds user:password@host, where the host could be a real one.
func urlPasswords(content string) []secret {
	var found []secret
	for at := range occurrences(content, "://") {
		rest := window(content, at)
		if end := strings.IndexAny(rest[3:], "/@ \n"); end < 0 || rest[3+end] != '@' {
			continue
		}
		match := urlCredentials().FindStringSubmatchIndex(rest)
		if match == nil {
			continue
		}
		password, host := rest[match[2]:match[3]], strings.ToLower(rest[match[4]:match[5]])
		madeUpHost := containsAny(host, "localhost", "127.0.0.1", "example.") || strings.HasSuffix(host, ".test")
		if !madeUpHost && !isPlaceholder(password) && strings.ContainsAny(password, "0123456789") && password[0] != '%' {
			found = append(found, secret{"password in a URL", at + match[2], at + match[3], byContext})
		}
	}
	return found
}

// assignedSecrets finds a random-looking value given to a name such as API_KEY or dbPassword.
func assignedSecrets(content string) []secret {
	var found []secret
	// The ends of such names, less the first letter, whose case varies.
	for _, ending := range []string{"assword", "ASSWORD", "asswd", "ASSWD", "ecret", "ECRET", "oken", "OKEN", "key", "Key", "KEY"} {
		for at := range occurrences(content, ending) {
			end := at + len(ending)
			if !isAssigned(content[end:]) || !namesSecret(content[max(0, end-32):end]) {
				continue
			}
			rest := window(content, end)
			match := assignment().FindStringSubmatchIndex(rest)
			if match == nil {
				continue
			}
			quoted, value, after := match[3] > match[2], rest[match[4]:match[5]], rest[match[6]:match[7]]
			// Without quotes, anything but the end of the value makes it an expression.
			if (quoted || strings.TrimSpace(after) == "") && looksRandom(value) && !isPlaceholder(value) {
				found = append(found, secret{"secret value", end + match[4], end + match[5], byContext})
			}
		}
	}
	return found
}

var (
	secretSetting = text.Pattern(`(?im)^[ \t]*(?:export )?"?[\w.-]*(?:pass(?:word|wd|phrase)?|pwd|secret|token|(?:api|access|secret|private|app)_?key(?:_base)?)"?[ \t]*[=:][ \t]*["']?([^\s"']{6,})` +
		`|^[^#\n]*://[^\s:/@]*:([^\s/@]{6,})@`)
	// notASecret matches what stands for a value that is filled in, encrypted or kept elsewhere.
	notASecret = text.Pattern(`(?i)^([$<{%!/*(\[]|__|@\w+@|\w+://|enc\[|encrypted:|vault:|(\w+\.){2}\w+$|(password|secret|unused|not_?set|redacted|disabled|undefined|enabled),?$)` +
		`|change.?(me|this|it)|replace|your|example|dummy|placeholder|xxxx|todo`)
)

// secretSettings finds any literal password, however weak, in a file that exists to hold them.
func secretSettings(content string) []secret {
	var found []secret
	for _, match := range secretSetting().FindAllStringSubmatchIndex(content, -1) {
		start, end := max(match[2], match[4]), max(match[3], match[5])
		if !notASecret().MatchString(content[start:end]) && !isPublic(content[match[0]:start]) {
			found = append(found, secret{"password", start, end, byContext})
		}
	}
	return found
}

// isPublic spots a setting that a bundler hands to every browser.
func isPublic(line string) bool {
	name, _, _ := strings.Cut(line, "=")
	return containsAny(name, "PUBLIC_", "VITE_", "REACT_APP_", "VUE_APP_", "GATSBY_")
}

// isAssigned spares most names the regular expression.
func isAssigned(rest string) bool {
	rest = strings.TrimLeft(rest, "\\\"'] \t")
	return rest != "" && (rest[0] == '=' || rest[0] == ':')
}

// namesSecret judges a name by its end. A bare key or token is too often something else.
func namesSecret(name string) bool {
	name = strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", ""))
	for _, ending := range []string{
		"password", "passwd", "secret", "apikey", "accesskey", "secretkey", "privatekey", "signingkey", "accountkey",
		"apitoken", "authtoken", "accesstoken", "refreshtoken", "bottoken",
	} {
		if strings.HasSuffix(name, ending) {
			return true
		}
	}
	return false
}

// looksRandom tells generated values from words and names, which seldom change between
// lower case, upper case and digits.
func looksRandom(value string) bool {
	var changes, digits int
	var previous byte
	for _, c := range []byte(value) {
		var class byte
		switch {
		case c >= '0' && c <= '9':
			class = '0'
			digits++
		case c >= 'a' && c <= 'z':
			class = 'a'
		case c >= 'A' && c <= 'Z':
			class = 'A'
		default:
			continue
		}
		// A capital that starts a word is no sign of chance.
		if previous != 0 && class != previous && (previous != 'A' || class != 'a') {
			changes++
		}
		previous = class
	}
	return digits > 0 && changes*4 >= len(value)
}
