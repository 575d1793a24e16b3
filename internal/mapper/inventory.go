package mapper

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// source is a file that a feature must own, with all that is remembered of its content.
type source struct {
	File
	facts
	language *language
	project  string
	isTest   bool
	deleted  bool
	// contested marks a file that is owned only because the diff would hide it.
	contested bool
	// legacyEncoding marks a file that a reviewer may be shown garbled.
	legacyEncoding bool
	uses           []edge
}

// inventory is every file, as a source or as a skip. Both lists are sorted by path.
type inventory struct {
	sources  []*source
	skipped  []Skip
	warnings []string
}

// verdict holds a source or a skip. With both, the skip is what becomes of the
// source if there is no room for it.
type verdict struct {
	source *source
	skip   Skip
}

// reader turns the files of one snapshot into verdicts.
type reader struct {
	classifier
	filter   filter
	projects *projects
	diff     *repo.Diff
	// base classifies the tree that the diff starts from. It is listed on first use.
	base func() (classifier, error)
}

func takeInventory(ctx context.Context, snap *repo.Snapshot, filter filter, projects *projects, options Options) (inventory, error) {
	base := baseTree{options: options, head: snap}
	defer base.close()
	r := base.newReader(ctx, filter, projects)
	verdicts := r.judgeAll(ctx, snap.Paths())
	if ctx.Err() != nil {
		return inventory{}, fmt.Errorf("map: %w", context.Cause(ctx))
	}
	if base.err != nil {
		return inventory{}, base.err
	}
	taken := collect(verdicts)
	taken.warnings = r.audit(taken, func() bool { return len(taken.sources) > 0 })
	return taken, nil
}

// judgeAll judges the deleted and the special files, and paths, which must hold every other changed one.
func (r reader) judgeAll(ctx context.Context, paths []string) []verdict {
	present := make([]verdict, len(paths))
	inParallel(ctx, len(paths), func(i int) { present[i] = r.judge(paths[i]) })
	verdicts := slices.Concat(present, r.judgeDeletions())
	for _, special := range r.snap.Specials() {
		// A file that a link replaced has had its verdict as a deletion.
		if change, _ := r.diff.Change(special.Path); change.Kind != repo.Deleted {
			verdicts = append(verdicts, verdict{skip: r.skipSpecial(special)})
		}
	}
	for i, v := range verdicts {
		verdicts[i] = v.withValidName()
	}
	admitContested(verdicts)
	return verdicts
}

// withValidName refuses a name that JSON would alter, since the file's findings would then hold nowhere.
func (v verdict) withValidName() verdict {
	if v.source != nil && !utf8.ValidString(v.source.Path) {
		const detail = "its name is not UTF-8, so no record can hold it; rename or exclude it"
		return verdict{skip: Skip{Path: v.source.Path, Reason: SkipUnreadable, Detail: detail, Gap: true}}
	}
	return v
}

func (v verdict) path() string {
	if v.source != nil {
		return v.source.Path
	}
	return v.skip.Path
}

func inParallel(ctx context.Context, count int, work func(i int)) {
	const maxWorkers = 8 // Each holds one file in memory.
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	workers.Wait()
}

func collect(verdicts []verdict) inventory {
	var taken inventory
	for _, v := range verdicts {
		if v.source != nil {
			taken.sources = append(taken.sources, v.source)
		} else {
			taken.skipped = append(taken.skipped, v.skip)
		}
	}
	slices.SortFunc(taken.sources, func(a, b *source) int { return cmp.Compare(a.Path, b.Path) })
	slices.SortFunc(taken.skipped, func(a, b Skip) int { return cmp.Compare(a.Path, b.Path) })
	return taken
}

func (r reader) judge(file string) verdict {
	if change, changed := r.diff.Change(file); changed {
		return r.judgeChanged(change)
	}
	if skip := cmp.Or(r.filter.byChoice(file), r.filter.byDefault(file)); skip.applies() {
		return verdict{skip: skip}
	}
	skip, content := r.classify(file)
	if skip.applies() {
		return verdict{skip: skip}
	}
	return verdict{source: r.read(file, content)}
}

func (r reader) skipSpecial(special repo.Special) Skip {
	skip := Skip{Path: special.Path, Reason: SkipSpecial, Detail: string(special.Kind)}
	switch special.Kind {
	case repo.Symlink:
		skip.Reason, skip.Detail = SkipSymlink, "links are not followed"
	case repo.Submodule:
		skip.Reason, skip.Detail = SkipSubmodule, "another repository; review it with --root"
	case repo.Unlistable:
		skip.Reason, skip.Gap = SkipUnreadable, !r.filter.excludes(special.Path)
	case repo.Device:
	}
	return skip
}

func (r reader) newSource(file string) *source {
	project := r.projects.rootOf(file)
	return &source{
		File:     File{Path: file, Secret: LikelySecret(file)},
		language: languageOf(file),
		project:  project,
		isTest:   isTest(file),
	}
}

func (r reader) read(file string, content []byte) *source {
	s := r.newSource(file)
	// The read that gave the content pinned the digest, so this cannot fail.
	s.Digest, _ = r.snap.Digest(file)
	s.Bytes = len(content)
	s.legacyEncoding = !s.Secret && text.EncodingOf(content) == text.Legacy
	content = asUTF8(content)
	s.Lines = countLines(content)
	if s.Secret {
		return s
	}
	if s.language == &unknownLanguage {
		s.language = languageOfScript(content)
	}
	s.facts = scan(s, content, r.projects)
	return s
}
