package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

const (
	redacted           = "[redacted]"
	maxSecretFileBytes = 64 << 10
)

// Secret is a credential. Formatting, logging or encoding it never shows the value.
// The exception is fmt's: it calls no method on a struct's unexported fields.
type Secret string

// Reveal returns the value, for the one place that sends it.
func (s Secret) Reveal() string { return string(s) }

// String hides the value.
func (Secret) String() string { return redacted }

// Format hides the value from verbs that do not call String.
func (Secret) Format(out fmt.State, _ rune) { _, _ = io.WriteString(out, redacted) }

// LogValue hides the value from slog.
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText hides the value from JSON and other encodings.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }

// Redact masks in message each Secret setting, and the value of each other variable
// whose name says that it is a credential. It leaves values so short that they would
// match ordinary words.
func (s *Settings) Redact(message string) string {
	return s.redact(message, func(string) bool { return true })
}

// RedactCode is Redact for source code. It keeps every line break, and spares a password as weak as "postgres", which is also a word.
func (s *Settings) RedactCode(code string) string {
	const shortest = 16
	return s.redact(code, func(secret string) bool { return len(secret) >= shortest && !strings.Contains(secret, "\n") })
}

func (s *Settings) redact(message string, wanted func(secret string) bool) string {
	const shortestSecret, shortestGuess = 6, 12
	var secrets []string
	for _, v := range variables() {
		if value := v.field(s); v.isSecret() && value.Len() >= shortestSecret {
			secrets = append(secrets, value.String())
		}
	}
	parts := append(s.Database.passwords(), s.Provider.EndpointSecrets()...)
	for _, secret := range s.LaneSecrets {
		parts = append(append(parts, secret.Reveal()), headerValues(secret)...)
	}
	for _, lane := range s.File.Lanes {
		parts = append(parts, queryKeys(lane.BaseURL)...)
	}
	for _, password := range parts {
		if len(password) >= shortestSecret {
			secrets = append(secrets, password)
		}
	}
	for _, entry := range s.Environ {
		name, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSpace(value)
		if len(value) >= shortestGuess && namesCredential(name) {
			secrets = append(secrets, value)
		}
	}
	// Longest first, so that a secret which holds another is masked whole.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		if wanted(secret) {
			message = strings.ReplaceAll(message, secret, redacted)
		}
	}
	return message
}

// queryKeys returns the credentials in a URL's query, as written and decoded. A server's error may repeat them.
func queryKeys(address string) []string {
	_, query, _ := strings.Cut(address, "?")
	var found []string
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		name = strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		if namesCredential(name) || name == "SIG" || name == "CODE" {
			decoded, _ := url.QueryUnescape(value) // Empty if it is not escaped well.
			found = append(found, value, decoded)
		}
	}
	return found
}

func namesCredential(name string) bool {
	switch name[strings.LastIndexByte(name, '_')+1:] {
	case "KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PGPASSWORD":
		return true
	default:
		return false
	}
}

// readSecretFile returns the secret in the file at path. Its errors leave out the
// path, because people put the secret itself in NAME_FILE by mistake.
func readSecretFile(path string) (string, error) {
	// Opening a pipe could block for ever, so look first.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", withoutPath(err)
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > maxSecretFileBytes:
		return "", fmt.Errorf("it is larger than %d KiB", maxSecretFileBytes>>10)
	}
	content, err := os.ReadFile(path) //nolint:gosec // The operator names this file.
	if err != nil {
		return "", withoutPath(err)
	}
	secret := strings.TrimSpace(text.Decode(content))
	if secret == "" {
		return "", errors.New("it is empty")
	}
	return secret, nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
