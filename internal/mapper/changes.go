package mapper

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/repo"
)

// maxContestedBytes is how much is reviewed of the files that look skippable but
// were not so at the base. The rest become gaps: a newly vendored library is
// named in the result, and not paid for.
const maxContestedBytes = 512 << 10

// baseTree is the snapshot of a diff's base, which most runs never need.
type baseTree struct {
	options    Options
	head, snap *repo.Snapshot
	err        error
}

// newReader returns the reader of the head.
func (b *baseTree) newReader(ctx context.Context, filter filter, projects *projects) reader {
	return reader{newClassifier(b.head), filter, projects, b.options.Diff, sync.OnceValues(func() (classifier, error) { return b.open(ctx) })}
}

func (b *baseTree) open(ctx context.Context) (classifier, error) {
	if b.options.Checkout == nil || b.options.Diff.Base == "" {
		return classifier{}, nil
	}
	snap, err := b.options.Checkout.Snapshot(ctx, repo.SnapshotOptions{Commit: b.options.Diff.Base, Committed: true, IgnoreDirs: b.head.IgnoredDirs(), Near: b.head})
	if err != nil {
		b.err = fmt.Errorf("list the base commit: %w", err)
		return classifier{}, b.err
	}
	b.snap = snap
	return newClassifier(snap), nil
}

func (b *baseTree) close() {
	if b.snap != nil {
		_ = b.snap.Close()
	}
}

// skipAtBase says why a changed file was skipped before the change, by the base's own rules.
func (r reader) skipAtBase(change repo.Change) Skip {
	if change.Kind == repo.Added {
		return Skip{}
	}
	file := cmp.Or(change.OldPath, change.Path)
	base, err := r.base()
	if err != nil || base.snap == nil || !base.snap.Has(file) {
		return Skip{}
	}
	skip, _ := base.classify(file)
	return skip
}

// judgeChanged skips a changed file only for a reason that the change cannot have arranged.
func (r reader) judgeChanged(change repo.Change) verdict {
	file := change.Path
	if skip := r.filter.byChoice(file); skip.applies() {
		if change.Kind == repo.Renamed && !r.filter.byChoice(change.OldPath).applies() {
			return verdict{skip: asGap(skip, "this change moved it there")}
		}
		return verdict{skip: skip}
	}
	// Build output that git was not told to ignore is no part of the change.
	if skip := r.filter.byDefault(file); skip.applies() && !r.snap.IsTracked(file) {
		return verdict{skip: skip}
	}
	named := r.byName(file)
	found, content := r.byContent(file)
	skip := cmp.Or(named, found)
	if skip.applies() && !skip.Gap && r.deserves(skip, change, found, content) {
		return verdict{skip: skip}
	}
	skip = cmp.Or(skip, r.filter.byDefault(file))
	switch {
	case found.Gap:
		return verdict{skip: found}
	case change.Truncated:
		return verdict{skip: tooManyRemoved(file)}
	case !skip.applies():
		s := r.read(file, content)
		s.AsNew = change.Kind == repo.Renamed && (changesLanguage(change) || r.filter.excludes(change.OldPath) || r.skipAtBase(change).applies())
		return verdict{source: s}
	case found.Reason == SkipBinary:
		return verdict{skip: asGap(found, "it was text, or is named or starts as text is")}
	}
	// A generated file beyond the size limit has come with only its start.
	if _, err := r.snap.Digest(file); err != nil {
		return verdict{skip: asGap(skip, err.Error())}
	}
	s := r.read(file, content)
	s.contested, s.AsNew = true, change.Kind == repo.Renamed && changesLanguage(change)
	return verdict{source: s, skip: asGap(skip, "this change adds or alters more of such files than is reviewed")}
}

// changesLanguage goes by the extension where one row of the table stands for many formats.
func changesLanguage(rename repo.Change) bool {
	now := languageOf(rename.Path)
	return now != languageOf(rename.OldPath) || now.class != classCode && extOf(rename.Path) != extOf(rename.OldPath)
}

// deserves reports whether a skip may stand although the file changed.
func (r reader) deserves(skip Skip, change repo.Change, found Skip, content []byte) bool {
	if change.Kind != repo.Added {
		before := r.skipAtBase(change)
		if before.Reason == SkipBinary {
			// Text under the name of an image has lines to read.
			return found.Reason == SkipBinary && (change.Kind != repo.Renamed || !passesForText(change.Path, content))
		}
		return before.Reason == skip.Reason
	}
	if found.Reason == SkipBinary {
		return !passesForText(change.Path, content)
	}
	return skip.Reason == SkipLockfile || r.isMarkedAtBase(change.Path)
}

// isMarkedAtBase reports whether the base's .gitattributes call a path generated or vendored.
func (r reader) isMarkedAtBase(file string) bool {
	base, _ := r.base() // The map fails if the base cannot be listed.
	return base.marked(file, SkipGenerated, "").applies() || base.marked(file, SkipVendored, "").applies()
}

// passesForText reports whether binary content may be text that was padded to look binary.
func passesForText(file string, content []byte) bool {
	if languageOf(file) != &unknownLanguage || bytes.HasPrefix(content, []byte("#!")) {
		return true
	}
	const shortestLine = 8
	line, _, _ := bytes.Cut(content, []byte("\n"))
	control, invalid := countOddBytes(line)
	return len(line) >= shortestLine && control+invalid == 0 && isBinary(content) && !binaryExtensions.has(extOf(file))
}

func (r reader) judgeDeletions() []verdict {
	if r.diff == nil {
		return nil
	}
	var verdicts []verdict
	for _, change := range r.diff.Changes {
		switch {
		case r.snap.Has(change.Path):
		case change.Kind == repo.Deleted:
			verdicts = append(verdicts, r.judgeDeleted(change))
		// A diff does not say that a link or a submodule is one if it was only renamed.
		case change.Special == "" && !slices.ContainsFunc(r.snap.Specials(), func(s repo.Special) bool { return s.Path == change.Path }):
			const detail = "the diff has it, but the files that were listed do not"
			verdicts = append(verdicts, verdict{skip: Skip{Path: change.Path, Reason: SkipUnreadable, Detail: detail, Gap: true}})
		}
	}
	return verdicts
}

func (r reader) judgeDeleted(change repo.Change) verdict {
	file := change.Path
	if change.Special != "" {
		return verdict{skip: r.skipSpecial(repo.Special{Path: file, Kind: change.Special})}
	}
	if skip := r.filter.byChoice(file); skip.applies() {
		return verdict{skip: skip}
	}
	if skip := r.skipAtBase(change); skip.applies() {
		return verdict{skip: skip}
	}
	if change.Truncated {
		return verdict{skip: tooManyRemoved(file)}
	}
	s := r.newSource(file)
	s.deleted = true
	return verdict{source: s}
}

func tooManyRemoved(file string) Skip {
	return Skip{Path: file, Reason: SkipTooLarge, Detail: "the change removes more lines than can be shown", Gap: true}
}

func asGap(skip Skip, why string) Skip {
	skip.Gap, skip.Detail = true, skip.Detail+", but "+why
	return skip
}

// admitContested keeps the smallest contested files, and turns the others into their gaps.
func admitContested(verdicts []verdict) {
	var contested []*verdict
	for i := range verdicts {
		if s := verdicts[i].source; s != nil && s.contested {
			contested = append(contested, &verdicts[i])
		}
	}
	slices.SortStableFunc(contested, func(a, b *verdict) int { return cmp.Compare(a.source.Bytes, b.source.Bytes) })
	// Each file also costs its share of a call, however short it is.
	const perFile = 2 << 10
	total := 0
	for _, v := range contested {
		if total += v.source.Bytes + perFile; total > maxContestedBytes {
			v.source = nil
		}
	}
}
