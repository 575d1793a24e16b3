package history

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	// maxOwnCommits bounds how many commits of a change are told from those of other branches.
	maxOwnCommits = 5000
	// maxVersionsSearched bounds how far back a file's history is searched for a fix that was squashed.
	maxVersionsSearched = 30
)

// learnPast finds out which of the commits that these findings name are in the history.
func (h *Findings) learnPast(ctx context.Context, records []state.Finding) error {
	ctx = context.WithoutCancel(ctx)
	var commits []string
	var edits []*state.Grounds
	h.mu.Lock()
	defer h.mu.Unlock()
	name := func(commit string) {
		if commit != "" && !h.asked[commit] {
			h.asked[commit], commits = true, append(commits, commit)
		}
	}
	for i := range records {
		for _, sighting := range records[i].Sightings {
			// Only a base is asked where a whole feature was read.
			if sighting.Change || h.isCommit {
				name(sighting.Commit)
			}
		}
		for _, d := range records[i].History {
			if d.Grounds != nil {
				name(d.Grounds.Commit)
			}
			if d.Grounds != nil && d.Kind == state.DecisionReview && d.Status == state.FindingFixed && h.Version.Sighting(&records[i]) != nil {
				edits = append(edits, d.Grounds)
			}
		}
	}
	if len(commits) == 0 && len(edits) == 0 {
		return nil
	}
	ancestors, err := h.session.Checkout.AncestorsAmong(ctx, commits, h.commit)
	if err != nil {
		return fmt.Errorf("read the history: %w", err)
	}
	for commit, is := range ancestors {
		if is {
			h.Version.Past.Add(commit)
		}
	}
	for _, grounds := range edits {
		if h.Version.MayHaveHad(grounds) && h.hasHad(ctx, grounds) {
			h.Version.Past.Add(grounds.Commit)
		}
	}
	return nil
}

// hasHad reports whether an earlier version of a file had an edit, as after a squash and a later rewording.
func (h *Findings) hasHad(ctx context.Context, grounds *state.Grounds) bool {
	checkout, path := h.session.Checkout, findings.MarkedPaths(grounds)[0]
	if h.commit == "" || !h.snapshot.Has(path) {
		return false
	}
	// Where git cannot tell, it has not.
	out, _ := checkout.Git(ctx, "rev-list", "--first-parent", "--max-count="+strconv.Itoa(maxVersionsSearched), h.commit, "--", ":(literal)"+path)
	var names []string
	for commit := range strings.FieldsSeq(string(out)) {
		names = append(names, commit+":"+checkout.Prefix+path)
	}
	for content := range checkout.ReadObjects(ctx, names) {
		if findings.HasMarks(findings.Content{Path: path, Exists: true, Lines: text.Lines(content)}, grounds) {
			return true
		}
	}
	return false
}

// ownCommits returns the commits of the session's change.
func ownCommits(ctx context.Context, s *session.Session) map[string]bool {
	own := map[string]bool{}
	if s.Base() != "" && s.Base() != s.Head.Commit {
		// Without the list, earlier pushes are still recognised by their lines.
		out, _ := s.Checkout.Git(ctx, "rev-list", "--max-count="+strconv.Itoa(maxOwnCommits), s.Base()+".."+s.Head.Commit, "--")
		own[s.Head.Commit] = true
		for commit := range strings.FieldsSeq(string(out)) {
			own[commit] = true
		}
	}
	return own
}

// FilesAt returns some files as a commit has them, or nil if this clone lacks the commit.
func FilesAt(ctx context.Context, checkout *repo.Checkout, commit string, paths []string) map[string]findings.Content {
	if commit == "" {
		return nil
	}
	names := lists.Map(paths, func(path string) string { return checkout.Prefix + path })
	stored, err := checkout.ReadFromTop(ctx, commit, names)
	if err != nil {
		return nil
	}
	files := map[string]findings.Content{}
	for i, path := range paths {
		if file, exists := stored[names[i]]; file.Err == nil {
			files[path] = findings.Content{Path: path, Exists: exists && !file.IsLink, Executable: file.IsExecutable, Lines: text.Lines(file.Content)}
		}
	}
	return files
}

// CodeDiffers reports whether two commits differ in code, and not only in prose and comments. If texts
// are given, only lines that hold one of them count. It says true where it cannot tell.
func CodeDiffers(ctx context.Context, checkout *repo.Checkout, from, to string, texts []string) bool {
	const maxFilesCompared = 20
	args := []string{"diff-tree", "-r", "-z", "--name-only", "--relative", "--no-textconv"}
	if len(texts) > 0 && !slices.Contains(texts, "") {
		args = append(args, "-G"+strings.Join(lists.Map(texts, regexp.QuoteMeta), "|"))
	}
	out, err := checkout.Git(ctx, append(args, "--end-of-options", from, to)...)
	paths := slices.DeleteFunc(strings.Split(string(out), "\x00"), func(path string) bool { return path == "" || mapper.IsProse(path) })
	if err != nil || len(paths) == 0 || len(paths) > maxFilesCompared {
		return err != nil || len(paths) > 0
	}
	codeAt := func(commit string) (lines []string) {
		files := FilesAt(ctx, checkout, commit, paths)
		for _, path := range paths {
			if _, isRead := files[path]; !isRead {
				return []string{commit}
			}
			lines = append(lines, path)
			for _, line := range change.CodeOf(path, files[path].Lines) {
				if line != "" && (len(texts) == 0 || slices.ContainsFunc(texts, func(sought string) bool { return strings.Contains(line, sought) })) {
					lines = append(lines, line)
				}
			}
		}
		return lines
	}
	return !slices.Equal(codeAt(from), codeAt(to))
}
