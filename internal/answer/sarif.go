package answer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// ParseSARIF reads a linter's SARIF 2.1.0 logs, and makes their paths relative to root.
// A log that has no results, or says that the tool failed, is an error and never "no findings".
func ParseSARIF(data []byte, root string) (Review, error) {
	runs, err := sarifRuns(data)
	if err != nil {
		return Review{}, err
	}
	var review Review
	for _, run := range runs {
		failed := slices.ContainsFunc(run.Invocations, func(i sarifInvocation) bool { return i.Successful != nil && !*i.Successful })
		if failed || run.Results == nil {
			return Review{}, fmt.Errorf("the SARIF log says that %s did not finish", cmp.Or(run.Tool.Driver.Name, "the tool"))
		}
		for _, result := range run.Results {
			if result.isProblem() {
				review.Findings = append(review.Findings, run.finding(result, root))
			}
		}
	}
	if path, outside := allOutside(review.Findings); outside {
		return Review{}, fmt.Errorf("every result is outside the checkout, such as %.100q; have the linter print paths relative to it", path)
	}
	return review, nil
}

// allOutside spots a linter that sees the checkout under another path, as in a container.
// Each of its results would be dropped.
func allOutside(findings []Finding) (example string, outside bool) {
	for _, finding := range findings {
		for _, evidence := range finding.Evidence {
			if filepath.IsLocal(evidence.Path) {
				return "", false
			}
			example = evidence.Path
		}
	}
	return example, example != ""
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
		Driver struct {
			Name  string      `json:"name"`
			Rules []sarifRule `json:"rules"`
		} `json:"driver"`
		Extensions []struct {
			Rules []sarifRule `json:"rules"`
		} `json:"extensions"`
	} `json:"tool"`
	Invocations []sarifInvocation        `json:"invocations"`
	Bases       map[string]sarifArtifact `json:"originalUriBaseIds"`
	Artifacts   []struct {
		Location sarifArtifact `json:"location"`
	} `json:"artifacts"`
	Results []sarifResult `json:"results"`
}

type sarifInvocation struct {
	Successful *bool `json:"executionSuccessful"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID          string    `json:"id"`
	Description sarifText `json:"shortDescription"`
	Help        sarifText `json:"help"`
	Defaults    struct {
		Level string `json:"level"`
	} `json:"defaultConfiguration"`
	Properties struct {
		Tags []string `json:"tags"`
	} `json:"properties"`
}

type sarifArtifact struct {
	URI   string `json:"uri"`
	Base  string `json:"uriBaseId"`
	Index *int   `json:"index"`
}

type sarifSuppression struct {
	Status string `json:"status"`
}

type sarifResult struct {
	RuleID       string             `json:"ruleId"`
	RuleIndex    *int               `json:"ruleIndex"`
	Kind         string             `json:"kind"`
	Level        string             `json:"level"`
	Message      sarifText          `json:"message"`
	Suppressions []sarifSuppression `json:"suppressions"`
	Locations    []struct {
		Physical struct {
			Artifact sarifArtifact `json:"artifactLocation"`
			Region   struct {
				Start state.Line `json:"startLine"`
				End   state.Line `json:"endLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	} `json:"locations"`
}

func (r sarifResult) isProblem() bool {
	suppressed := slices.ContainsFunc(r.Suppressions, func(s sarifSuppression) bool { return cmp.Or(s.Status, "accepted") == "accepted" })
	return !suppressed && !slices.Contains([]string{"pass", "notApplicable", "informational"}, r.Kind)
}

// rule finds a result's rule, which holds its level if the result gives none.
func (r sarifRun) rule(result sarifResult) sarifRule {
	rules := r.Tool.Driver.Rules
	if i := result.RuleIndex; result.RuleID == "" && i != nil && *i >= 0 && *i < len(rules) {
		return rules[*i]
	}
	named := func(rule sarifRule) bool { return rule.ID == result.RuleID }
	if i := slices.IndexFunc(rules, named); i >= 0 {
		return rules[i]
	}
	for _, extension := range r.Tool.Extensions {
		if i := slices.IndexFunc(extension.Rules, named); i >= 0 {
			return extension.Rules[i]
		}
	}
	return sarifRule{ID: result.RuleID}
}

func (r sarifRun) finding(result sarifResult, root string) Finding {
	rule := r.rule(result)
	source := strings.TrimSpace(r.Tool.Driver.Name + " " + rule.ID)
	message := cmp.Or(result.Message.Text, rule.Description.Text, source)
	finding := Finding{
		Title: text.Clip(text.OneLine(message), 200), Category: state.CategoryBug, Confidence: state.ConfidenceHigh,
		Reasoning:      text.Clip(fmt.Sprintf("%s reports: %s", source, message), 4000),
		Recommendation: text.Clip(cmp.Or(rule.Help.Text, rule.Description.Text, "See the linter's manual for this rule."), 4000),
	}
	switch cmp.Or(result.Level, rule.Defaults.Level, "warning") {
	case "error":
		finding.Severity = state.SeverityHigh
	case "warning":
		finding.Severity = state.SeverityMedium
	default:
		finding.Severity, finding.Category = state.SeverityLow, state.CategoryMaintainability
	}
	if slices.Contains(rule.Properties.Tags, "security") {
		finding.Category = state.CategorySecurity
	}
	for _, location := range result.Locations {
		region := location.Physical.Region
		finding.Evidence = append(finding.Evidence, state.Evidence{
			Path: r.path(location.Physical.Artifact, root), StartLine: region.Start, EndLine: max(region.Start, region.End),
		})
	}
	return finding
}

// path resolves an artifact's URI. Linters differ on whether they escape it.
func (r sarifRun) path(artifact sarifArtifact, root string) string {
	if i := artifact.Index; artifact.URI == "" && i != nil && *i >= 0 && *i < len(r.Artifacts) {
		artifact = r.Artifacts[*i].Location
	}
	path := artifact.URI
	if !strings.HasPrefix(path, "file:") && !filepath.IsAbs(path) {
		path = r.Bases[artifact.Base].URI + path
	}
	path = strings.TrimPrefix(strings.TrimPrefix(path, "file:"), "//localhost")
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	if relative, err := filepath.Rel(root, filepath.Clean(path)); err == nil {
		path = relative
	}
	return filepath.ToSlash(filepath.Clean(path))
}
