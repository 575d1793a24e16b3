package mapper

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// defaultExcludes come with every config file, so they do not show that anyone
// chose to leave a change unreviewed.
const defaultExcludes wordList = "node_modules/** dist/** build/** target/** .build/** .git/** .clawpatch/**"

// filter holds the include and exclude globs.
type filter struct{ include, chosen, defaults []string }

func newFilter(include, exclude []string) (filter, error) {
	var f filter
	for i, written := range append(include[:len(include):len(include)], exclude...) {
		glob := strings.Trim(strings.TrimPrefix(strings.TrimSpace(written), "./"), "/")
		switch {
		case glob == "":
		case !doublestar.ValidatePattern(glob):
			return f, fmt.Errorf("include or exclude %.100q: %w; close each [ and {", written, doublestar.ErrBadPattern)
		case i < len(include):
			f.include = append(f.include, glob)
		case defaultExcludes.has(glob):
			f.defaults = append(f.defaults, glob)
		default:
			f.chosen = append(f.chosen, glob)
		}
	}
	return f, nil
}

// byChoice returns the skip for a file that the configuration leaves out on purpose.
func (f filter) byChoice(file string) Skip {
	if glob := firstMatch(f.chosen, file); glob != "" {
		return Skip{Path: file, Reason: SkipExcluded, Detail: "matches exclude " + glob}
	}
	if len(f.include) > 0 && firstMatch(f.include, file) == "" {
		return Skip{Path: file, Reason: SkipExcluded, Detail: "matches no include"}
	}
	return Skip{}
}

func (f filter) byDefault(file string) Skip {
	if glob := firstMatch(f.defaults, file); glob != "" {
		return Skip{Path: file, Reason: SkipExcluded, Detail: "matches the default exclude " + glob}
	}
	return Skip{}
}

func (f filter) excludes(file string) bool {
	return f.byChoice(file).applies() || f.byDefault(file).applies()
}

// firstMatch also takes the plain name of a folder for everything in it.
func firstMatch(globs []string, file string) string {
	for _, glob := range globs {
		if glob == "**/*" || glob == "." || strings.HasPrefix(file, glob+"/") || doublestar.MatchUnvalidated(glob, file) {
			return glob
		}
	}
	return ""
}

func (s Skip) applies() bool { return s.Reason != "" }
