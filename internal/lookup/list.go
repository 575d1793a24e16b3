package lookup

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/prompt"
)

// list shows one level. It gives no sizes or counts, which would change with every edit.
func (s *Server) list(folder string) (string, error) {
	entries := map[string]string{}
	add := func(file, note string) {
		if !within(file, folder) {
			return
		}
		name := file
		if below := min(len(folder)+1, len(file)); strings.Contains(file[below:], "/") {
			name, note = file[:below+strings.Index(file[below:], "/")+1], ""
		}
		if _, listed := entries[name]; !listed && !s.withheld(file) {
			entries[name] = note
		}
	}
	for _, file := range s.tree.Paths() {
		add(file, "")
	}
	for _, special := range s.tree.Specials() {
		add(special.Path, " ("+string(special.Kind)+")")
	}
	if len(entries) == 0 {
		return "", errAbsent(folder)
	}
	var out strings.Builder
	for i, name := range slices.Sorted(maps.Keys(entries)) {
		// The dash keeps a name such as "1| x" from reading as a line of code.
		line := "- " + prompt.ShowPath(name) + entries[name] + "\n"
		if out.Len()+len(line) > maxBodyBytes {
			fmt.Fprintf(&out, "(%d more are left out.)\n", len(entries)-i)
			break
		}
		out.WriteString(line)
	}
	return out.String(), nil
}
