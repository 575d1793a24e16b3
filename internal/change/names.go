package change

import (
	"cmp"
	"go/token"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/prompt"
)

// minName is the length of the shortest name that is followed.
const minName = 3

// usedName is a name in changed lines.
type usedName struct {
	outline.Reference
	// weight is highest for a name that a small hunk brings in or takes out.
	weight float64
}

// sideOf returns the file that a row is a line of.
func (e *edit) sideOf(r prompt.Row) *source {
	if r.Kind == prompt.Removed {
		return e.before()
	}
	return e.source
}

// usedNames returns the names in the piece's rows, the weightiest first.
func (p *piece) usedNames() []usedName {
	var names []usedName
	index := map[string]int{}
	for _, hunk := range p.hunks() {
		for _, name := range p.namesIn(hunk) {
			at, known := index[name.Name]
			if !known {
				index[name.Name], names = len(names), append(names, name)
				continue
			}
			// A name that comes back in hunk after hunk is what the change is about.
			const repeatShare, most = 0.4, 1.5
			weight := min(most, max(name.weight, names[at].weight)+repeatShare*min(name.weight, names[at].weight))
			if name.Call && !names[at].Call {
				names[at] = name
			}
			names[at].weight = weight
		}
	}
	slices.SortStableFunc(names, func(a, b usedName) int { return cmp.Compare(b.weight, a.weight) })
	return names
}

// namesIn shares a hunk's weight among its names: an edit of two lines turns on each of them,
// and a new function of two hundred mostly explains itself.
func (e *edit) namesIn(hunk []prompt.Row) []usedName {
	const fewNames, keptShare, leastShare = 12, 0.7, 0.5
	var refs []outline.Reference
	index, sides := map[string]int{}, map[string]map[bool]bool{}
	for _, r := range hunk {
		from := e.sideOf(r)
		if r.Resumed || !from.isCode(r.Number) || len(from.lines[r.Number-1]) > longLine {
			continue
		}
		for ref := range outline.References(from.outline().Code[r.Number-1]) {
			if len(ref.Name) < minName {
				continue
			}
			if at, known := index[ref.Name]; !known {
				index[ref.Name], sides[ref.Name], refs = len(refs), map[bool]bool{}, append(refs, ref)
			} else if first := refs[at]; !first.Call && (ref.Call || ref.Member && !first.Member) {
				refs[at] = ref
			}
			sides[ref.Name][r.Kind == prompt.Removed] = true
		}
	}
	share := max(leastShare, math.Sqrt(fewNames/float64(max(fewNames, len(refs)))))
	names := make([]usedName, len(refs))
	for i, ref := range refs {
		if names[i] = (usedName{ref, share}); len(sides[ref.Name]) == 2 {
			names[i].weight *= keptShare
		}
	}
	return names
}

// keys returns the strings in the piece's rows that are spelled like names.
func (p *piece) keys() []string {
	var keys []string
	for _, r := range p.rows {
		if p.sideOf(r).isCode(r.Number) {
			for key := range outline.Keys(r.Text) {
				if !slices.Contains(keys, key) && len(keys) < maxFollowed/4 {
					keys = append(keys, key)
				}
			}
		}
	}
	return keys
}

// changedDeclaration is a declaration whose users the change may break.
type changedDeclaration struct {
	outline.Declaration
	// weight is highest if its first line changed or it is gone, and lowest if it is new.
	weight float64
}

// changedDeclarations returns what the piece's rows lie in, in the old file and in the new.
func (p *piece) changedDeclarations() []changedDeclaration {
	if p.language == nil {
		return nil
	}
	const isNew, inBody, inHeading = 0.5, 1, 1.5
	var found []changedDeclaration
	type key struct{ owner, name string }
	index := map[key]int{}
	for _, unit := range p.own {
		if len(p.rows) == 0 && len(unit.Name) >= minName {
			found = append(found, changedDeclaration{outline.Declaration{Name: unit.Name, Kind: outline.Function}, inHeading})
		}
	}
	for _, r := range p.rows {
		from := p.sideOf(r)
		if !from.isCode(r.Number) {
			continue
		}
		around := from.outline().Around(r.Number)
		for i, d := range around {
			weight := float64(inBody)
			switch {
			case len(d.Name) < minName:
				continue
			case r.Kind == prompt.Removed && d.Line == r.Number:
				weight = inHeading
			case r.Kind == prompt.Added && p.added[d.Line]:
				weight = isNew
			case d.Kind == outline.Type && i < len(around)-1:
				weight = isNew // A member changed, and its own users come first.
			}
			at, known := index[key{d.Owner, d.Name}]
			if !known {
				at, found = len(found), append(found, changedDeclaration{Declaration: d})
				index[key{d.Owner, d.Name}] = at
			}
			found[at].weight = max(found[at].weight, weight)
		}
	}
	slices.SortStableFunc(found, func(a, b changedDeclaration) int { return cmp.Compare(b.weight, a.weight) })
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
