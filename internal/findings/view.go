package findings

import (
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// View is one version of the checkout, against which grounds are judged. It is safe for concurrent use.
type View struct {
	Tree anchor.Tree
	// Identify returns the digest of the whole tree, and its commit if it is one. It is called only when needed.
	Identify func() (tree, commit string)
	// Contains reports whether a commit is in this version's history.
	Contains func(commit string) bool
	// History may be nil.
	History History

	mu    sync.Mutex
	marks map[string]map[string]bool
}

// History relates a version to those of earlier runs. It is for clawpatch's findings, which say nothing else of their content.
type History interface {
	// CommitOf returns the commit that a run was made on, or "".
	CommitOf(runID string) string
	// Follow returns where a line that a run saw stands now.
	Follow(runID, path string, line int) int
	// IsUntouched reports whether nothing has edited a file since a commit.
	IsUntouched(since, path string) bool
}

// Content reads a file. One that cannot be read has no lines.
func (v *View) Content(path string) Content {
	content, _ := v.Tree.Read(path)
	return Content{Exists: v.Tree.Has(path), Lines: text.Lines(content)}
}

// Grounds describes this version, for a finding of that severity.
func (v *View) Grounds(severity state.Severity) state.Grounds {
	grounds := state.Grounds{Severity: severity}
	grounds.Tree, grounds.Commit = v.Identify()
	return grounds
}

// isTree reports whether digest is that of this very tree.
func (v *View) isTree(digest string) bool {
	if digest == "" {
		return false
	}
	tree, _ := v.Identify()
	return digest == tree
}

// count returns how many of marks the tree has.
func (v *View) count(marks []string) (found int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	const maxCachedFiles = 256
	for _, mark := range marks {
		digest, path, _ := strings.Cut(mark, " ")
		if v.marks[path] == nil {
			if v.marks == nil || len(v.marks) == maxCachedFiles {
				v.marks = map[string]map[string]bool{}
			}
			v.marks[path] = v.Content(path).marks()
		}
		if v.marks[path][digest] {
			found++
		}
	}
	return found
}

func (v *View) hasMost(marks []string) bool { return 2*v.count(marks) > len(marks) }

// hasChange reports whether the change that grounds describes is present here. Two of three signs
// must agree: what it added is there, what it removed is not, and its commit is in the history.
func (v *View) hasChange(grounds *state.Grounds) bool {
	isAdded, isRemoved := v.hasMost(grounds.Added), !v.hasMost(grounds.Removed)
	return isAdded && isRemoved || v.isTree(grounds.Tree) || (isAdded || isRemoved) && grounds.Commit != "" && v.Contains(grounds.Commit)
}

// hasWholeChange is hasChange with no benefit of the doubt.
func (v *View) hasWholeChange(grounds *state.Grounds) bool {
	if v.count(grounds.Added) < len(grounds.Added) {
		return false
	}
	isComplete := len(grounds.Added) > 0 && !grounds.Sampled && !v.hasMost(grounds.Removed)
	return isComplete || v.isTree(grounds.Tree) || grounds.Commit != "" && v.Contains(grounds.Commit)
}

// Sighting returns the report of a finding that speaks for this version: the one that was
// made on it, or else the last that holds here. It returns nil if none does.
func (v *View) Sighting(finding *state.Finding) *state.Grounds {
	all := finding.Sightings
	if i := slices.IndexFunc(all, func(s state.Grounds) bool { return v.isTree(s.Tree) }); i >= 0 {
		return &all[i]
	}
	for i := range slices.Backward(all) {
		if !all[i].Change || v.hasChange(&all[i]) {
			return &all[i]
		}
	}
	return nil
}

// IsOfAnotherBranch reports whether a finding has sightings, and none that holds here.
func (v *View) IsOfAnotherBranch(f *state.Finding) bool {
	return len(f.Sightings) > 0 && v.Sighting(f) == nil
}
