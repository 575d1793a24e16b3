package change

import (
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/prompt"
)

// minName is the length of the shortest name that is followed.
const minName = 3

// sideOf returns the file that a row is a line of.
func (e *edit) sideOf(r prompt.Row) *source {
	if r.Kind == prompt.Removed {
		return e.before()
	}
	return e.source
}

// usedNames returns each name in the piece's rows once. Those that are called come first.
func (p *piece) usedNames() (names []outline.Reference) {
	index := map[string]int{}
	for _, r := range p.rows {
		from := p.sideOf(r)
		if r.Resumed || !from.isCode(r.Number) || len(from.lines[r.Number-1]) > longLine {
			continue
		}
		for ref := range outline.References(from.outline().Code[r.Number-1]) {
			at, known := index[ref.Name]
			switch {
			case len(ref.Name) < minName:
			case !known:
				index[ref.Name], names = len(names), append(names, ref)
			case !names[at].Call && (ref.Call || ref.Member):
				names[at] = ref
			}
		}
	}
	slices.SortStableFunc(names, func(a, b outline.Reference) int { return boolRank(b.Call) - boolRank(a.Call) })
	return names
}

// changedDeclarations returns the innermost named declarations that the piece's rows lie in, in the old file and in the new.
func (p *piece) changedDeclarations() (found []outline.Declaration) {
	if p.language == nil {
		return nil
	}
	seen := map[[2]string]bool{}
	add := func(d outline.Declaration) {
		if key := [2]string{d.Owner, d.Name}; len(d.Name) >= minName && !seen[key] {
			seen[key], found = true, append(found, d)
		}
	}
	for _, unit := range p.own {
		add(outline.Declaration{Name: unit.Name, Kind: outline.Function})
	}
	for _, r := range p.rows {
		if from := p.sideOf(r); from.isCode(r.Number) {
			for _, d := range slices.Backward(from.outline().Around(r.Number)) {
				add(d)
				if d.Kind == outline.Function && d.Name != "" && !d.Local {
					break
				}
			}
		}
	}
	return found
}

// refersTo guesses whether a name in one file means a declaration of that name in another, or
// the same. The plainer the name, the more the file must show that it knows the declaration.
func refersTo(from *source, ref outline.Reference, to *source, d outline.Declaration) bool {
	isGo, beside := path.Ext(to.path) == ".go", path.Dir(from.path) == path.Dir(to.path)
	if !isGo && d.Owner != "" && token.IsExported(ref.Qualifier) && ref.Qualifier != d.Owner && ref.Qualifier != "Self" && !outline.IsCompound(d.Name) {
		return false // "Other::new"
	}
	if from.path == to.path {
		return d.Owner != "" && (ref.Member || ref.Call || outline.IsCompound(d.Name)) || d.Owner == "" && (!ref.Member || d.Kind == outline.Type)
	}
	isHeader := strings.HasPrefix(path.Ext(to.path), ".h")
	if from.language != to.language || d.Local && !isHeader || isGo && !beside && !token.IsExported(d.Name) || to.isTest && !from.isTest {
		return false
	}
	compound, module := outline.IsCompound(d.Name), moduleOf(to.path)
	switch {
	case !ref.Member && from.defines(d.Name):
		return false
	case isGo && ref.Qualifier != "" && (from.mentions(`"`+ref.Qualifier+`"`) || from.mentions("/"+ref.Qualifier+`"`)) && d.Owner != "" && !from.knows(d.Owner):
		return false // The qualifier is a package.
	case d.Owner != "" && compound:
		return ref.Member || ref.Call || from.knows(d.Owner) || d.Name == strings.ToUpper(d.Name)
	case d.Owner != "":
		return ref.Member && (from.knows(d.Owner) || ref.Call == (d.Kind == outline.Function) && beside && isGo)
	case ref.Member:
		return strings.EqualFold(ref.Qualifier, module) || compound && ref.Qualifier != "" && from.mentions(module)
	case isGo:
		return beside
	default:
		return compound || token.IsExported(d.Name) && (beside || d.Kind == outline.Type) || (ref.Call || token.IsExported(d.Name)) && from.mentions(module)
	}
}

// distance counts the folders between two files.
func distance(a, b string) int {
	if a == b {
		return -1
	}
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	as, bs = as[:len(as)-1], bs[:len(bs)-1]
	for len(as) > 0 && len(bs) > 0 && as[0] == bs[0] {
		as, bs = as[1:], bs[1:]
	}
	return len(as) + len(bs)
}
