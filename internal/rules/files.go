package rules

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// fileNames are the files that hold rules for the folder that they stand in.
var fileNames = []string{"REVIEW.md", "AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md"}

// FromBase reads the rule files that stood above the changed files at the base commit, the nearest first.
// So a change to a rule file does not govern its own review. redact masks secrets.
func FromBase(ctx context.Context, checkout *repo.Checkout, diff *repo.Diff, redact func(string) string) (set Set, warnings []string, err error) {
	if diff.Base == "" {
		return nil, nil, nil
	}
	folders := foldersAbove(checkout.Prefix, diff)
	var names []string
	for _, folder := range folders {
		for _, name := range fileNames {
			names = append(names, folder+name)
		}
	}
	files, err := checkout.ReadFromTop(ctx, diff.Base, names)
	if err != nil {
		return nil, nil, fmt.Errorf("read the rule files: %w", err)
	}
	for _, folder := range folders {
		var seen []string
		for _, name := range fileNames {
			file, found := files[folder+name]
			if !found {
				continue
			}
			guidance, warning := guidanceIn(folder+name, file, files)
			if warning != "" {
				warnings = append(warnings, warning)
			}
			// Teams keep copies of one file under the names that their tools look for.
			if guidance != "" && !slices.Contains(seen, guidance) {
				seen, set = append(seen, guidance), append(set, fileRule(checkout.Prefix, folder, name, redact(guidance)))
			}
		}
	}
	return set, warnings, nil
}

// foldersAbove lists the folders that hold a changed file, the deepest first. Each is named from the
// top of the repository, which is "", and otherwise ends in a slash.
func foldersAbove(prefix string, diff *repo.Diff) []string {
	folders := map[string]bool{"": true}
	for _, change := range diff.Changes {
		for _, name := range change.Names() {
			for folder := path.Dir(prefix + name); folder != "."; folder = path.Dir(folder) {
				folders[folder+"/"] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(folders), func(a, b string) int {
		return cmp.Or(strings.Count(b, "/")-strings.Count(a, "/"), cmp.Compare(a, b))
	})
}

// guidanceIn returns the text of a rule file, the same whatever its line ends and encoding.
func guidanceIn(name string, file repo.StoredFile, all map[string]repo.StoredFile) (guidance, warning string) {
	ignored := "the rules in " + prompt.ShowPath(name) + " are ignored: "
	if file.Err != nil {
		return "", ignored + file.Err.Error()
	}
	if file.IsLink {
		// A link could lead to a secret file. One that leads to a rule file loses nothing.
		if target, found := all[path.Join(path.Dir(name), string(file.Content))]; found && !target.IsLink {
			return "", ""
		}
		return "", ignored + "it is a symbolic link"
	}
	if mapper.IsBinary(file.Content) {
		return "", ignored + "it is not text; save it as UTF-8"
	}
	if text.EncodingOf(file.Content) == text.Legacy && !bytes.Contains(file.Content, []byte{0}) {
		warning = fmt.Sprintf("the encoding of the rules in %s is not UTF-8: %s", prompt.ShowPath(name), text.LegacyAdvice)
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "").Replace(strings.Trim(text.Decode(file.Content), "\ufeff\x1a")), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t")
	}
	return strings.TrimSpace(strings.Join(lines, "\n")), warning
}

// fileRule names the file and its folder from the root, which prefix places in the repository.
func fileRule(prefix, folder, name, guidance string) *Rule {
	below, inside := strings.CutPrefix(folder, prefix)
	rule, scope := &Rule{Source: below + name}, "all files"
	if !inside {
		below, rule.Source = "", strings.Repeat("../", strings.Count(prefix, "/")-strings.Count(folder, "/"))+name
	}
	if below != "" {
		rule.Paths, scope = []string{below}, "files under "+prompt.ShowPath(below)
	}
	rule.matches = func(file string) bool { return strings.HasPrefix(file, below) }
	rule.text = prompt.Unframed("For " + scope + ", from " + prompt.ShowPath(rule.Source) + ":\n" + guidance)
	return rule
}
