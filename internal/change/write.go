package change

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/prompt"
)

// files lists what the page shows: the changed files, then the others, each by path.
func (p *page) files() []*source {
	return slices.SortedFunc(maps.Keys(p.shown), func(a, b *source) int {
		return cmp.Or(boolRank(p.pieces[a] == nil)-boolRank(p.pieces[b] == nil), cmp.Compare(a.path, b.path))
	})
}

func (p *page) header(file *source) string {
	_, changed := p.diff.Change(file.path)
	switch own := p.pieces[file]; {
	case own != nil:
		return own.header(own.partial)
	case p.isForeign(file):
		return prompt.ContextHeader(file.path)
	case changed:
		return prompt.FileHeader(file.path, "its change is reviewed apart")
	default:
		return prompt.FileHeader(file.path, "unchanged")
	}
}

func (p *page) row(file *source, number int) prompt.Row {
	row := file.kept(number)
	if p.isForeign(file) {
		row.Kind = prompt.Quoted
	}
	return row
}

func (p *page) String() string {
	var out strings.Builder
	for _, file := range p.files() {
		var changed, kept []prompt.Row
		if own := p.pieces[file]; own != nil {
			changed = own.rows
		}
		for _, number := range slices.Sorted(maps.Keys(p.shown[file])) {
			kept = append(kept, p.row(file, number))
		}
		out.WriteString(p.header(file))
		prompt.WriteRows(&out, prompt.Interleave(changed, kept))
	}
	return out.String()
}
