package checks

import (
	"regexp"
	"strings"
	"sync"
)

var urlCredentials = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^://[^\s:/@"']*:([^\s/@"'${}<>\\]{8,})@([\w.-]+)`)
})

// assignment matches from the end of a name through its value.
var assignment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^\\\\?[\"']?\\]?[ \t]*(?::=|=>|=|:)[ \t]*\\\\?([\"'`]?)([\\w+/=.~!@#%^&*-]{12,})(.?)")
})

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
