package mirror

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ErrNotAllowed means that the allowlist does not name a repository.
var ErrNotAllowed = errors.New("CLAWPATCH_ALLOWED_REPOS does not list this repository")

// Allowlist says which repositories may be fetched. The zero value allows none.
type Allowlist struct{ patterns []Address }

// NewAllowlist takes addresses in whose paths * stands for part of one segment and ** for any number of them.
func NewAllowlist(entries []string) (Allowlist, error) {
	var list Allowlist
	for i, entry := range entries {
		pattern, err := parse(entry, "*")
		if err != nil {
			return Allowlist{}, fmt.Errorf("entry %d: %w; a * may stand in the path, as in https://github.com/acme/*", i+1, err)
		}
		list.patterns = append(list.patterns, pattern)
	}
	return list, nil
}

// Named returns the entries that name one repository, and are no pattern.
func (l Allowlist) Named() []Address {
	return slices.DeleteFunc(slices.Clone(l.patterns), func(a Address) bool { return strings.Contains(a.path, "*") })
}

// Check returns ErrNotAllowed unless an entry matches.
func (l Allowlist) Check(a Address) error {
	matches := func(pattern Address) bool {
		matched, _ := doublestar.Match(pattern.path, a.path) // A path that is no pattern matches only itself.
		return pattern.Host() == a.Host() && (matched || pattern.path == a.path)
	}
	if !slices.ContainsFunc(l.patterns, matches) {
		return fmt.Errorf("%w: %s", ErrNotAllowed, a)
	}
	return nil
}
