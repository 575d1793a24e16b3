package prompt

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/outline"
)

// contextFile is a file that may lend signatures.
type contextFile struct {
	path         string
	declarations func() []outline.Signature
}

// contextFiles lists the feature's own files first: each is context to the parts that lack it.
func contextFiles(input *Input) []*contextFile {
	var files []*contextFile
	listed := map[string]bool{}
	for _, file := range slices.Concat(input.Files, input.Context) {
		if !listed[file.Path] && !file.Deleted {
			files = append(files, &contextFile{file.Path, sync.OnceValue(func() []outline.Signature { return outline.Signatures(file.Path, file.Lines) })})
		}
		listed[file.Path] = true
	}
	return files
}

// contextFor returns, in at most room bytes, the signatures that rows use. Rank decides
// what fits but not the order, so a change of rank alone leaves the prompt as it was.
func (r *review) contextFor(rows []row, room int) string {
	used, shown := map[string]bool{}, map[string]bool{}
	for i := range rows {
		shown[rows[i].file.Path] = true
		if outline.IsPreface(strings.TrimSpace(rows[i].text)) && !strings.Contains(rows[i].text, "(") {
			continue // Words in comments are not uses.
		}
		for name := range strings.FieldsFuncSeq(rows[i].text, notInName) {
			used[name] = true
		}
	}
	// A member counts only if its type is in reach: named by the code or by a signature it uses.
	reached := maps.Clone(used)
	for _, file := range r.context {
		if shown[file.path] {
			continue
		}
		for _, next := range file.declarations() {
			if used[next.Name] && (next.Owner == "" || used[next.Owner]) {
				for name := range strings.FieldsFuncSeq(next.Text, notInName) {
					reached[name] = true
				}
			}
		}
	}
	sections := map[string]string{}
	for _, file := range r.context {
		if shown[file.path] {
			continue
		}
		if lent := file.lend(used, reached, room); lent != "" {
			sections[file.path] = lent
			room -= len(lent)
		}
	}
	var out strings.Builder
	for _, path := range slices.Sorted(maps.Keys(sections)) {
		out.WriteString(sections[path])
	}
	return out.String()
}

func (f *contextFile) lend(used, reached map[string]bool, room int) string {
	head := ContextHeader(f.path)
	var out strings.Builder
	written := map[string]bool{}
	for _, next := range f.declarations() {
		if !used[next.Name] || next.Owner != "" && !reached[next.Owner] {
			continue
		}
		lines := "> " + next.Text + "\n"
		if next.Parent != "" {
			lines = ">   " + next.Text + "\n"
			if !written[next.Parent] {
				lines = "> " + next.Parent + "\n" + lines
			}
		}
		if len(head)+out.Len()+len(lines) <= room {
			out.WriteString(lines)
			written[next.Text], written[next.Parent] = true, true
		}
	}
	if out.Len() == 0 {
		return ""
	}
	return head + out.String()
}

func notInName(r rune) bool { return outline.NotInName(r) }
