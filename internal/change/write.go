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
	switch own := p.pieces[file]; {
	case own != nil:
		return own.header(own.partial)
	case p.isForeign(file):
		return prompt.ContextHeader(file.path)
	default:
		return prompt.FileHeader(file.path, "unchanged")
	}
}

func (p *page) prefix(file *source, number int) string {
	if p.isForeign(file) {
		return prompt.ContextPrefix
	}
	return prompt.KeptPrefix(number)
}

func (p *page) String() string {
	var out strings.Builder
	for _, file := range p.files() {
		out.WriteString(p.header(file))
		var rows []row
		if own := p.pieces[file]; own != nil {
			rows = own.rows
		}
		next := 0
		write := func(at, after int, prefix, text string) {
			if next > 0 && at > next {
				out.WriteString(prompt.Elision)
			}
			out.WriteString(prefix + text + "\n")
			next = after
		}
		for kept := slices.Sorted(maps.Keys(p.shown[file])); len(kept)+len(rows) > 0; {
			if len(rows) > 0 && (len(kept) == 0 || rows[0].at <= kept[0]) {
				write(rows[0].at, rows[0].after(), rows[0].prefix(), rows[0].text)
				rows = rows[1:]
			} else {
				write(kept[0], kept[0]+1, p.prefix(file, kept[0]), file.kept(kept[0]))
				kept = kept[1:]
			}
		}
	}
	return out.String()
}
