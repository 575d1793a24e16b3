package change

import (
	"cmp"
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
)

// minName is the length of the shortest name that is followed.
const minName = 3

// usedName is a name in changed lines.
type usedName struct {
	outline.Reference
	// weight is 1 for a name that the change brings in or takes out, and less for one that it keeps.
	weight float64
}

// usedNames returns the names in the piece's rows, the weightiest first.
func (p *piece) usedNames() []usedName {
	type tally struct {
		outline.Reference
		added, removed int
	}
	var order []*tally
	byName := map[string]*tally{}
	for _, r := range p.rows {
		from := p.source
		if r.removed {
			from = p.before()
		}
		code := from.outline().Code
		if r.resumed || r.number > len(code) || len(code[r.number-1]) > longLine || p.language != nil && outline.IsImport(code[r.number-1]) {
			continue
		}
		for ref := range outline.References(code[r.number-1]) {
			t := byName[ref.Name]
			if t == nil {
				t = &tally{Reference: ref}
				byName[ref.Name], order = t, append(order, t)
			} else if ref.Call && !t.Call || ref.Member && !t.Member && !t.Call {
				t.Reference = ref
			}
			if r.removed {
				t.removed++
			} else {
				t.added++
			}
		}
	}
	var names []usedName
	for _, t := range order {
		weight := 0.6
		if t.added == 0 || t.removed == 0 {
			weight = 1
		}
		if len(t.Name) >= minName {
			names = append(names, usedName{t.Reference, weight})
		}
	}
	slices.SortStableFunc(names, func(a, b usedName) int { return cmp.Compare(b.weight, a.weight) })
	return names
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
	for _, r := range p.rows {
		from := p.source
		if r.removed {
			from = p.before()
		}
		if code := from.outline().Code; r.number > len(code) || strings.TrimSpace(code[r.number-1]) == "" && strings.TrimSpace(r.text) == "" {
			continue
		}
		around := from.outline().Around(r.number)
		for i, d := range around {
			weight := float64(inBody)
			switch {
			case len(d.Name) < minName:
				continue
			case r.removed && d.Line == r.number:
				weight = inHeading
			case !r.removed && p.added[d.Line]:
				weight = isNew
			case strings.TrimSpace(from.outline().Code[r.number-1]) == "" && !strings.Contains(r.text, `"`):
				weight = isNew // Only a comment changed.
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
	if from.path == to.path {
		return d.Owner != "" && (ref.Member || ref.Call || outline.IsCompound(d.Name)) || d.Owner == "" && (!ref.Member || d.Kind == outline.Type)
	}
	isGo, beside := path.Ext(to.path) == ".go", path.Dir(from.path) == path.Dir(to.path)
	isHeader := strings.HasPrefix(path.Ext(to.path), ".h")
	if from.language != to.language || d.Local && !isHeader || isGo && !beside && !token.IsExported(d.Name) || to.isTest && !from.isTest {
		return false
	}
	compound, module := outline.IsCompound(d.Name), moduleOf(to.path)
	switch {
	case d.Owner != "" && compound:
		return ref.Member || ref.Call || from.mentions(d.Owner) || d.Name == strings.ToUpper(d.Name)
	case d.Owner != "":
		return ref.Member && (from.mentions(d.Owner) || ref.Call == (d.Kind == outline.Function) && beside && isGo)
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
