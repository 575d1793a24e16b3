// Package report writes findings and a run's verdict as Markdown, JSON, SARIF, Code Quality and HTML.
//
// Titles, explanations, paths and errors come from reviewers and repositories.
// Every format keeps them as text: they cannot add markup or pose as the report's own lines.
package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sort"

	"github.com/clawrun/clawrun/state"
)

// Report is what every format is written from. [Pack] stores it.
type Report struct {
	// Program is the name that the binary was started under.
	Program string `json:"program"`
	Version string `json:"version"`
	// RunID is empty for a report on the stored findings.
	RunID  string          `json:"runId,omitempty"`
	Status state.RunStatus `json:"status,omitempty"`
	Commit string          `json:"commit,omitempty"`
	Base   string          `json:"base,omitempty"`
	// Change names the change, if the run had one with a name.
	Change string `json:"change,omitempty"`
	// MovedTo is the head, if it moved during the run.
	MovedTo string `json:"movedTo,omitempty"`
	// NoReviewer is set if the built-in checks stood in for a reviewer that nobody configured.
	NoReviewer bool `json:"noReviewer,omitempty"`
	// Reviewers lists the answers' reviewers that stood in for another, or that had to do without something.
	Reviewers []Reviewer `json:"reviewers,omitempty"`
	// Prefix is the reviewed folder within its repository, or empty at the top.
	Prefix         string        `json:"prefix,omitempty"`
	Provider       string        `json:"provider,omitempty"`
	Model          string        `json:"model,omitempty"`
	ProviderReason string        `json:"providerReason,omitempty"`
	Verdict        state.Verdict `json:"verdict,omitempty"`
	// FailOn is the least severity that fails the verdict. Empty means high.
	FailOn state.Severity `json:"failOn,omitempty"`
	// Summary is the reviewer's two sentences on what the change does. It may be empty.
	Summary string `json:"summary,omitempty"`
	// Reasons say why the verdict is what it is.
	Reasons  []string          `json:"reasons,omitempty"`
	Errors   []string          `json:"errors,omitempty"`
	Coverage *state.Coverage   `json:"coverage,omitempty"`
	Usage    *state.Usage      `json:"usage,omitempty"`
	Features []FeatureCoverage `json:"features,omitempty"`
	// Dropped counts the findings that reviewers reported and the run did not keep.
	Dropped int    `json:"dropped,omitempty"`
	Items   []Item `json:"items"`
}

// Reviewer is who gave some of the answers that a verdict rests on.
type Reviewer struct {
	// Name is PROVIDER:MODEL, or the provider alone.
	Name string `json:"name"`
	// Fallback is set if it stood in for the configured reviewer.
	Fallback bool `json:"fallback,omitempty"`
	// Without lists what it would not take: tools, the schema or an effort.
	Without []string `json:"without,omitempty"`
	// Hurried is set if the budget let it look up less than it may.
	Hurried bool `json:"hurried,omitempty"`
	// Paths are the files that it read.
	Paths []string `json:"paths,omitempty"`
}

// FeatureCoverage is the size of one feature in scope, and whether a reviewer read all of it.
type FeatureCoverage struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	Files    int    `json:"files"`
	Lines    int    `json:"lines"`
	Reviewed bool   `json:"reviewed"`
}

// Format is a way to write a report.
type Format string

// The formats.
const (
	Markdown Format = "markdown"
	JSON     Format = "json"
	SARIF    Format = "sarif"
	HTML     Format = "html"
	// CodeQuality is the format of GitLab's merge request widget.
	CodeQuality Format = "codequality"
)

// Values lists every format.
func (Format) Values() []Format { return []Format{Markdown, JSON, SARIF, HTML, CodeQuality} }

// Render writes r in the given format.
func Render(w io.Writer, format Format, r *Report) error {
	switch format {
	case Markdown:
		return writeMarkdown(w, r)
	case JSON:
		return WriteDocument(w, NewDocument(r))
	case SARIF:
		return writeSARIF(w, r)
	case HTML:
		return writeHTML(w, r)
	case CodeQuality:
		return writeCodeQuality(w, r)
	default:
		return fmt.Errorf("unknown report format %q: use one of %v", format, format.Values())
	}
}

// Listed returns the findings that a reader is shown, worst first: the unresolved
// ones of a run, or all of a report that is not a run's. The caller must not change them.
func (r *Report) Listed() []Item {
	return r.sorted(r.lists)
}

// Blocks reports whether the finding is one of those that fail the verdict.
func (r *Report) Blocks(item Item) bool {
	return r.Verdict == state.VerdictFail && item.Active() && item.Finding.Severity.Rank() <= cmp.Or(r.FailOn, state.SeverityHigh).Rank()
}

func (r *Report) lists(item Item) bool {
	return r.RunID == "" || item.Finding.Status.Unresolved()
}

// sorted returns r.Items itself where it can, so the caller must not change the result.
func (r *Report) sorted(keep func(Item) bool) []Item {
	if sort.IsSorted(worstFirst(r.Items)) && !slices.ContainsFunc(r.Items, func(item Item) bool { return !keep(item) }) {
		return r.Items
	}
	var items []Item
	for _, item := range r.Items {
		if keep(item) {
			items = append(items, item)
		}
	}
	Sort(items)
	return items
}

func (r *Report) program() string { return cmp.Or(r.Program, "clawrun") }

func writeString(w io.Writer, s string) error {
	if _, err := io.WriteString(w, s); err != nil {
		return fmt.Errorf("write report: %w", err)
	}
	return nil
}

// IsNotable reports whether the reviewer stood in or had to do without something.
func (r Reviewer) IsNotable() bool { return r.Fallback || r.Hurried || len(r.Without) > 0 }

// AddReviewer adds a reviewer to a [Report]'s list, if it is notable.
func AddReviewer(all []Reviewer, next Reviewer) []Reviewer {
	if !next.IsNotable() {
		return all
	}
	for i, known := range all {
		if known.Name == next.Name && known.Hurried == next.Hurried && slices.Equal(known.Without, next.Without) {
			all[i].Paths = slices.Compact(slices.Sorted(slices.Values(slices.Concat(known.Paths, next.Paths))))
			return all
		}
	}
	return append(all, next)
}
