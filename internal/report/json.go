package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/state"
)

// Document is the JSON report. Its first five keys are clawpatch's.
type Document struct {
	Findings int `json:"findings"`
	Total    int `json:"total"`
	// Output is the file that the report was written to, if any.
	Output state.OptionalString `json:"output"`
	Items  []Summary            `json:"items"`
	// Results repeats Items, since callers read either.
	Results []Summary `json:"results"`

	Run            string          `json:"run,omitempty"`
	Status         state.RunStatus `json:"status,omitempty"`
	Verdict        state.Verdict   `json:"verdict,omitempty"`
	Reasons        []string        `json:"reasons,omitempty"`
	Errors         []string        `json:"errors,omitempty"`
	Commit         string          `json:"commit,omitempty"`
	Base           string          `json:"base,omitempty"`
	Provider       string          `json:"provider,omitempty"`
	Model          string          `json:"model,omitempty"`
	ProviderReason string          `json:"providerReason,omitempty"`
	Coverage       *state.Coverage `json:"coverage,omitempty"`
	Usage          *state.Usage    `json:"usage,omitempty"`
	Dropped        int             `json:"dropped,omitempty"`
	// Resolved holds a run's findings that are triaged or fixed, and so not among Items.
	Resolved []Summary `json:"resolved,omitempty"`
}

// NewDocument returns the JSON report of r.
func NewDocument(r *Report) Document {
	items := r.summaries(r.Listed())
	return Document{
		Findings: len(items), Total: len(items), Items: items, Results: items,
		Run: r.RunID, Status: r.Status, Verdict: r.Verdict, Reasons: r.Reasons, Errors: r.Errors,
		Commit: r.Commit, Base: r.Base, Provider: r.Provider, Model: r.Model, ProviderReason: r.ProviderReason,
		Coverage: r.Coverage, Usage: r.Usage, Dropped: r.Dropped,
		Resolved: r.summaries(r.sorted(func(item Item) bool { return !r.lists(item) })),
	}
}

// WriteDocument writes d as indented JSON, a finding at a time.
func WriteDocument(w io.Writer, d Document) error {
	items := d.Items
	d.Items, d.Results = []Summary{}, []Summary{}
	var frame, entry bytes.Buffer
	if err := writeJSON(&frame, d, "  "); err != nil {
		return err
	}
	encoder := json.NewEncoder(&entry)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("    ", "  ")
	out, rest := bufio.NewWriter(w), frame.String()
	// No JSON string holds a line break, so only the keys match.
	for _, opening := range []string{"\n  \"items\": [", "\n  \"results\": ["} {
		before, after, _ := strings.Cut(rest, opening)
		rest = after
		fmt.Fprint(out, before, opening)
		for i := range items {
			entry.Reset()
			if err := encoder.Encode(&items[i]); err != nil {
				return fmt.Errorf("write report: %w", err)
			}
			end := ","
			if i == len(items)-1 {
				end = "\n  "
			}
			fmt.Fprintf(out, "\n    %s%s", bytes.TrimSpace(entry.Bytes()), end)
		}
	}
	fmt.Fprint(out, rest)
	if err := out.Flush(); err != nil {
		return fmt.Errorf("write report: %w", err)
	}
	return nil
}

func (r *Report) summaries(items []Item) []Summary {
	return lists.Map(items, func(item Item) Summary { return Summarize(item, r.program()) })
}

// Summary is a finding as `show`, `next` and the JSON report give it.
type Summary struct {
	ID              string               `json:"id"`
	Title           string               `json:"title"`
	Severity        state.Severity       `json:"severity"`
	Category        state.Category       `json:"category"`
	Confidence      state.Confidence     `json:"confidence"`
	Triage          state.Triage         `json:"triage"`
	Status          state.FindingStatus  `json:"status"`
	Feature         FeatureName          `json:"feature"`
	Evidence        []Citation           `json:"evidence"`
	Recommendation  string               `json:"recommendation"`
	Reproduction    state.OptionalString `json:"reproduction"`
	TestAnalysis    string               `json:"whyTestsDoNotAlreadyCoverThis"`
	SuggestedTest   state.OptionalString `json:"suggestedRegressionTest"`
	MinimumFixScope string               `json:"minimumFixScope"`
	Next            string               `json:"next"`

	Reasoning         string              `json:"reasoning"`
	Lanes             []string            `json:"lanes,omitempty"`
	Existing          bool                `json:"existing,omitempty"`
	PossiblyAddressed bool                `json:"possiblyAddressed,omitempty"`
	Verification      *state.Verification `json:"verification,omitempty"`
}

// FeatureName names the feature that a finding belongs to.
type FeatureName struct {
	ID    string               `json:"id"`
	Title state.OptionalString `json:"title"`
}

// Citation is a piece of evidence without its quote.
type Citation struct {
	Path      string               `json:"path"`
	StartLine state.Line           `json:"startLine"`
	EndLine   state.Line           `json:"endLine"`
	Symbol    state.OptionalString `json:"symbol"`
}

// Summarize returns the JSON form of item. Its next command starts with program.
func Summarize(item Item, program string) Summary {
	f := item.Finding
	citations := make([]Citation, len(f.Evidence))
	for i, e := range f.Evidence {
		citations[i] = Citation{Path: e.Path, StartLine: e.StartLine, EndLine: e.EndLine, Symbol: e.Symbol}
	}
	return Summary{
		ID: f.ID, Title: f.Title, Severity: f.Severity, Category: f.Category, Confidence: f.Confidence,
		Triage: f.Triage, Status: f.Status, Evidence: citations,
		Feature:        FeatureName{ID: f.FeatureID, Title: state.OptionalString(item.FeatureTitle)},
		Recommendation: f.Recommendation, Reproduction: f.Reproduction, TestAnalysis: f.TestAnalysis,
		SuggestedTest: f.SuggestedTest, MinimumFixScope: f.MinimumFixScope,
		Next:      program + " show --finding " + f.ID,
		Reasoning: f.Reasoning, Lanes: f.Lanes, Verification: f.Verification,
		Existing: item.Existing, PossiblyAddressed: item.PossiblyAddressed,
	}
}

func writeJSON[T any](w io.Writer, value T, indent string) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("write report: %w", err)
	}
	return nil
}
