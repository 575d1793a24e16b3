package findings

import (
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// Change is the [Rules] of a diff run. Its verdict follows from the run's answers, the findings
// known at the base, and people's decisions. Nothing else that is stored has a say.
type Change struct {
	Known *Known
	RunID string
	Diff  *repo.Diff
	// Base returns the view of the base commit, or nil if there is none. It is called only when needed.
	Base func() *View
	// ContentAtBase returns the digest that the files of a path's feature have at the base.
	ContentAtBase func(path string) string
	// IsOwnCommit reports whether a commit is one of the change's.
	IsOwnCommit func(commit string) bool
	// Run returns a run's record, or an empty one.
	Run func(id string) state.Run

	mu     sync.Mutex
	marked map[string]state.Grounds
}

// Weigh implements [Rules].
func (c *Change) Weigh(reports []Report, _ []string) []Reported {
	reports = slices.Clone(reports)
	for i := range reports {
		report := &reports[i]
		report.Findings = slices.Clone(report.Findings)
		for j := range report.Findings {
			if f := &report.Findings[j]; report.ByModel {
				f.Preexisting = f.Preexisting && !citesAddedLine(f.Evidence, c.Diff)
			} else {
				f.Preexisting = !TouchesChange(f.Evidence, c.Diff, c.Known.View.Tree)
			}
		}
	}
	all := c.Known.merge(reports, c.mayBeReworded)
	for i := range all {
		reported := &all[i]
		reported.Finding.Status, _ = c.Known.statusOfReport(&reported.Finding, "")
		if stored, found := c.Known.trusted(reported.Finding.ID); found && !reported.Existing && !reported.byTool {
			reported.Existing = c.IsKnownAtBase(stored, reported.Finding.Severity)
		}
	}
	return all
}

// mayBeReworded is the [anchor.Leeway] of a diff run. A new defect that was taken for an old finding
// would inherit its excuse, so a doubtful match needs a second reason.
func (c *Change) mayBeReworded(reported *answer.Finding, knownID string, at anchor.Place) bool {
	stored, found := c.Known.Get(knownID)
	switch {
	case !found:
		return false
	case c.OwnSighting(stored) != nil:
		return true
	case c.Known.View.IsOfAnotherBranch(stored):
		return false
	}
	knownLines := []state.Evidence{{Path: at.Path, StartLine: state.Line(at.Start), EndLine: state.Line(at.End)}}
	isNewCode := citesAddedLine(reported.Evidence[:min(1, len(reported.Evidence))], c.Diff) && !citesAddedLine(knownLines, c.Diff)
	return !isNewCode && (reported.Preexisting || IsDismissal(stored.Status))
}

// sightings returns a finding's sightings. For one from before they were recorded, the run that made it gives one.
func (c *Change) sightings(stored *state.Finding) []state.Grounds {
	if len(stored.Sightings) > 0 {
		return stored.Sightings
	}
	run := c.Run(stored.CreatedByRunID)
	sighting := state.Grounds{Severity: stored.Severity, Commit: string(run.HeadSHA)}
	if run.BaseSHA == "" && stored.Anchor != nil {
		sighting.Content = stored.Anchor.File
	}
	return []state.Grounds{sighting}
}

// IsKnownAtBase reports whether a finding is open at the base, at this severity or a worse one.
// A wrong yes would pass a defect, so any doubt is a no.
func (c *Change) IsKnownAtBase(stored *state.Finding, severity state.Severity) bool {
	if c.Known.Forged[stored.ID] {
		return false
	}
	if !slices.ContainsFunc(c.sightings(stored), func(s state.Grounds) bool {
		return s.Severity.Rank() <= severity.Rank() && c.speaksForBase(stored, &s)
	}) {
		return false
	}
	there, holds := NewKnown(c.Base(), []state.Finding{*stored}).Current(stored)
	return holds && NeedsAttention(&there)
}

// speaksForBase reports whether a sighting was made on what the base holds.
func (c *Change) speaksForBase(stored *state.Finding, s *state.Grounds) bool {
	if s.Content == "" && c.IsOwnCommit(s.Commit) {
		return false
	}
	base := c.Base()
	switch {
	case base == nil:
		return false
	case s.Change && s.Content == "":
		return base.hasWholeChange(s)
	case s.Commit != "" && base.Contains(s.Commit):
		return true
	case s.ReadMore:
		return false // Its cause may lie in a file that the base has otherwise.
	default:
		file, _ := base.Tree.Digest(CitedPath(stored)) // A missing file has none.
		return s.Content != "" && (s.Content == file || s.Content == c.ContentAtBase(CitedPath(stored)))
	}
}

// isOwn reports whether a sighting was made on this change, in this push or an earlier one.
func (c *Change) isOwn(s *state.Grounds) bool {
	if c.IsOwnCommit(s.Commit) {
		return true
	}
	touched := slices.ContainsFunc(MarkedPaths(s), func(path string) bool {
		_, changed := c.Diff.Change(path)
		return changed
	})
	view := c.Known.View
	return s.Change && (view.isTree(s.Tree) || touched && view.hasMost(s.Added) && (c.Base() == nil || !c.Base().hasMost(s.Added)))
}

// OwnSighting returns the last report of a finding on this change, or nil.
func (c *Change) OwnSighting(stored *state.Finding) *state.Grounds {
	for _, s := range slices.Backward(c.sightings(stored)) {
		if c.isOwn(&s) {
			return &s
		}
	}
	return nil
}

// Entry implements [Rules].
func (c *Change) Entry(reported *Reported, _ string) Entry {
	finding := &reported.Finding
	sighting := c.sightingOf(reported)
	entry := Entry{Record: toCommit(reported), Prepare: c.Known.prepare(finding, "", c.RunID, func() state.Grounds { return sighting })}
	entry.Record.Sightings = []state.Grounds{sighting}
	stored, found := c.Known.trusted(finding.ID)
	if !found {
		return entry
	}
	if earlier := c.sightings(stored); slices.ContainsFunc(earlier, func(s state.Grounds) bool { return !c.isOwn(&s) }) {
		// The record speaks for other branches too, so its words and its place stay as they are.
		entry.Record = *stored
		entry.Record.Lanes, entry.Record.Sightings = finding.Lanes, nil
		if !c.IsKnownAtBase(stored, finding.Severity) {
			entry.Record.Sightings = []state.Grounds{sighting}
			if len(stored.Sightings) == 0 {
				entry.Record.Sightings = append(earlier, sighting)
			}
		}
	}
	return entry
}

// sightingOf ties a finding to the added lines that it cites, or else to all that its question showed of the change.
func (c *Change) sightingOf(reported *Reported) state.Grounds {
	finding := &reported.Finding
	sighting := c.Known.View.Grounds(finding.Severity)
	sighting.Change, sighting.Answer = true, reported.From.Answer
	if IsRefuted(finding) {
		sighting.Commit = "" // It holds on no later commit, so that it does not return unrefuted after a merge.
		return sighting
	}
	var edits []FileEdit
	for _, piece := range finding.Evidence {
		if citesAddedLine([]state.Evidence{piece}, c.Diff) {
			edit := c.Edits([]string{piece.Path})[0]
			lines := edit.After.Lines
			end := min(int(max(piece.StartLine, piece.EndLine)), len(lines))
			edit.Cited = lines[min(max(int(piece.StartLine)-1, 0), end):end]
			edits = append(edits, edit)
		}
	}
	if len(edits) > 0 {
		Mark(&sighting, edits)
		return sighting
	}
	shown := c.marksOf(reported.From.Changed)
	sighting.Added, sighting.Removed, sighting.Sampled = slices.Clone(shown.Added), slices.Clone(shown.Removed), shown.Sampled
	return sighting
}

// marksOf marks the changes of these files, once for all the findings of a question.
func (c *Change) marksOf(changed []string) state.Grounds {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := strings.Join(changed[:min(len(changed), maxMarks+1)], "\x00")
	marked, found := c.marked[key]
	if !found {
		marked.Sampled = len(changed) > maxMarks
		Mark(&marked, c.Edits(changed[:min(len(changed), maxMarks)]))
		if c.marked == nil {
			c.marked = map[string]state.Grounds{}
		}
		c.marked[key] = marked
	}
	return marked
}

// Edits returns what the change does to those of paths that it touches.
func (c *Change) Edits(paths []string) []FileEdit {
	var edits []FileEdit
	for _, path := range paths {
		if change, changed := c.Diff.Change(path); changed {
			edits = append(edits, editsOf(change, c.Known.View.Content(path))...)
		}
	}
	return edits
}

// AsReported returns a finding in this run's words, with what the store knows of it now.
func (c *Change) AsReported(reported *Reported) state.Finding {
	finding := reported.Finding
	finding.Status, _ = c.Known.statusOfReport(&finding, "")
	stored, found := c.Known.Get(finding.ID)
	if !found {
		return finding
	}
	out := *stored
	out.Title, out.Category, out.Severity, out.Confidence = finding.Title, finding.Category, finding.Severity, finding.Confidence
	out.Evidence, out.Anchor, out.Reasoning, out.Reproduction = finding.Evidence, finding.Anchor, finding.Reasoning, finding.Reproduction
	out.Recommendation, out.TestAnalysis, out.SuggestedTest = finding.Recommendation, finding.TestAnalysis, finding.SuggestedTest
	out.MinimumFixScope, out.Lanes, out.Verification, out.Status = finding.MinimumFixScope, finding.Lanes, finding.Verification, finding.Status
	return out
}
