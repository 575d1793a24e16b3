package rules

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// fileNames are the files that hold rules for the folder that they stand in. The last is a folder of them.
var fileNames = []string{"REVIEW.md", "AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md", instructionsFolder}

const (
	instructionsFolder = ".github/instructions/"
	maxImportDepth     = 5
)

// FromBase reads the rule files that stand above the changed files at the tip of the base branch, the nearest first.
// So a change to a rule file does not govern its own review. redact masks secrets.
func FromBase(ctx context.Context, checkout *repo.Checkout, diff *repo.Diff, redact func(string) string) (Set, []string, error) {
	if diff.Base == "" {
		return nil, nil, nil
	}
	var paths []string
	for _, change := range diff.Changes {
		paths = append(paths, change.Names()...)
	}
	return fromFiles(checkout.Prefix, paths, redact, func(names []string) (map[string]repo.StoredFile, error) {
		return checkout.ReadFromTop(ctx, diff.Tip, names)
	})
}

// FromTree reads the rule files among the reviewed files, and those above the root as commit has them.
func FromTree(ctx context.Context, checkout *repo.Checkout, snapshot *repo.Snapshot, commit string, redact func(string) string) (Set, []string, error) {
	// A path in each folder that has rules. The root's folders count in any case.
	paths, inFolders := []string{"."}, []string{}
	for _, file := range snapshot.Paths() {
		if folder, _, found := strings.Cut(file, instructionsFolder); found {
			paths, inFolders = append(paths, folder+"."), append(inFolders, file)
		} else if name := path.Base(file); name == "copilot-instructions.md" || slices.Contains(fileNames, name) {
			paths = append(paths, strings.Replace(file, ".github/", "", 1))
		}
	}
	return fromFiles(checkout.Prefix, paths, redact, func(names []string) (map[string]repo.StoredFile, error) {
		files := map[string]repo.StoredFile{}
		var committed []string
		for _, name := range names {
			file, isInside := strings.CutPrefix(name, checkout.Prefix)
			isLink := slices.ContainsFunc(snapshot.Specials(), func(special repo.Special) bool { return special.Path == file })
			if !isInside || isLink {
				committed = append(committed, name)
				continue
			}
			for _, each := range append([]string{file}, inFolders...) {
				if snapshot.Has(each) && (each == file || strings.HasSuffix(file, "/") && strings.HasPrefix(each, file)) {
					content, err := snapshot.Read(each)
					files[checkout.Prefix+each] = repo.StoredFile{Content: content, Err: err}
				}
			}
		}
		if commit == "" || len(committed) == 0 {
			return files, nil
		}
		others, err := checkout.ReadFromTop(ctx, commit, committed)
		maps.Copy(files, others)
		return files, err
	})
}

// reader returns those of some files that exist. Their names start at the top of the repository, and that of a folder stands for its files.
type reader func(names []string) (map[string]repo.StoredFile, error)

// fromFiles reads the rule files above some paths, the nearest first.
func fromFiles(prefix string, paths []string, redact func(string) string, read reader) (set Set, warnings []string, err error) {
	folders := foldersAbove(prefix, paths)
	var names []string
	for _, folder := range folders {
		for _, name := range fileNames {
			names = append(names, folder+name)
		}
	}
	files, err := readWithImports(read, names)
	if err != nil {
		return nil, nil, fmt.Errorf("read the rule files: %w", err)
	}
	// Teams keep copies of one file under the names that their tools look for.
	seen := map[[3]string]bool{}
	var add func(folder, name, applyTo string)
	add = func(folder, name, applyTo string) {
		file := files[name]
		if file.warning != "" && !slices.Contains(warnings, file.warning) {
			warnings = append(warnings, file.warning)
		}
		key := [3]string{folder, applyTo, name}
		if seen[key] {
			return
		}
		seen[key] = true
		key[2] = file.guidance
		if file.guidance != "" && !seen[key] {
			seen[key], set = true, append(set, fileRule(prefix, folder, name, applyTo, redact(file.guidance)))
		}
		for _, imported := range file.imports {
			add(folder, imported, applyTo)
		}
	}
	all := slices.Sorted(maps.Keys(files))
	for _, folder := range folders {
		for _, name := range fileNames {
			add(folder, folder+name, "")
		}
		for _, name := range all {
			if strings.HasPrefix(name, folder+instructionsFolder) && strings.HasSuffix(name, ".instructions.md") {
				add(folder, name, files[name].applyTo)
			}
		}
	}
	return set, warnings, nil
}

func readWithImports(read reader, names []string) (map[string]ruleFile, error) {
	files := map[string]ruleFile{}
	for depth := 0; depth <= maxImportDepth && len(names) > 0; depth++ {
		stored, err := read(names)
		if err != nil {
			return nil, err
		}
		names = nil
		for name, file := range stored {
			if _, known := files[name]; !known {
				files[name] = parseRuleFile(name, file)
				names = append(names, files[name].imports...)
			}
		}
	}
	return files, nil
}

// foldersAbove lists the folders that hold a changed file, the deepest first. Each is named from the
// top of the repository, which is "", and otherwise ends in a slash.
func foldersAbove(prefix string, paths []string) []string {
	folders := map[string]bool{"": true}
	for _, name := range paths {
		for folder := path.Dir(prefix + name); folder != "."; folder = path.Dir(folder) {
			folders[folder+"/"] = true
		}
	}
	return slices.SortedFunc(maps.Keys(folders), func(a, b string) int {
		return cmp.Or(strings.Count(b, "/")-strings.Count(a, "/"), cmp.Compare(a, b))
	})
}

// fileRule names the file and its folder from the root, which prefix places in the repository.
func fileRule(prefix, folder, name, applyTo, guidance string) *Rule {
	source, _ := filepath.Rel("/"+prefix, "/"+name) // Both are absolute.
	rule, scope := &Rule{Source: source}, "all files"
	if below, inside := strings.CutPrefix(folder, prefix); inside && below != "" {
		rule.Paths, scope = []string{below}, "files under "+prompt.ShowPath(below)
	}
	if applyTo != "" {
		rule.Paths, scope = []string{folder + applyTo}, "files that match "+text.OneLine(applyTo)
	}
	rule.matches = func(file string) bool {
		below, inside := strings.CutPrefix(prefix+file, folder)
		// A pattern with no slash, such as *, holds at any depth.
		return inside && (applyTo == "" || doublestar.MatchUnvalidated("{"+applyTo+"}", below) || doublestar.MatchUnvalidated("{"+applyTo+"}", path.Base(below)))
	}
	rule.text = prompt.Unframed("For " + scope + ", from " + prompt.ShowPath(rule.Source) + ":\n" + guidance)
	return rule
}
