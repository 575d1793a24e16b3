package report_test

import (
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

func newItem(id string, severity state.Severity, title, path string, start, end state.Line) report.Item {
	return report.Item{FeatureTitle: "Go package cart", Finding: state.Finding{
		ID: id, FeatureID: "feat_cart", Title: title, Severity: severity, Category: state.CategoryBug,
		Confidence: state.ConfidenceHigh, Triage: state.TriageConfirmedBug, Status: state.FindingOpen, Signature: "sig_" + id,
		Evidence:  []state.Evidence{{Path: path, StartLine: start, EndLine: end}},
		Reasoning: "The last item is never counted.", Recommendation: "Range over the slice.",
	}}
}

// runReport is an unfinished run with one finding of every standing.
func runReport() *report.Report {
	injection := newItem("fnd_injection", state.SeverityCritical, "Search text reaches SQL unquoted", "search/query.go", 41, 42)
	injection.FeatureTitle, injection.Finding.FeatureID, injection.Finding.Category = "Go package search", "feat_search", state.CategorySecurity
	injection.Finding.Reasoning = "`Find` joins the request's `q` parameter into the statement, so a quote in it changes the query."
	injection.Finding.Recommendation = "Bind the value:\n```go\ndb.Query(\"SELECT id FROM items WHERE name = $1\", q)\n```"
	injection.Finding.TestAnalysis = "The tests search only for plain words."
	injection.Finding.Evidence = append(injection.Finding.Evidence, state.Evidence{Path: "web/handler.go", StartLine: 17})
	injection.Finding.Verification = &state.Verification{Outcome: state.Confirmed, Reason: "No caller cleans `q`."}
	injection.Excerpt = &report.Excerpt{Start: 40, Lines: []string{
		"func Find(db *sql.DB, q string) ([]Item, error) {",
		"\tstatement := \"SELECT id FROM items WHERE name = '\" + q + \"'\"",
		"\trows, err := db.Query(statement)", "\tif err != nil {", "\t\treturn nil, err",
	}}
	moved := newItem("fnd_moved", state.SeverityHigh, "Total drops the last item", "cart/cart.go", 6, 8)
	moved.PossiblyAddressed, moved.Finding.Verification = true, &state.Verification{Outcome: state.Unverified}
	existing := newItem("fnd_existing", state.SeverityMedium, "Count can go below zero", "cart/count.go", 12, 12)
	existing.Existing = true
	refuted := newItem("fnd_refuted", state.SeverityHigh, "Map is written without a lock", "cart/cache.go", 30, 0)
	refuted.Finding.Verification = &state.Verification{Outcome: state.Refuted, Reason: "The caller holds the lock."}
	triaged := newItem("fnd_triaged", state.SeverityLow, "Price is a float", "cart/price.go", 0, 0)
	triaged.Finding.Status = state.FindingWontFix
	triaged.Finding.History = []state.Decision{{Kind: state.DecisionTriage, Status: state.FindingWontFix, Note: "Display only."}}
	return &report.Report{
		Program: "clawrun", Version: "1.2.3", RunID: "20260102T030405-abcdef", Status: state.RunCancelled,
		Commit: strings.Repeat("c0ffee12", 5), Base: strings.Repeat("ba5e0034", 5),
		Provider: "gateway", Model: "small", ProviderReason: "OPENAI_BASE_URL is set",
		Verdict: state.VerdictFail, Reasons: []string{"2 findings are high or worse"}, Errors: []string{"the deadline passed"},
		Usage: &state.Usage{Calls: 4, Reused: 1, InputTokens: 9100, OutputTokens: 820},
		Coverage: &state.Coverage{
			Features: state.Tally{Reviewed: 3, Total: 4}, Files: state.Tally{Reviewed: 12, Total: 16}, Lines: state.Tally{Reviewed: 2100, Total: 2700},
			Gaps:    []state.Gap{{Feature: "feat_billing", Reason: "out of time"}, {Path: "data/big.sql", Reason: "too large"}},
			Skipped: []state.Gap{{Path: "go.sum", Reason: "lockfile"}},
		},
		Features: []report.FeatureCoverage{
			{ID: "feat_cart", Title: "Go package cart", Files: 5, Lines: 800, Reviewed: true},
			{ID: "feat_search", Title: "Go package search", Files: 2, Lines: 300, Reviewed: true},
			{ID: "feat_web", Title: "Go package web", Files: 5, Lines: 1000, Reviewed: true},
			{ID: "feat_billing", Title: "Go package billing", Files: 3, Lines: 600},
		},
		Items: []report.Item{triaged, existing, refuted, moved, injection},
	}
}

// taintedReport has one finding, and takes every text that is not ours from next.
func taintedReport(next func() string) *report.Report {
	r := runReport()
	item := newItem("fnd_only", state.SeverityLow, next(), "x"+next(), 3, 4)
	f := &item.Finding
	f.Evidence = append(f.Evidence, state.Evidence{Path: next(), StartLine: 1, Symbol: state.OptionalString(next())})
	f.Reasoning, f.Recommendation, f.TestAnalysis, f.MinimumFixScope = next(), next(), next(), next()
	f.Reproduction, f.SuggestedTest = state.OptionalString(next()), state.OptionalString(next())
	f.Verification = &state.Verification{Outcome: state.Confirmed, Reason: next()}
	item.FeatureTitle, item.Excerpt = next(), &report.Excerpt{Start: 3, Lines: []string{next()}}
	r.Items, r.Reasons, r.Errors = []report.Item{item}, []string{next()}, []string{next()}
	r.Model, r.ProviderReason, r.Features[0].Title = next(), next(), next()
	r.Coverage.Gaps = []state.Gap{{Path: next(), Reason: next()}}
	return r
}

func render(t *testing.T, format report.Format, r *report.Report) string {
	t.Helper()
	var out strings.Builder
	if err := report.Render(&out, format, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantAll(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%.4000s", want, got)
		}
	}
}
