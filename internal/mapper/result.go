package mapper

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/state"
)

// Result is the map of one snapshot.
type Result struct {
	// Features are sorted by id, Skipped by path and Projects by root.
	Features []Feature
	Skipped  []Skip
	Projects []Project
	Detected state.Detected
	// Warnings name patterns that match nothing, source that a default hides, and files that are not UTF-8.
	Warnings []string

	owners     map[string]int
	dependents map[string][]string
	// rest is nil unless [MapChange] made this.
	rest *folderMap
}

// Feature is a feature record with what is known of its files in this snapshot.
type Feature struct {
	// label is set where a prompt describes the feature otherwise than Record does.
	label *state.Feature

	// Record lists no context file that is skipped or likely to hold a secret.
	Record state.Feature
	// Kept means that the record came from Options.Keep.
	Kept bool
	// Project is the root of the project that the feature is in, "." at the top.
	Project string
	// Files are the owned files.
	Files []File
	// Deleted are the files that the diff deletes and this feature answers for.
	// A feature may have nothing else.
	Deleted []string
	// Risk orders features for review, higher first.
	Risk int
}

// File is an owned file.
type File struct {
	Path, Digest string
	Lines, Bytes int
	// Secret means that the file is for the built-in checks only, never for a model.
	Secret bool
	// AsNew means that the change renames it into another language, or out of a place that no model read.
	AsNew bool
}

// SkipReason says why no feature owns a file.
type SkipReason string

// The reasons to skip a file.
const (
	SkipBinary     SkipReason = "binary"
	SkipGenerated  SkipReason = "generated"
	SkipVendored   SkipReason = "vendored"
	SkipLockfile   SkipReason = "lockfile"
	SkipExcluded   SkipReason = "excluded"
	SkipTooLarge   SkipReason = "too-large"
	SkipUnreadable SkipReason = "unreadable"
	SkipSymlink    SkipReason = "symlink"
	SkipSubmodule  SkipReason = "submodule"
	SkipSpecial    SkipReason = "special-file"
)

// Skip is a file that no feature owns.
type Skip struct {
	Path   string
	Reason SkipReason
	// Detail names the rule that applied.
	Detail string
	// Gap means that the file should have been read, so coverage is not complete.
	Gap bool
}

// Project is a folder with a manifest.
type Project struct {
	// CommandsOnly is set for a folder that has commands, and whose files belong to the project around it.
	CommandsOnly bool
	// Root is "." at the top.
	Root, Name, Ecosystem string
	// Commands run in Root.
	Commands state.Commands
}

// Owner returns the feature that owns a file, or answers for its deletion.
func (r *Result) Owner(file string) (*Feature, bool) {
	i, ok := r.owners[file]
	if !ok && r.rest != nil {
		return r.rest.owner(file)
	}
	if !ok {
		return nil, false
	}
	return &r.Features[i], true
}

// Skip returns the reason why no feature owns a file.
func (r *Result) Skip(file string) (Skip, bool) {
	i, found := slices.BinarySearchFunc(r.Skipped, file, func(s Skip, file string) int { return cmp.Compare(s.Path, file) })
	if !found && r.rest != nil {
		return r.rest.skip(file)
	}
	if !found {
		return Skip{}, false
	}
	return r.Skipped[i], true
}

// Excludes reports whether a file is skipped as [SkipExcluded]. It reads no file that the patterns let through.
func (r *Result) Excludes(file string) bool {
	if r.rest != nil && !r.rest.filter.excludes(file) {
		return false
	}
	skip, _ := r.Skip(file)
	return skip.Reason == SkipExcluded
}

// IsLockfile reports whether a file is skipped as [SkipLockfile].
func (r *Result) IsLockfile(file string) bool {
	skip, _ := r.Skip(file)
	return skip.Reason == SkipLockfile
}

// Detect returns Detected, which the map of a change works out only when it is asked.
func (r *Result) Detect() state.Detected {
	if m := r.rest; m != nil {
		return detect(m.snap, m.projects, m.filter)
	}
	return r.Detected
}

// Dependents returns the sorted ids of the features that import a file of the given one.
func (r *Result) Dependents(featureID string) []string { return r.dependents[featureID] }

// ProjectOf returns the root of the innermost project that holds a file, "." at the top.
func (r *Result) ProjectOf(file string) string {
	for dir := range upward(dirOf(file)) {
		if i, found := slices.BinarySearchFunc(r.Projects, dir, func(p Project, dir string) int { return cmp.Compare(p.Root, dir) }); found && !r.Projects[i].CommandsOnly {
			return dir
		}
	}
	return "."
}

// FindProject finds a project by its root, its name, or the last part of either.
// A last part must fit only one project.
func (r *Result) FindProject(nameOrRoot string) (Project, bool) {
	wanted := strings.TrimSpace(nameOrRoot)
	for _, matches := range []func(Project) bool{
		func(p Project) bool { return p.Root == cleanPath(wanted) },
		func(p Project) bool { return p.Name == wanted },
		func(p Project) bool { return path.Base(p.Root) == wanted || path.Base(p.Name) == wanted },
	} {
		i := slices.IndexFunc(r.Projects, matches)
		if wanted != "" && i >= 0 && !slices.ContainsFunc(r.Projects[i+1:], matches) {
			return r.Projects[i], true
		}
	}
	return Project{}, false
}

func (r *Result) index(groups []*group) {
	r.owners, r.dependents = map[string]int{}, map[string][]string{}
	for i, g := range groups {
		for _, s := range g.sources {
			r.owners[s.Path] = i
		}
	}
	for i, g := range groups {
		used := map[int]bool{}
		for _, s := range g.sources {
			for _, edge := range s.uses {
				used[r.owners[edge.target.Path]] = true
			}
		}
		if g.kept != nil {
			for _, ref := range r.Features[i].Record.ContextFiles {
				used[r.owners[ref.Path]] = true
			}
		}
		delete(used, i)
		for j := range used {
			r.dependents[groups[j].id] = append(r.dependents[groups[j].id], g.id)
		}
	}
}

// String gives the reason with its detail.
func (s Skip) String() string {
	if s.Detail == "" {
		return string(s.Reason)
	}
	return string(s.Reason) + ": " + s.Detail
}
