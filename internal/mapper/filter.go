package mapper

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// defaultExcludes come with every config file, so they do not show that anyone
// chose to leave a change unreviewed.
const defaultExcludes wordList = "node_modules/** dist/** build/** target/** .build/** .git/** .clawpatch/**"

// pattern is one entry of include or exclude.
type pattern struct {
	// written is the entry as the user gave it.
	written, glob string
	// negated is set by a leading "!". It takes back what the patterns before it matched.
	negated bool
}

// matches also takes the plain name of a folder for everything in it.
func (p pattern) matches(file string) bool {
	file = norm.NFC.String(file)
	return p.glob == "**/*" || p.glob == "." || strings.HasPrefix(file, p.glob+"/") || doublestar.MatchUnvalidated(p.glob, file)
}

func (p pattern) isDefault() bool { return !p.negated && defaultExcludes.has(p.glob) }

func parsePatterns(entries []string) ([]pattern, error) {
	var patterns []pattern
	for _, entry := range entries {
		p := pattern{written: strings.TrimSpace(entry)}
		p.glob, p.negated = strings.CutPrefix(p.written, "!")
		p.glob = strings.Trim(strings.TrimPrefix(strings.TrimSpace(p.glob), "./"), "/")
		// An accent can be spelled in two ways, and macOS often has the one that keyboards do not type.
		p.glob = norm.NFC.String(p.glob)
		if !doublestar.ValidatePattern(p.glob) {
			return nil, fmt.Errorf("the pattern %.100q: %w; close each [ and {", entry, doublestar.ErrBadPattern)
		}
		if p.glob != "" {
			patterns = append(patterns, p)
		}
	}
	return patterns, nil
}

// firstMatch returns the glob of the first pattern that matches file and is not taken back, or "".
func firstMatch(patterns []pattern, file string) string {
	var glob string
	for _, p := range patterns {
		if p.negated && glob != "" && p.matches(file) {
			glob = ""
		} else if !p.negated && glob == "" && p.matches(file) {
			glob = p.glob
		}
	}
	return glob
}

// filter holds the include and exclude patterns. Both lists of excludes hold the negated ones.
type filter struct{ include, chosen, defaults []pattern }

func newFilter(include, exclude []string) (filter, error) {
	included, err := parsePatterns(include)
	if err != nil {
		return filter{}, err
	}
	if len(included) > 0 && included[0].negated {
		included = slices.Insert(included, 0, pattern{written: "**/*", glob: "**/*"})
	}
	excluded, err := parsePatterns(exclude)
	return filter{
		include:  included,
		chosen:   slices.DeleteFunc(slices.Clone(excluded), pattern.isDefault),
		defaults: slices.DeleteFunc(excluded, func(p pattern) bool { return !p.negated && !p.isDefault() }),
	}, err
}

// Matcher returns a test for the files that patterns name, as those of Options.Include do.
func Matcher(patterns []string) (func(file string) bool, error) {
	f, err := newFilter(patterns, nil)
	return func(file string) bool { return !f.byChoice(file).applies() }, err
}

// Excluder returns a test for the files that Options.Include and Options.Exclude leave out.
func Excluder(include, exclude []string) (func(file string) bool, error) {
	f, err := newFilter(include, exclude)
	return f.excludes, err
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

func (s Skip) applies() bool { return s.Reason != "" }
