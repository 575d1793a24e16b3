package findings

import (
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// Files is the content of a checkout or a commit.
type Files interface {
	anchor.Tree
	IsExecutable(path string) bool
}

// Version is one state of the files, against which grounds are held. It is safe for concurrent use.
type Version struct {
	Files Files
	// Tree is a digest of all the files, and Commit is theirs if they are one.
	Tree, Commit string
	// Branch is the one whose last commit this is, or "".
	Branch string
	Past   *Past

	// causes is nil unless the version is the head of the change whose findings are judged. See [Round].
	causes map[string]bool

	mu    sync.Mutex
	files map[string]*file
}

// Past is the commits of a version's history, as far as stored findings name them. The zero value is empty.
type Past struct{ commits sync.Map }

// Add notes a commit of the history, or one whose fix has been in it under another id.
func (p *Past) Add(commit string) { p.commits.Store(commit, true) }

// Has reports whether a commit was added.
func (p *Past) Has(commit string) bool {
	if p == nil || commit == "" {
		return false
	}
	_, found := p.commits.Load(commit)
	return found
}

// Content reads a file. One that cannot be read has no lines.
func (v *Version) Content(path string) Content { return v.file(path).Content }

func (v *Version) file(path string) *file {
	const maxCachedFiles = 256
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.files[path] == nil {
		if v.files == nil || len(v.files) == maxCachedFiles {
			v.files = map[string]*file{}
		}
		content, _ := v.Files.Read(path)
		v.files[path] = newFile(Content{Path: path, Exists: v.Files.Has(path), Executable: v.Files.IsExecutable(path), Lines: text.Lines(content)})
	}
	return v.files[path]
}

// Grounds describes this version, for a finding of that severity.
func (v *Version) Grounds(severity state.Severity) state.Grounds {
	return state.Grounds{Severity: severity, Tree: v.Tree, Commit: v.Commit}
}

// isTree reports whether digest is that of this very tree.
func (v *Version) isTree(digest string) bool { return digest != "" && digest == v.Tree }

// count returns how many of marks the files have.
func (v *Version) count(marks []string) (found int) {
	for _, mark := range marks {
		if digest, path, _ := strings.Cut(mark, " "); v.file(path).has(digest) {
			found++
		}
	}
	return found
}

func (v *Version) hasAll(marks []string) bool  { return v.count(marks) == len(marks) }
func (v *Version) hasMost(marks []string) bool { return 2*v.count(marks) > len(marks) }

// hasChange reports whether the change that grounds describes is present here. Two of three signs
// must agree: what it added is there, what it removed is not, and its commit is in the history.
func (v *Version) hasChange(grounds *state.Grounds) bool {
	if v.isTree(grounds.Tree) {
		return true
	}
	isAdded, isRemoved := v.hasMost(grounds.Added), !v.hasMost(grounds.Removed)
	return isAdded && isRemoved || (isAdded || isRemoved) && v.Past.Has(grounds.Commit)
}

// hasWholeChange is hasChange with no benefit of the doubt.
func (v *Version) hasWholeChange(grounds *state.Grounds) bool {
	isComplete := len(grounds.Added) > 0 && !grounds.Sampled && !v.hasMost(grounds.Removed)
	return v.hasAll(grounds.Added) && (isComplete || v.isTree(grounds.Tree) || v.Past.Has(grounds.Commit))
}

// MayHaveHad reports whether only the history can tell if a decision's edit has been here:
// neither its lines nor those that it replaced are.
func (v *Version) MayHaveHad(grounds *state.Grounds) bool {
	return len(grounds.Added) > 0 && !v.Past.Has(grounds.Commit) && !v.hasAll(grounds.Added) && !v.hasMost(grounds.Removed)
}

// HasMarks reports whether one version of a file has those marks of grounds that are of its path.
func HasMarks(content Content, grounds *state.Grounds) bool {
	file := newFile(content)
	return !slices.ContainsFunc(grounds.Added, func(mark string) bool {
		digest, path, _ := strings.Cut(mark, " ")
		return path == content.Path && !file.has(digest)
	})
}

// Sighting returns the report of a finding that speaks for this version: the one that was
// made on it, or else the last that holds here. It returns nil if none does.
func (v *Version) Sighting(finding *state.Finding) *state.Grounds {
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
func (v *Version) IsOfAnotherBranch(f *state.Finding) bool {
	return len(f.Sightings) > 0 && v.Sighting(f) == nil
}

// placeByMarks finds the code that a finding of a change once cited, where its anchor is lost: only
// a comment was edited, or an earlier version is back. The place has no path if that code is not here.
func (v *Version) placeByMarks(f *state.Finding) (at anchor.Place) {
	for _, s := range slices.Backward(f.Sightings) {
		if len(s.Cited) == 0 {
			continue
		}
		if digest, path, _ := strings.Cut(s.Cited[0], " "); v.file(path).has(digest) {
			at.Path = path
			at.Start, at.End, _ = v.file(path).find(digest)
			at.File, _ = v.Files.Digest(path)
			break
		}
	}
	return at
}
