package answer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// ParseSARIF reads a linter's SARIF 2.1.0 logs, and returns a finding for each problem in them.
// Evidence has paths from the root, and a result that names no place in the tree has none.
// A log that lacks its results, or says that the tool failed, is an error and never "no findings".
func ParseSARIF(data []byte, tree LintedTree) (Review, error) {
	runs, err := sarifRuns([]byte(text.Decode(data)))
	if err != nil {
		return Review{}, err
	}
	var review Review
	for _, run := range runs {
		if err := run.checkFinished(); err != nil {
			return Review{}, err
		}
		run.Results = slices.DeleteFunc(run.Results, func(result sarifResult) bool { return !result.isProblem() })
		places, err := run.places(tree)
		if err != nil {
			return Review{}, err
		}
		for i, result := range run.Results {
			review.Findings = append(review.Findings, run.finding(result, places[i]))
		}
	}
	return review, nil
}

// sarifRuns reads every log in data: a command that runs two linters prints two. Some
// linters also print a line before the log or a summary after it.
func sarifRuns(data []byte) ([]sarifRun, error) {
	var runs []sarifRun
	for len(runs) == 0 || bytes.Contains(data, []byte(`"runs"`)) {
		var log struct {
			Runs []sarifRun `json:"runs"`
		}
		data = data[max(0, bytes.IndexByte(data, '{')):]
		decoder := json.NewDecoder(bytes.NewReader(data))
		if err := decoder.Decode(&log); err != nil {
			return nil, fmt.Errorf("the output is not SARIF: %w", err)
		}
		if len(log.Runs) == 0 {
			return nil, errors.New("the SARIF log has no run")
		}
		runs, data = append(runs, log.Runs...), data[decoder.InputOffset():]
	}
	return runs, nil
}

type sarifRun struct {
	Tool struct {
		Driver     sarifComponent   `json:"driver"`
		Extensions []sarifComponent `json:"extensions"`
	} `json:"tool"`
	Invocations []sarifInvocation        `json:"invocations"`
	Bases       map[string]sarifArtifact `json:"originalUriBaseIds"`
	Artifacts   []struct {
		Location sarifArtifact `json:"location"`
	} `json:"artifacts"`
	Results []sarifResult `json:"results"`
}

type sarifInvocation struct {
	Successful       *bool               `json:"executionSuccessful"`
	WorkingDirectory sarifArtifact       `json:"workingDirectory"`
	RunNotices       []sarifNotification `json:"toolExecutionNotifications"`
	ConfigNotices    []sarifNotification `json:"toolConfigurationNotifications"`
	Overrides        []struct {
		Rule          sarifRuleReference `json:"descriptor"`
		Configuration sarifConfiguration `json:"configuration"`
	} `json:"ruleConfigurationOverrides"`
}

type sarifNotification struct {
	Level   string       `json:"level"`
	Message sarifMessage `json:"message"`
}

type sarifSuppression struct {
	Status string `json:"status"`
}

type sarifResult struct {
	RuleID        string             `json:"ruleId"`
	RuleIndex     *int               `json:"ruleIndex"`
	Rule          sarifRuleReference `json:"rule"`
	Kind          string             `json:"kind"`
	Level         string             `json:"level"`
	BaselineState string             `json:"baselineState"`
	Message       sarifMessage       `json:"message"`
	Suppressions  []sarifSuppression `json:"suppressions"`
	Locations     []sarifLocation    `json:"locations"`
	Target        sarifArtifact      `json:"analysisTarget"`
	Provenance    struct {
		Invocation *int `json:"invocationIndex"`
	} `json:"provenance"`
}

// element returns what a SARIF index points at. An index may be absent, or -1 for unknown.
func element[T any](list []T, index *int) (item T, found bool) {
	if index == nil || *index < 0 || *index >= len(list) {
		return item, false
	}
	return list[*index], true
}

// checkFinished also takes a notification of level error for a failure (§3.20.21, §3.20.22).
func (r sarifRun) checkFinished() error {
	unfinished := fmt.Errorf("the SARIF log says that %s did not finish", cmp.Or(r.Tool.Driver.Name, "the tool"))
	for _, invocation := range r.Invocations {
		for _, notice := range slices.Concat(invocation.RunNotices, invocation.ConfigNotices) {
			if notice.Level == "error" {
				return fmt.Errorf("%w: %.200q", unfinished, notice.Message.format(r.Tool.Driver.Messages))
			}
		}
		if invocation.Successful != nil && !*invocation.Successful {
			return unfinished
		}
	}
	if r.Results == nil {
		return unfinished
	}
	return nil
}

func (r sarifResult) isProblem() bool {
	suppressed := slices.ContainsFunc(r.Suppressions, func(s sarifSuppression) bool { return cmp.Or(s.Status, "accepted") == "accepted" })
	return !suppressed && r.BaselineState != "absent" && !slices.Contains([]string{"pass", "notApplicable", "informational"}, r.Kind)
}

// invocation returns the one that found a result, or a zero value if that is unknown (§3.48.6).
func (r sarifRun) invocation(result sarifResult) sarifInvocation {
	if len(r.Invocations) == 1 {
		return r.Invocations[0]
	}
	invocation, _ := element(r.Invocations, result.Provenance.Invocation)
	return invocation
}

func (r sarifRun) finding(result sarifResult, places []sarifPlace) Finding {
	rule, component := r.rule(result.ruleReference())
	source := strings.TrimSpace(r.Tool.Driver.Name + " " + rule.ID)
	message := cmp.Or(result.Message.format(rule.Messages, component.Messages), rule.Description.Text, source, "A linter reports a problem")
	finding := Finding{
		Title: text.Clip(text.OneLine(message), 200), Category: state.CategoryBug, Confidence: state.ConfidenceHigh,
		Reasoning:      text.Clip(fmt.Sprintf("%s reports: %s", source, message), 4000),
		Recommendation: text.Clip(cmp.Or(rule.Help.Text, rule.Description.Text, "See the linter's manual for this rule."), 4000),
	}
	switch strings.ToLower(r.level(result, rule)) {
	case "note", "none", "info":
		finding.Severity, finding.Category = state.SeverityLow, state.CategoryMaintainability
	case "warning":
		finding.Severity = state.SeverityMedium
	default: // "error", or a word that SARIF does not have.
		finding.Severity = state.SeverityHigh
	}
	if slices.Contains(rule.Properties.Tags, "security") {
		finding.Category = state.CategorySecurity
	}
	for _, place := range places {
		if place.inTree {
			finding.Evidence = append(finding.Evidence, place.Evidence)
		}
	}
	if len(finding.Evidence) == 0 && len(places) > 0 {
		finding.Reasoning += fmt.Sprintf(" It names %.200q, which is not in the checkout.", places[0].Path)
	}
	return finding
}
