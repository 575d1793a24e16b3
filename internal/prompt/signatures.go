package prompt

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/outline"
)

// contextFile is a file whose signatures a part may show.
type contextFile struct {
	*File
	// declarations are those that other files can use.
	declarations func() []declaration
}

type declaration struct {
	outline.Declaration
	signature string
	// parent is the signature of the type that it stands in, or "".
	parent string
}

// contextFiles lists the feature's own files first: each is context to the parts that lack it.
func contextFiles(feature *Feature) []*contextFile {
	var files []*contextFile
	listed := map[string]bool{}
	for _, file := range slices.Concat(feature.Files, feature.Context) {
		if !listed[file.Path] && !file.Deleted {
			files = append(files, &contextFile{&file, sync.OnceValue(file.declarations)})
		}
		listed[file.Path] = true
	}
	return files
}

// declarations leaves out what stands in a body, so that editing one changes no prompt.
func (f *File) declarations() []declaration {
	var found []declaration
	var open []declaration
	for _, d := range outline.Parse(f.Path, f.Lines).Declarations {
		for len(open) > 0 && open[len(open)-1].End < d.Line {
			open = open[:len(open)-1]
		}
		next, inBody := declaration{Declaration: d, signature: outline.Signature(f.Lines, d)}, false
		for _, outer := range open {
			next.parent, inBody = outer.signature, inBody || outer.Kind != outline.Type
		}
		open = append(open, next)
		if !inBody && !d.Local && d.Name != "" && d.Name != "_" && d.Name != next.signature {
			found = append(found, next)
		}
	}
	return found
}

// signaturesFor returns, in at most room bytes, the signatures that the sections use. Rank decides
// what fits but not the order, so a change of rank alone leaves the prompt as it was.
func signaturesFor(sections []section, context []*contextFile, room int) string {
	used := map[string]bool{}
	context = slices.Clone(context)
	for _, next := range sections {
		context = slices.DeleteFunc(context, func(file *contextFile) bool { return file.Path == next.file.Path })
		for _, r := range next.rows {
			// Words in comments are not uses.
			if !outline.IsPreface(strings.TrimSpace(r.Text)) || strings.Contains(r.Text, "(") {
				addNames(used, r.Text)
			}
		}
	}
	// A member counts only if its type is in reach: named by the code or by a signature it uses.
	reached := maps.Clone(used)
	for _, file := range context {
		for _, d := range file.declarations() {
			if used[d.Name] && (d.Owner == "" || used[d.Owner]) {
				addNames(reached, d.signature)
			}
		}
	}
	byPath := map[string]string{}
	for _, file := range context {
		byPath[file.Path] = file.signatures(used, reached, room)
		room -= len(byPath[file.Path])
	}
	var out strings.Builder
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		out.WriteString(byPath[path])
	}
	return out.String()
}

func addNames(names map[string]bool, line string) {
	for name := range strings.FieldsFuncSeq(line, outline.NotInName) {
		names[name] = true
	}
}

func (f *contextFile) signatures(used, reached map[string]bool, room int) string {
	head := ContextHeader(f.Path)
	var out strings.Builder
	written := map[string]bool{}
	for _, d := range f.declarations() {
		if !used[d.Name] || d.Owner != "" && d.Kind != outline.Type && !reached[d.Owner] || written[d.signature] && d.parent == "" {
			continue
		}
		lines := ContextPrefix + d.signature + "\n"
		if d.parent != "" {
			lines = ContextPrefix + "  " + d.signature + "\n"
			if !written[d.parent] {
				lines = ContextPrefix + d.parent + "\n" + lines
			}
		}
		if len(head)+out.Len()+len(lines) <= room {
			out.WriteString(lines)
			written[d.signature], written[d.parent] = true, true
		}
	}
	if out.Len() == 0 {
		return ""
	}
	return head + out.String()
}
