package config

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// Environ is an environment as NAME=value entries. It holds credentials, so
// formatting, logging or encoding it shows only its size.
type Environ []string

// Get returns the value of name, or "" if it is not set.
func (e Environ) Get(name string) string {
	prefix := name + "="
	for _, entry := range slices.Backward(e) {
		if value, found := strings.CutPrefix(entry, prefix); found {
			return value
		}
	}
	return ""
}

// String hides the entries.
func (e Environ) String() string { return fmt.Sprintf("[%d variables]", len(e)) }

// Format hides the entries from verbs that do not call String.
func (e Environ) Format(out fmt.State, _ rune) { _, _ = io.WriteString(out, e.String()) }

// MarshalText hides the entries from slog, JSON and other encodings.
func (e Environ) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// with returns a copy in which name has the given value.
func (e Environ) with(name, value string) Environ {
	others := slices.DeleteFunc(slices.Clone(e), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(others, name+"="+value)
}

// GoModuleCache returns the folder in which Go keeps the modules that it has fetched, or "".
func (e Environ) GoModuleCache() string {
	goPath, _, _ := strings.Cut(e.Get("GOPATH"), string(filepath.ListSeparator))
	for _, dir := range []string{e.Get("GOMODCACHE"), filepath.Join(goPath, "pkg/mod"), filepath.Join(e.Get("HOME"), "go/pkg/mod")} {
		if filepath.IsAbs(dir) {
			return dir
		}
	}
	return ""
}
