package change

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/repo"
)

const (
	// maxSearched is how many names of one language are sought for one group.
	maxSearched = 240
	// maxFollowed is how many used names, and how many changed declarations, are followed from one piece.
	maxFollowed = 80
)

// finder collects the excerpts for one group.
type finder struct {
	files *library
	// holders says, for each name that was sought, which files hold it and whether they may declare it.
	holders map[string]map[string]bool
	spreads map[word]int
	// own holds the paths that the group changes.
	own   map[string]bool
	found []excerpt
}

// leads are the names to follow from one piece.
type leads struct {
	*piece
	used     []usedName
	declared []changedDeclaration
	// keys are quoted strings that the file may hold elsewhere.
	keys []string
	// words are what code in any file may spell, in a string or an import too: a key, a file's name.
	words []string
}

// gather returns everything that a group might show. After an error it returns what it has.
func gather(ctx context.Context, files *library, pieces []*piece) ([]excerpt, error) {
	f := &finder{files: files, holders: map[string]map[string]bool{}, spreads: map[word]int{}, own: map[string]bool{}}
	var all []leads
	for _, p := range pieces {
		f.own[p.path] = true
		f.found = append(f.found, p.surroundings()...)
		if p.importance() > 0 && p.hidden == nil {
			all = append(all, leadsOf(p))
		}
	}
	err := f.search(ctx, all)
	for _, l := range all {
		if ctx.Err() != nil {
			break
		}
		f.follow(l)
	}
	return append(f.found, functionsAround(f.found)...), err
}

func leadsOf(p *piece) leads {
	l := leads{piece: p}
	if p.language != nil {
		l.used, l.declared = first(p.usedNames(), maxFollowed), first(p.changedDeclarations(), maxFollowed)
		l.keys = p.keys()
		for _, key := range l.keys {
			if word := key[1 : len(key)-1]; outline.IsCompound(word) || strings.ContainsFunc(word, outline.NotInName) {
				l.words = append(l.words, word)
			}
		}
	} else {
		for _, name := range p.usedNames() {
			if outline.IsCompound(name.Name) && len(l.words) < maxFollowed/4 {
				l.words = append(l.words, name.Name)
			}
		}
	}
	if old := cmp.Or(p.change.OldPath, p.path); p.change.Kind == repo.Deleted || p.change.Kind == repo.Renamed && moduleOf(old) != moduleOf(p.path) {
		if module := moduleOf(old); len(module) >= minName && !strings.HasSuffix(old, ".go") {
			l.words = append(l.words, module)
		}
	}
	return l
}

func first[T any](list []T, count int) []T { return list[:min(len(list), count)] }

// search asks the tree once for each language which files hold the weightiest names.
func (f *finder) search(ctx context.Context, all []leads) error {
	weights := map[*outline.Language]map[string]float64{}
	var languages []*outline.Language
	for _, l := range all {
		if weights[l.language] == nil {
			weights[l.language], languages = map[string]float64{}, append(languages, l.language)
		}
		want := func(name string, weight float64) {
			weights[l.language][name] = max(weights[l.language][name], weight*l.importance())
		}
		for _, d := range l.declared {
			want(d.Name, 2*d.weight)
		}
		for _, name := range l.used {
			if mayLieElsewhere(name.Reference) {
				want(name.Name, name.weight)
			}
		}
		for _, word := range l.words {
			want(word, 1)
		}
	}
	var failures []error
	for _, language := range languages {
		weight := weights[language]
		words := first(slices.SortedFunc(maps.Keys(weight), func(a, b string) int { return cmp.Or(cmp.Compare(weight[b], weight[a]), cmp.Compare(a, b)) }), maxSearched)
		failures = append(failures, f.searchWords(ctx, words, language.Extensions()))
	}
	return errors.Join(failures...)
}

// mayLieElsewhere is false for what looks like a local variable.
func mayLieElsewhere(ref outline.Reference) bool {
	return ref.Call || ref.Member || outline.IsCompound(ref.Name) || ref.Name != strings.ToLower(ref.Name)
}

func (f *finder) searchWords(ctx context.Context, words, extensions []string) error {
	if len(words) == 0 {
		return nil
	}
	for _, word := range words {
		if f.holders[word] == nil {
			f.holders[word] = map[string]bool{}
		}
	}
	// A file's name may hold a hyphen, which ends a name in code.
	odd := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.ContainsFunc(word, outline.NotInName) })
	last, mayShow := "", false
	return f.files.tree.SearchWords(ctx, words, extensions, func(path, line string) {
		if path != last {
			last, mayShow = path, f.files.mayShow(path) && !mapper.IsProse(path)
		}
		if !mayShow {
			return
		}
		for word := range strings.FieldsFuncSeq(line, outline.NotInName) {
			if files := f.holders[word]; files != nil && !files[path] {
				files[path] = outline.MayDeclare(line, word)
			}
		}
		for _, word := range odd {
			if strings.Contains(line, word) {
				f.holders[word][path] = false
			}
		}
	})
}

// nearest reads up to count other files that hold a name: code before tests, and the group's own
// files before the nearest.
func (f *finder) nearest(from *source, name string, count int, keep func(path string, mayDeclare bool) bool) []*source {
	type holder struct {
		path string
		rank int
	}
	var holders []holder
	for path, mayDeclare := range f.holders[name] {
		if path != from.path && keep(path, mayDeclare) && (from.language == nil || outline.LanguageOf(path) == from.language) {
			const behindAllCode = 1000
			next := holder{path, distance(from.path, path)}
			if f.own[path] {
				next.rank = -1
			}
			if mapper.IsTest(path) {
				next.rank += behindAllCode
			}
			holders = append(holders, next)
		}
	}
	slices.SortFunc(holders, func(a, b holder) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.path, b.path)) })
	var sources []*source
	for _, next := range first(holders, count) {
		if s := f.files.context(next.path); s != nil {
			sources = append(sources, s)
		}
	}
	return sources
}

// spread counts the other files of a piece's language that held a name before the change, which no push alters.
func (f *finder) spread(l leads, name string) int {
	key := word{l.language, name}
	count, known := f.spreads[key]
	if !known {
		count = f.files.heldBefore[key]
		for path := range f.holders[name] {
			if _, changed := f.files.diff.Change(path); !changed && (l.language == nil || outline.LanguageOf(path) == l.language) {
				count++
			}
		}
		f.spreads[key] = count
	}
	return count - boolRank(l.language != nil && len(l.before().sites()[name]) > 0)
}
