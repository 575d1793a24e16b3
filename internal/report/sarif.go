package report

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	// sarifTool is the same under both of the binary's names, since alerts are tracked by tool.
	sarifTool = "clawrun"
	// fingerprintKey names the fingerprint and its version.
	fingerprintKey = "clawrunFinding/v1"
)

func writeSARIF(w io.Writer, r *Report) error {
	driver := sarif.NewToolComponent().WithName(sarifTool)
	if r.Version != "" {
		driver.WithVersion(r.Version)
	}
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(driver))
	for _, item := range r.sorted(func(item Item) bool { return item.Finding.Status != state.FindingFixed }) {
		run.Results = append(run.Results, sarifResult(r, item, ruleIndex(driver, item.Finding)))
	}
	if r.RunID != "" {
		run.Invocations = append(run.Invocations, sarifInvocation(r))
		run.Properties = sarif.NewPropertyBag().Add("run", r.RunID).Add("verdict", r.Verdict).Add("commit", r.Commit)
	}
	return writeJSON(w, sarif.NewReport().AddRun(run), "  ")
}

// ruleID has the severity in it because GitHub takes a security alert's severity from its rule.
func ruleID(f state.Finding) string { return string(f.Category) + "/" + string(f.Severity) }

// ruleIndex returns the position of the finding's rule, which it adds if need be.
func ruleIndex(driver *sarif.ToolComponent, f state.Finding) int {
	id := ruleID(f)
	if index := slices.IndexFunc(driver.Rules, func(rule *sarif.ReportingDescriptor) bool { return *rule.ID == id }); index >= 0 {
		return index
	}
	plain := func(s string) *sarif.MultiformatMessageString { return sarif.NewMultiformatMessageString().WithText(s) }
	properties := sarif.NewPropertyBag().AddTag(string(f.Category))
	if f.Category == state.CategorySecurity {
		properties.Add("security-severity", securityScore(f.Severity))
	}
	driver.Rules = append(driver.Rules, sarif.NewReportingDescriptor().WithID(id).
		WithShortDescription(plain(fmt.Sprintf("%s finding (%s)", capitalize(string(f.Category)), f.Severity))).
		WithFullDescription(plain(fmt.Sprintf("A reviewer reported a %s problem of %s severity.", f.Category, f.Severity))).
		WithHelp(plain("`clawrun show --finding ID` explains a finding, and `clawrun triage` dismisses it.")).
		WithDefaultConfiguration(sarif.NewReportingConfiguration().WithLevel(sarifLevel(f.Severity))).
		WithProperties(properties))
	return len(driver.Rules) - 1
}

func sarifLevel(severity state.Severity) string {
	switch severity {
	case state.SeverityCritical, state.SeverityHigh:
		return sarif.LevelError
	case state.SeverityMedium:
		return sarif.LevelWarning
	default:
		return sarif.LevelNote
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

func sarifResult(r *Report, item Item, rule int) *sarif.Result {
	f := item.Finding
	result := sarif.NewResult().WithRuleID(ruleID(f)).WithRuleIndex(rule).WithLevel(sarifLevel(f.Severity)).
		WithMessage(sarifMessage(resultText(item)))
	// A finding keeps its id when its code moves and when a reviewer words it anew.
	result.PartialFingerprints = map[string]string{fingerprintKey: f.ID}
	for i, evidence := range f.Evidence {
		if place := sarifLocation(r.Prefix, evidence); i == 0 {
			result.Locations = append(result.Locations, place)
		} else {
			result.RelatedLocations = append(result.RelatedLocations, place.WithID(i))
		}
	}
	if reason := suppressionReason(item); reason != "" {
		result.Suppressions = append(result.Suppressions,
			sarif.NewSuppression().WithKind("external").WithStatus("accepted").WithJustification(text.Printable(reason)))
	}
	result.Properties = sarif.NewPropertyBag().Add("findingId", f.ID).Add("featureId", f.FeatureID).
		Add("severity", f.Severity).Add("confidence", f.Confidence).Add("status", f.Status)
	for _, mark := range item.marks() {
		result.Properties.AddTag(mark.Label)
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
func sarifMessage(s string) *sarif.Message {
	s = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(strings.TrimSpace(text.Printable(s)))
	return sarif.NewMessage().WithText(cmp.Or(s, "No description."))
}

func suppressionReason(item Item) string {
	switch f := item.Finding; {
	case !f.Status.Unresolved():
		return string(f.Status) + ": " + cmp.Or(item.decisionNote(), "no note was given")
	case item.Refuted():
		return "refuted: " + f.Verification.Reason
	default:
		return ""
	}
}

func sarifLocation(prefix string, e state.Evidence) *sarif.Location {
	uri := url.URL{Path: path.Join(prefix, e.Path)}
	// GitHub wants a line, so a finding on a whole file points at the first.
	start := max(1, int(e.StartLine))
	return sarif.NewLocation().WithPhysicalLocation(sarif.NewPhysicalLocation().
		WithArtifactLocation(sarif.NewArtifactLocation().WithURI(uri.String())).
		WithRegion(sarif.NewRegion().WithStartLine(start).WithEndLine(max(start, int(e.EndLine)))))
}

// sarifInvocation keeps an unfinished run from reading as a clean one.
func sarifInvocation(r *Report) *sarif.Invocation {
	invocation := sarif.NewInvocation().WithExecutionSuccessful(!r.Unfinished())
	notify := func(level, message string) {
		invocation.ToolExecutionNotifications = append(invocation.ToolExecutionNotifications,
			sarif.NewNotification().WithLevel(level).WithMessage(sarifMessage(message)))
	}
	for _, group := range r.gaps() {
		notify(sarif.LevelWarning, "Not reviewed: "+group.names(maxNamesPerReason, text.OneLine)+parenthesis(group.Reason))
	}
	for _, message := range r.Errors {
		notify(sarif.LevelError, message)
	}
	return invocation
}
