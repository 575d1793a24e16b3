package config

import (
	"slices"
	"strings"
)

// Get returns the value of name, or "" if it is not set.
func (e Environ) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}
