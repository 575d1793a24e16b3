package mapper

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// maxNamed is how many files or patterns one warning names.
const maxNamed = 20

// audit looks for what nobody is likely to have meant. It turns files that were left out
// by mistake into gaps, and returns the warnings.
func (r reader) audit(taken inventory, hasSources func() bool) []string {
	unmatched := func(patterns []pattern) []pattern {
		return slices.DeleteFunc(slices.Clone(patterns), func(p pattern) bool {
			return p.glob == "**/*" || slices.ContainsFunc(r.snap.Paths(), p.matches) ||
				slices.ContainsFunc(r.snap.Specials(), func(s repo.Special) bool { return p.matches(s.Path) }) ||
				slices.ContainsFunc(taken.sources, func(s *source) bool { return p.matches(s.Path) }) ||
				slices.ContainsFunc(taken.skipped, func(s Skip) bool { return p.matches(s.Path) })
		})
	}
	includes, excludes := unmatched(r.filter.include), unmatched(r.filter.chosen)
	r.markMistakes(taken, includes, hasSources)

	var warnings []string
	warn := func(names []string, format string) {
		if len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf(format, listOf(names)))
		}
	}
	const fromRoot = "; a pattern starts at the root, and only **/ reaches into every folder"
	warn(writtenForms(includes), "no file matches %s in the config file's include"+fromRoot)
	warn(writtenForms(excludes), "no file matches %s in the config file's exclude"+fromRoot)
	warn(r.trackedUnderDefaults(taken), "a default exclude keeps tracked files from review: %s; "+
		`set exclude in the config file, without the folder to review them, or with its plain name, such as "build", to confirm`)
	warn(r.garbled(taken), "the encoding of %s is not UTF-8: "+text.LegacyAdvice)
	return warnings
}

// markMistakes makes a gap of each excluded file if nothing is left to review, and of each
// that an include which matches nothing would match in any folder, as *.go would.
func (r reader) markMistakes(taken inventory, unmatched []pattern, hasSources func() bool) {
	for i, skip := range taken.skipped {
		if skip.Reason != SkipExcluded || skip.Gap || len(unmatched) == 0 && hasSources() ||
			r.filter.byDefault(skip.Path).applies() || r.byName(skip.Path).applies() {
			continue
		}
		meant := slices.IndexFunc(unmatched, func(p pattern) bool {
			return !p.negated && pattern{glob: "**/" + p.glob}.matches(skip.Path)
		})
		switch {
		case meant >= 0 && firstMatch(r.filter.chosen, skip.Path) == "":
			taken.skipped[i] = asGap(skip, fmt.Sprintf("include %s matches nothing; write **/%[1]s to reach this file", unmatched[meant].glob))
		case !hasSources():
			taken.skipped[i] = asGap(skip, "include and exclude leave no file to review")
		}
	}
}

// trackedUnderDefaults lists the likely source files that only a default exclude hides.
// A diff run reviews those that changed.
func (r reader) trackedUnderDefaults(taken inventory) []string {
	var files []string
	for _, skip := range taken.skipped {
		if file := skip.Path; r.diff == nil && skip.Reason == SkipExcluded && r.snap.IsTracked(file) &&
			topOf(file) != ".clawpatch" && !r.filter.byChoice(file).applies() && !r.byName(file).applies() {
			files = append(files, file)
		}
	}
	return files
}

// garbled lists the files under review that are in a legacy encoding.
func (r reader) garbled(taken inventory) []string {
	var files []string
	for _, s := range taken.sources {
		if _, changed := r.diff.Change(s.Path); s.legacyEncoding && (changed || r.diff == nil) {
			files = append(files, s.Path)
		}
	}
	return files
}

func writtenForms(patterns []pattern) []string {
	return lists.Map(patterns, func(p pattern) string { return p.written })
}

func listOf(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), maxNamed)] {
		quoted = append(quoted, fmt.Sprintf("%.200q", name))
	}
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-maxNamed)
	}
	return strings.Join(quoted, ", ")
}
