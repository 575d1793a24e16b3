package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/repo"
)

func TestWhichFilesGovernAPath(t *testing.T) {
	for name, test := range map[string]struct {
		files map[string]string
		want  string
	}{
		"the nearest first":     {map[string]string{"AGENTS.md": "Top.", "a/REVIEW.md": "Near.", "b/REVIEW.md": "Far."}, "a/REVIEW.md AGENTS.md"},
		"a copy counts once":    {map[string]string{"AGENTS.md": "\ufeffSame.\r\n", "CLAUDE.md": "Same."}, "AGENTS.md"},
		"imports in a circle":   {map[string]string{"AGENTS.md": "See @docs/x.md", "docs/x.md": "Back to @../AGENTS.md"}, "AGENTS.md docs/x.md"},
		"an import in code":     {map[string]string{"AGENTS.md": "Write `@x.md`", "x.md": "No rule."}, "AGENTS.md"},
		"an import of a secret": {map[string]string{"AGENTS.md": "See @.env", ".env": "KEY=1"}, "AGENTS.md"},
		"instructions by path": {map[string]string{
			".github/instructions/go.instructions.md": "---\napplyTo: **/*.go\n---\nGo.", ".github/instructions/ts.instructions.md": "---\napplyTo: **/*.ts\n---\nTS.",
		}, ".github/instructions/go.instructions.md"},
	} {
		set, _, err := fromFiles("", []string{"a/x.go"}, strings.Clone, func(names []string) (map[string]repo.StoredFile, error) {
			found := map[string]repo.StoredFile{}
			for path, content := range test.files {
				if slices.ContainsFunc(names, func(name string) bool {
					return name == path || strings.HasSuffix(name, "/") && strings.HasPrefix(path, name)
				}) {
					found[path] = repo.StoredFile{Content: []byte(content)}
				}
			}
			return found, nil
		})
		var got []string
		for _, part := range set.For(1000, "a/x.go") {
			got = append(got, part.Rule.Source)
		}
		if err != nil || strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, test.want)
		}
	}
}
