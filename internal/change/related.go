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
	// maxLeads is how many names are followed for one group.
	maxLeads = 240
	// maxFilesRead is how many other files are read for one name. Of a name that more than
	// commonName files hold, the uses are plumbing, and only a declaration is shown.
	maxFilesRead, commonName = 6, 30
	// maxExcerpts is how many excerpts one name may bring.
	maxExcerpts = 5
	// A use is shown with its function up to wholeCaller lines, and else with callerWindow lines each way.
	wholeCaller, callerWindow = 24, 6
)

// lead is a name that connects a piece to other code.
type lead struct {
	from *piece
	name string
	// seeksDeclaration is set if the piece uses the name, and else other code does.
	seeksDeclaration bool
	// find returns the excerpts of one file.
	find func(*source) [][]span
}

// holders says, for each name, which files hold it and whether they may declare it.
type holders map[string]map[string]bool

// relatedTo returns what some pieces use and what uses them: in the changed files, or else in the whole tree.
// Every name's first excerpt comes before any name's second. After an error it returns what it has.
func (l *library) relatedTo(ctx context.Context, pieces []*piece, inWholeTree bool) (found []excerpt, err error) {
	var leads []lead
	for _, p := range pieces {
		if p.hidden == nil && !mapper.IsProse(p.path) && !mapper.LooksForeign(p.path) {
			leads = append(leads, p.leads()...)
		}
	}
	slices.SortStableFunc(leads, func(a, b lead) int { return a.order() - b.order() })
	leads = leads[:min(len(leads), maxLeads)]
	all := holders{}
	if inWholeTree {
		err = l.searchTree(ctx, leads, all)
	}
	for _, lead := range leads {
		turn := 0
		for _, file := range l.filesFor(lead, all[lead.name]) {
			for _, spans := range lead.find(file) {
				if turn < maxExcerpts {
					found = append(found, excerpt{file: file, spans: spans, tier: related, rank: turn + lead.from.rank(), origin: lead.from.edit})
					turn++
				}
			}
		}
	}
	for _, p := range pieces {
		if inWholeTree && p.rank() == 0 && p.language != nil {
			found = append(found, p.restOfFile()...)
		}
	}
	return found, err
}

// restOfFile returns the other uses of the piece's names in its own file, and then the lines around its hunks in widening rings.
func (p *piece) restOfFile() (found []excerpt) {
	const ringLines = 25
	add := func(rank int, spans ...span) {
		found = append(found, excerpt{file: p.source, spans: spans, tier: related, rank: rank, origin: p.edit})
	}
	for _, ref := range p.usedNames() {
		uses := slices.DeleteFunc(slices.Clone(p.sites()[ref.Name]), func(use site) bool { return p.added[use.line] })
		for i := 0; i < len(uses) && len(uses) <= 2*maxExcerpts; i++ {
			add(1+i/2, p.introduced(p.frame(uses[i].line, 2*callerWindow, margin), uses[i].line)...)
		}
	}
	for _, hunk := range p.hunks() {
		for ring := range maxExcerpts {
			add(2+ring, span{hunk[0].At, hunk[0].At}.widened((2+ring)*ringLines))
		}
	}
	return found
}

// order puts code before tests, and what the change may break before what it relies on.
func (l lead) order() int { return 2*l.from.rank() + boolRank(l.seeksDeclaration) }

func (p *piece) leads() (all []lead) {
	mention := func(word string) {
		all = append(all, lead{from: p, name: word, find: func(file *source) [][]span { return file.mentionsOf(word) }})
	}
	for _, d := range p.changedDeclarations() {
		all = append(all, lead{from: p, name: d.Name, find: func(file *source) [][]span { return file.usesOf(d, p.source) }})
	}
	for _, ref := range p.usedNames() {
		if p.language != nil {
			all = append(all, lead{p, ref.Name, true, func(file *source) [][]span { return file.declarationsOf(ref, p.source) }})
		} else if outline.IsCompound(ref.Name) {
			mention(ref.Name) // A key of a settings file.
		}
	}
	old := cmp.Or(p.change.OldPath, p.path)
	if isGone := p.change.Kind == repo.Deleted || moduleOf(old) != moduleOf(p.path); isGone && len(moduleOf(old)) >= minName && !strings.HasSuffix(old, ".go") {
		mention(moduleOf(old))
	}
	return all
}

// searchTree asks the tree once for each language which files hold the names.
func (l *library) searchTree(ctx context.Context, leads []lead, all holders) (err error) {
	byLanguage := map[*outline.Language][]string{}
	for _, lead := range leads {
		if all[lead.name] == nil {
			all[lead.name], byLanguage[lead.from.language] = map[string]bool{}, append(byLanguage[lead.from.language], lead.name)
		}
	}
	for language, names := range byLanguage {
		// A file's name may hold a hyphen, which ends a name in code.
		odd := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.ContainsFunc(name, outline.NotInName) })
		err = errors.Join(err, l.tree.SearchWords(ctx, names, language.Extensions(), func(path, line string) {
			for _, name := range append(strings.FieldsFunc(line, outline.NotInName), odd...) {
				if files := all[name]; files != nil && !files[path] && strings.Contains(line, name) {
					files[path] = outline.MayDeclare(line, name)
				}
			}
		}))
	}
	return err
}

// filesFor returns the files to read for a lead: its own, and then the nearest others, with tests last.
func (l *library) filesFor(lead lead, inTree map[string]bool) []*source {
	paths := maps.Clone(inTree)
	maps.DeleteFunc(paths, func(_ string, mayDeclare bool) bool {
		return lead.seeksDeclaration && !mayDeclare || !lead.seeksDeclaration && len(inTree) > commonName
	})
	others := slices.Collect(maps.Keys(paths))
	for path, file := range l.changed {
		if !paths[path] && len(file.sites()[lead.name]) > 0 {
			others = append(others, path)
		}
	}
	slices.SortFunc(others, func(a, b string) int {
		return cmp.Or(boolRank(mapper.IsTest(a))-boolRank(mapper.IsTest(b)), distance(lead.from.path, a)-distance(lead.from.path, b), cmp.Compare(a, b))
	})
	files := []*source{lead.from.source}
	for _, path := range slices.Compact(others) {
		if len(files) > maxFilesRead || path == lead.from.path || !l.mayShow(path) || mapper.IsProse(path) {
			continue
		}
		if file := l.context(path); file != nil {
			files = append(files, file)
		}
	}
	return files
}

// usesOf returns the unchanged uses of another file's declaration, or of one of its own. Uses that are close count as one.
func (s *source) usesOf(d outline.Declaration, declaredIn *source) (found [][]span) {
	var last span
	for _, use := range s.sites()[d.Name] {
		isHeading := func(around outline.Declaration) bool { return around.Name == d.Name && around.Line == use.line }
		if len(found) == maxExcerpts || use.line <= last.end || s.added[use.line] {
			continue
		}
		if refersTo(s, use.Reference, declaredIn, d) && !slices.ContainsFunc(s.outline().Around(use.line), isHeading) {
			last = s.frame(use.line, wholeCaller, callerWindow)
			found = append(found, s.introduced(last, use.line))
		}
	}
	return found
}

// declarationsOf returns what a name in another file, or in this one, may mean here.
func (s *source) declarationsOf(ref outline.Reference, usedIn *source) (found [][]span) {
	for _, d := range s.outline().Declarations {
		if d.Name == ref.Name && refersTo(usedIn, ref, s, d) {
			found = append(found, s.definition(d))
		}
	}
	return found
}

// mentionsOf returns the first unchanged line that spells a word, in a string or an import too.
func (s *source) mentionsOf(word string) [][]span {
	for i, line := range s.lines {
		if !s.added[i+1] && strings.Contains(line, word) {
			return [][]span{s.introduced(s.frame(i+1, wholeCaller, margin), i+1)}
		}
	}
	return nil
}

func boolRank(b bool) int {
	if b {
		return 1
	}
	return 0
}
