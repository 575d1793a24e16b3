package change

import (
	"cmp"
	"go/token"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/prompt"
)

// Scores say what the first excerpt of each kind is worth. Each further one of a name is worth less.
// Counts over the whole tree matter only in a few coarse steps, so that a rebase rarely moves a score.
const (
	callerScore   = 10
	functionScore = 10
	typeScore     = 5
	fieldScore    = 2.5
	// peerScore is for another use of a name that the changed lines use.
	peerScore = 5
	testScore = 3
	// wholeFileScore is for all the rest of a changed file, which its size holds back unless it is small.
	wholeFileScore = 6
	// secondStep scales what a called function calls in turn.
	secondStep = 0.5
	// changedFile scales what lies in a file that the author had to touch.
	changedFile = 1.3
)

const (
	// maxFilesRead is how many files are read for the uses of one name.
	maxFilesRead = 12
	// maxSites is how many uses of one name compete.
	maxSites = 12
	// rareName is the most files that may hold a name whose every use is of interest.
	rareName = 9
)

func (f *finder) follow(l leads) {
	for _, d := range l.declared {
		f.addCallers(l, d)
	}
	for _, name := range l.used {
		f.addDefinitions(l, name)
		f.addPeers(l, name)
	}
	for _, key := range l.keys {
		f.addKey(l, key)
	}
	for _, word := range l.words {
		f.addMentions(l, word)
	}
	if len(l.used) > 0 && !l.isTest {
		f.add(l, l.source, []span{{l.afterLicence(), len(l.lines)}}, wholeFileScore, false)
	}
}

func (f *finder) add(l leads, file *source, spans []span, score float64, vital bool) {
	if f.own[file.path] {
		score *= changedFile
	}
	f.found = append(f.found, excerpt{file: file, spans: spans, tier: related, score: score * l.importance(), origin: l.edit, vital: vital})
}

// addUse adds a line with its function, if that has at most whole lines, or else with a window.
func (f *finder) addUse(l leads, file *source, use site, whole, window int, score float64, vital bool) {
	spans := file.introduced(file.frame(use.line, whole, window), use.line)
	if use.last > use.line {
		spans = append(spans, span{use.line, use.last}, file.frame(use.last, whole, window))
	}
	f.add(l, file, spans, score, vital)
	f.found[len(f.found)-1].focus = max(use.line, use.last)
}

// specificity scales a name's score by how little of the tree uses it. What is used
// everywhere is plumbing, and its name says enough.
func (f *finder) specificity(l leads, name string) float64 {
	switch spread := f.spread(l, name); {
	case spread <= rareName/3:
		return 1.5
	case spread <= rareName:
		return 1
	case spread <= 3*rareName:
		return 0.6
	default:
		return 0.3
	}
}

// fading is the share of a score that is left for the excerpt of a given rank.
func fading(rank int) float64 { return 1 / (1 + float64(rank)/3) }

// addCallers adds the uses of a changed declaration, and its tests.
func (f *finder) addCallers(l leads, d changedDeclaration) {
	const whole, window, testsRead = 24, 6, 2
	files := []*source{l.source}
	if !d.Local || strings.HasSuffix(l.path, ".h") {
		files = append(files, f.nearest(l.source, d.Name, maxFilesRead, func(path string, _ bool) bool { return !mapper.IsTest(path) })...)
		files = append(files, f.nearest(l.source, d.Name, testsRead, func(path string, _ bool) bool { return mapper.IsTest(path) })...)
	}
	// Files take turns, so that one with many uses does not crowd out the others.
	perFile := make([][]site, len(files))
	for i, file := range files {
		perFile[i] = file.usesOf(d.Name, window, func(s site) bool { return refersTo(file, s.Reference, l.source, d.Declaration) })
	}
	// A change within what everything calls is rarely about any one caller.
	if d.weight <= 1 {
		d.weight *= min(1, f.specificity(l, d.Name))
	}
	ranks := map[bool]int{}
	for turn := range maxSites {
		for i, file := range files {
			if turn >= len(perFile[i]) || ranks[file.isTest] == maxSites {
				continue
			}
			score := callerScore * d.weight * fading(ranks[file.isTest])
			if file.isTest {
				score = testScore * d.weight * fading(3*ranks[true])
			} else if d.Kind == outline.Type {
				score /= 2
			}
			f.addUse(l, file, perFile[i][turn], whole, window, score, !file.isTest)
			ranks[file.isTest]++
		}
	}
}

// usesOf returns the wanted unchanged lines that use a name. Uses whose windows touch count as one.
func (s *source) usesOf(name string, window int, wanted func(site) bool) []site {
	var uses []site
	for _, next := range s.sites()[name] {
		if s.added[next.line] || !wanted(next) {
			continue
		}
		if at := len(uses) - 1; at >= 0 && next.line-uses[at].line <= 2*window {
			uses[at].last, uses[at].Write = next.line, uses[at].Write || next.Write
			continue
		}
		if !slices.ContainsFunc(s.outline().Around(next.line), func(d outline.Declaration) bool { return d.Name == name && d.Line == next.line }) {
			uses = append(uses, next)
		}
		if len(uses) == 4*maxSites {
			break
		}
	}
	return uses
}

// definition is a declaration with its file.
type definition struct {
	file *source
	outline.Declaration
}

// definitionsIn returns what a name in one file may mean in another, or in the same.
func definitionsIn(file, from *source, ref outline.Reference) []definition {
	var found []definition
	for _, d := range file.outline().Declarations {
		if d.Name == ref.Name && refersTo(from, ref, file, d) {
			found = append(found, definition{file, d})
		}
	}
	return found
}

func hasBody(d definition) bool { return d.End > d.Line }

// addDefinitions adds the body or the type that a name stands for.
func (f *finder) addDefinitions(l leads, name usedName) {
	const filesRead, mostMeanings = 6, 3
	found := definitionsIn(l.source, l.source, name.Reference)
	if len(found) == 0 || name.Call && !slices.ContainsFunc(found, hasBody) {
		for _, file := range f.nearest(l.source, name.Name, filesRead, func(_ string, mayDeclare bool) bool { return mayDeclare }) {
			found = append(found, definitionsIn(file, l.source, name.Reference)...)
		}
	}
	likelihood := func(d definition) int {
		rank := 0
		for _, holds := range []bool{d.Owner != "" && strings.EqualFold(d.Owner, name.Qualifier), name.Call == (d.Kind == outline.Function), hasBody(d), l.mentions(moduleOf(d.file.path))} {
			if rank *= 2; holds {
				rank++
			}
		}
		return rank
	}
	slices.SortStableFunc(found, func(a, b definition) int { return likelihood(b) - likelihood(a) })
	for rank, d := range first(found, mostMeanings) {
		score := name.weight * fading(6*rank)
		if d.file == found[0].file && d.Owner == found[0].Owner && hasBody(d) {
			score = name.weight * fading(rank) // An overload, or another clause.
		}
		switch {
		case d.Kind == outline.Function:
			score *= functionScore
		case d.Kind == outline.Value && d.Owner != "":
			score *= fieldScore
		default:
			score *= typeScore
		}
		score *= f.specificity(l, name.Name)
		f.add(l, d.file, d.file.definition(d.Declaration), score, rank == 0)
		if d.Kind == outline.Function && rank == 0 && !d.file.added[d.Line] {
			f.addCallees(l, d, score*secondStep)
		}
	}
}

// addCallees adds the functions of its own file that a function calls.
func (f *finder) addCallees(l leads, caller definition, score float64) {
	calls := map[string]int{}
	var callees []definition
	for _, code := range caller.file.outline().Code[caller.Line:min(caller.End, caller.Line+maxDefinition, len(caller.file.lines))] {
		for ref := range outline.References(code) {
			if !ref.Call || ref.Name == caller.Name {
				continue
			}
			if calls[ref.Name]++; calls[ref.Name] == 1 {
				callees = append(callees, first(slices.DeleteFunc(definitionsIn(caller.file, caller.file, ref), func(d definition) bool { return !hasBody(d) }), 1)...)
			}
		}
	}
	slices.SortStableFunc(callees, func(a, b definition) int { return calls[b.Name] - calls[a.Name] })
	// A function that calls few others leans on each of them, and most on the one that it calls most.
	for _, d := range first(callees, maxSites) {
		share := math.Sqrt(float64(calls[d.Name]) / float64(calls[callees[0].Name]) * min(1, 2/float64(len(callees))))
		f.add(l, d.file, d.file.definition(d.Declaration), score*share, false)
	}
}

// addPeers adds the other uses of a name that the changed lines use. They show who else writes
// a field, or how others call a function.
func (f *finder) addPeers(l leads, name usedName) {
	const whole, window, perFile = 10, 3, 3
	distinct := outline.IsCompound(name.Name) || name.Name == strings.ToUpper(name.Name)
	alike := func(s site) bool { return distinct || s.Member == name.Member && s.Qualifier == name.Qualifier }
	isOwn := len(definitionsIn(l.source, l.source, name.Reference)) > 0
	isVariable := !name.Member && !name.Call && !isOwn && !token.IsExported(name.Name)

	uses, score := l.usesOf(name.Name, window, alike), peerScore*name.weight
	switch {
	case isVariable: // It means the same only within its function.
		uses = slices.DeleteFunc(uses, func(s site) bool { return !l.sharesADeclaration(s.line) })
	case !name.Call && token.IsExported(name.Name) && name.Name != strings.ToUpper(name.Name) && path.Ext(l.path) != ".go" && path.Ext(l.path) != ".cs":
		score /= 3 // A type says more where it is declared than where it is named.
	case isOwn && !name.Call && (distinct || f.spread(l, name.Name) <= 3*rareName): // State that this file keeps.
		score *= 1.5
	default:
		score *= f.specificity(l, name.Name)
	}
	// The fewer uses the file has, the more each says. Those that assign come first, then the nearest.
	spread := math.Sqrt(max(1, float64(len(uses))/maxSites))
	slices.SortStableFunc(uses, func(a, b site) int {
		return cmp.Or(boolRank(b.Write)-boolRank(a.Write), l.linesFromAHunk(a.line)-l.linesFromAHunk(b.line))
	})
	for rank, use := range first(uses, maxSites) {
		f.addUse(l, l.source, use, whole, window, score*fading(rank)/spread, false)
	}
	if !distinct || isVariable || f.spread(l, name.Name) > rareName {
		return
	}
	rank := 0
	for _, file := range f.nearest(l.source, name.Name, rareName, func(path string, _ bool) bool { return !mapper.IsTest(path) }) {
		for _, use := range first(file.usesOf(name.Name, window, alike), perFile) {
			f.addUse(l, file, use, whole, window, score*fading(rank), false)
			rank++
		}
	}
}

func boolRank(b bool) int {
	if b {
		return 1
	}
	return 0
}

// sharesADeclaration reports whether a line lies in a function that the piece changes.
func (p *piece) sharesADeclaration(line int) bool {
	return slices.ContainsFunc(p.outline().Around(line), func(d outline.Declaration) bool {
		return d.Kind != outline.Type && slices.ContainsFunc(p.rows, func(r prompt.Row) bool { return d.Start <= r.At && r.At <= d.End })
	})
}

func (p *piece) linesFromAHunk(line int) int {
	at, _ := slices.BinarySearchFunc(p.rows, line, func(r prompt.Row, line int) int { return r.At - line })
	nearest := math.MaxInt32
	for _, r := range p.rows[max(0, at-1):min(len(p.rows), at+1)] {
		nearest = min(nearest, max(r.At-line, line-r.At))
	}
	return nearest
}

// addKey adds the other lines of the changed file that hold a string, or a member of that name.
func (f *finder) addKey(l leads, key string) {
	const whole, window = 10, 3
	var lines []int
	for i, line := range l.lines {
		if !l.added[i+1] && strings.Contains(line, key) {
			lines = append(lines, i+1)
		}
	}
	for _, use := range l.usesOf(key[1:len(key)-1], window, func(s site) bool { return s.Member }) {
		lines = append(lines, use.line)
	}
	slices.SortStableFunc(lines, func(a, b int) int { return l.linesFromAHunk(a) - l.linesFromAHunk(b) })
	for rank, line := range first(lines, maxSites) {
		f.addUse(l, l.source, site{line: line}, whole, window, peerScore*fading(rank), false)
	}
}

// addMentions adds the lines of code that spell a rare word, in a string or an import too.
func (f *finder) addMentions(l leads, word string) {
	const whole, window, perFile = 12, 4, 2
	if f.spread(l, word) > rareName {
		return
	}
	rank := 0
	for _, file := range f.nearest(l.source, word, rareName, func(string, bool) bool { return true }) {
		count := 0
		for i, line := range file.lines {
			if count < perFile && !file.added[i+1] && strings.Contains(line, word) {
				f.addUse(l, file, site{line: i + 1}, whole, window, peerScore*fading(rank), false)
				count, rank = count+1, rank+1
			}
		}
	}
}
