package report

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	// sarifTool is the same under both of the binary's names, since alerts are tracked by tool.
	sarifTool = "clawrun"
	// fingerprintKey names the fingerprint and its version.
	fingerprintKey = "clawrunFinding/v1"
	// githubFingerprintKey is the only fingerprint that GitHub reads.
	githubFingerprintKey = "primaryLocationLineHash"
	// GitHub refuses a file with more results, or more locations in one.
	maxSARIFResults   = 25_000
	maxSARIFLocations = 1000
	// unknownWidth stands for the width of a line that the report does not hold. GitHub requires an end column.
	unknownWidth = 1000
)

func writeSARIF(w io.Writer, r *Report) error {
	run := sarifRun{Results: []sarifResult{}, ColumnKind: "utf16CodeUnits"}
	run.Tool.Driver = sarifDriver{Name: sarifTool, Version: r.Version, Rules: []sarifRule{}}
	items := r.sorted(func(item Item) bool { return item.Finding.Status != state.FindingFixed })
	for _, item := range items[:min(len(items), maxSARIFResults)] {
		run.Results = append(run.Results, resultOf(r, item, ruleIndex(&run.Tool.Driver, item.Finding)))
	}
	if cut := len(items) - len(run.Results); r.RunID != "" || cut > 0 {
		run.Invocations = []sarifInvocation{invocationOf(r, cut)}
	}
	if r.RunID != "" {
		run.Properties = &sarifRunProperties{Run: r.RunID, Verdict: r.Verdict, Commit: r.Commit}
	}
	return writeJSON(w, sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}, "  ")
}

// ruleID has the severity in it because GitHub takes a security alert's severity from its rule.
func ruleID(f state.Finding) string { return string(f.Category) + "/" + string(f.Severity) }

// ruleIndex returns the position of the finding's rule, which it adds if need be.
func ruleIndex(driver *sarifDriver, f state.Finding) int {
	id := ruleID(f)
	if index := slices.IndexFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == id }); index >= 0 {
		return index
	}
	rule := sarifRule{
		ID:               id,
		ShortDescription: sarifText{fmt.Sprintf("%s finding (%s)", capitalize(string(f.Category)), f.Severity)},
		FullDescription:  sarifText{fmt.Sprintf("A reviewer reported a %s problem of %s severity.", f.Category, f.Severity)},
		Help:             sarifText{"`clawrun show --finding ID` explains a finding, and `clawrun triage` dismisses it."},
	}
	rule.DefaultConfiguration.Level, rule.Properties.Tags = sarifLevel(f.Severity), []string{string(f.Category)}
	if f.Category == state.CategorySecurity {
		rule.Properties.SecuritySeverity = securityScore(f.Severity)
	}
	driver.Rules = append(driver.Rules, rule)
	return len(driver.Rules) - 1
}

func sarifLevel(severity state.Severity) string {
	switch severity {
	case state.SeverityCritical, state.SeverityHigh:
		return "error"
	case state.SeverityMedium:
		return "warning"
	default:
		return "note"
	}
}

// securityScore lies inside the CVSS band that GitHub shows under the severity's name.
func securityScore(severity state.Severity) string {
	switch severity {
	case state.SeverityCritical:
		return "9.5"
	case state.SeverityHigh:
		return "8.0"
	case state.SeverityMedium:
		return "5.5"
	default:
		return "2.0"
	}
}

func resultOf(r *Report, item Item, rule int) sarifResult {
	f := item.Finding
	result := sarifResult{
		RuleID: ruleID(f), RuleIndex: rule, Kind: "fail", Level: sarifLevel(f.Severity), Message: sarifMessage(resultText(item)),
		// GitHub refuses the whole file for one result with no location.
		Locations: []sarifLocation{locationOf(r.Prefix, item.place(), item.Excerpt)},
		// A finding keeps its id when its code moves and when a reviewer words it anew.
		PartialFingerprints: map[string]string{fingerprintKey: f.ID, githubFingerprintKey: text.DigestOf(f.ID)[:16] + ":1"},
		Properties: sarifResultProperties{
			FindingID: f.ID, FeatureID: f.FeatureID, Severity: f.Severity, Confidence: f.Confidence, Status: f.Status,
		},
	}
	for i := 1; i < min(len(f.Evidence), maxSARIFLocations); i++ {
		related := locationOf(r.Prefix, f.Evidence[i], nil)
		related.ID = i
		result.RelatedLocations = append(result.RelatedLocations, related)
	}
	if reason := suppressionReason(item); reason != "" {
		result.Suppressions = []sarifSuppression{{Kind: "external", Status: "accepted", Justification: text.Printable(reason)}}
	}
	for _, mark := range item.marks() {
		result.Properties.Tags = append(result.Properties.Tags, mark.Label)
	}
	return result
}

func resultText(item Item) string {
	parts := []string{text.OneLine(item.Finding.Title), item.Finding.Reasoning}
	if advice := item.Finding.Recommendation; advice != "" {
		parts = append(parts, "Recommendation: "+advice)
	}
	for _, mark := range item.marks() {
		parts = append(parts, capitalize(mark.Label)+": "+mark.Text)
	}
	return strings.Join(parts, "\n\n")
}

// sarifMessage escapes brackets, which make a link even in a plain message (SARIF 3.11.6).
// Braces stay single: they are placeholders only in a message that has arguments.
func sarifMessage(s string) sarifText {
	s = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(strings.TrimSpace(text.Printable(s)))
	return sarifText{cmp.Or(s, "No description.")}
}

func suppressionReason(item Item) string {
	switch f := item.Finding; {
	case !f.Status.Unresolved():
		return string(f.Status) + ": " + cmp.Or(item.Finding.Note(), "no note was given")
	case item.Refuted():
		return "refuted: " + f.Verification.Reason
	default:
		return ""
	}
}

// locationOf covers whole lines. excerpt, if there is one, gives the width of the last.
func locationOf(prefix string, e state.Evidence, excerpt *Excerpt) sarifLocation {
	first, last := lineRange(e)
	width := unknownWidth
	if excerpt != nil && last >= excerpt.Start && last-excerpt.Start < len(excerpt.Lines) {
		width = len(utf16.Encode([]rune(excerpt.Lines[last-excerpt.Start])))
	}
	var place sarifLocation
	place.PhysicalLocation.ArtifactLocation.URI = (&url.URL{Path: path.Join(".", prefix, e.Path)}).String()
	place.PhysicalLocation.Region = sarifRegion{StartLine: first, StartColumn: 1, EndLine: last, EndColumn: width + 1}
	return place
}

// invocationOf keeps an unfinished run from reading as a clean one. cut counts the results that were left out.
func invocationOf(r *Report, cut int) sarifInvocation {
	invocation := sarifInvocation{ExecutionSuccessful: !r.Unfinished()}
	notify := func(level, message string) {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{Level: level, Message: sarifMessage(message)})
	}
	for _, group := range r.Gaps() {
		notify("warning", "Not reviewed: "+group.names(maxNamesPerReason, text.OneLine)+parenthesis(group.Reason))
	}
	for _, group := range r.skipped() {
		notify("note", "Left out by rule: "+group.names(maxNamesPerReason, text.OneLine)+parenthesis(group.Reason))
	}
	for _, group := range r.drops() {
		notify("warning", "Not kept: "+group.names(maxNamesPerReason, text.OneLine)+parenthesis(group.Reason))
	}
	for _, message := range r.Errors {
		notify("error", message)
	}
	if cut > 0 {
		notify("warning", fmt.Sprintf("The %d least severe findings are left out, since a file holds at most %d.", cut, maxSARIFResults))
	}
	return invocation
}
