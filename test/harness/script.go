package harness

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	fileHeader   = regexp.MustCompile(`^=== file: (.+?) ===`)
	numberedLine = regexp.MustCompile(`^ *(\d+)(\+?)\| ?(.*)$`)
	bugMarker    = regexp.MustCompile(`BUG\((critical|high|medium|low)\): *(.*\S)`)
)

// Call is one question that reached the model.
type Call struct {
	// Number counts from 1 in order of arrival.
	Number int
	// Bytes is the size of an endpoint's whole request.
	Bytes int
	// Prompt is the text of all messages but look-ups and their results.
	Prompt            string
	Model, SchemaName string
	Schema            json.RawMessage
	Header            http.Header
	// Tools names the tools on offer, and MustAnswer says that their use is forbidden.
	Tools      []string
	MustAnswer bool
	// Results are the look-ups of the earlier turns, in order. See [LookUp].
	Results []ToolResult
}

// Line is a numbered line of a prompt.
type Line struct {
	Path    string
	Number  int
	Changed bool
	Text    string
}

// Lines returns the numbered lines of the prompt.
func (c Call) Lines() []Line {
	var lines []Line
	var path string
	for text := range strings.SplitSeq(c.Prompt, "\n") {
		if header := fileHeader.FindStringSubmatch(text); header != nil {
			path = header[1]
		} else if match := numberedLine.FindStringSubmatch(text); match != nil && path != "" {
			number, _ := strconv.Atoi(match[1]) // the pattern admits only digits
			lines = append(lines, Line{Path: path, Number: number, Changed: match[2] == "+", Text: match[3]})
		}
	}
	return lines
}

// Paths returns the files that have numbered lines in the prompt.
func (c Call) Paths() []string {
	paths := []string{}
	for _, line := range c.Lines() {
		paths = append(paths, line.Path)
	}
	return slices.Compact(paths)
}

// Reads reports whether the prompt has numbered lines of a file.
func (c Call) Reads(path string) bool { return slices.Contains(c.Paths(), path) }

// IsVerification reports whether the call asks to confirm or refute a finding.
func (c Call) IsVerification() bool {
	return strings.Contains(c.SchemaName, "verif") || strings.Contains(string(c.Schema), `"refuted"`)
}

// Findings returns one finding for each "BUG(severity): title" in the numbered lines
// of the prompt and of the look-ups' results. If the prompt asks, it calls those on unchanged lines preexisting.
func (c Call) Findings() []Finding {
	lines := c.Lines()
	for _, result := range c.Results {
		for _, line := range (Call{Prompt: result.Content}).Lines() {
			if !slices.ContainsFunc(lines, func(seen Line) bool { return seen.Path == line.Path && seen.Number == line.Number }) {
				lines = append(lines, line)
			}
		}
	}
	var findings []Finding
	for _, line := range lines {
		if marker := bugMarker.FindStringSubmatch(line.Text); marker != nil {
			finding := NewFinding(marker[1], marker[2], line.Path, line.Number)
			finding.Preexisting = !line.Changed && strings.Contains(c.Prompt, `"preexisting"`)
			findings = append(findings, finding)
		}
	}
	return findings
}

// Reply is the model's answer to a call.
type Reply struct {
	// Content is the assistant's message or, with a Status, the error message.
	Content string
	// Status is an HTTP error status, or zero. The command reviewer exits 1 on one.
	Status int
	// Header is added to the response, for instance Retry-After.
	Header http.Header
	// FinishReason is "stop" unless set.
	FinishReason string
	// ToolCalls makes the reply a turn of look-ups. See [ToolReply].
	ToolCalls []ToolCall
	// InputTokens is 100 unless set, and OutputTokens 10.
	InputTokens, OutputTokens int
}

// DefaultReply answers a review with [Call.Findings]. It confirms a finding that it is asked
// to verify, unless the finding's title holds REFUTE.
func DefaultReply(call Call) Reply {
	if !call.IsVerification() {
		return ReviewReply(call.Findings()...)
	}
	outcome := "confirmed"
	for text := range strings.SplitSeq(call.Prompt, "\n") {
		// The code that is shown may hold the markers of other findings.
		if strings.Contains(text, "REFUTE") && !numberedLine.MatchString(text) {
			outcome = "refuted"
		}
	}
	return JSONReply(map[string]string{"outcome": outcome, "reason": "The script says " + outcome + "."})
}

// ReviewReply answers a review with these findings.
func ReviewReply(findings ...Finding) Reply {
	return JSONReply(map[string]any{
		"findings":  append([]Finding{}, findings...),
		"inspected": map[string][]string{"files": {}, "symbols": {}, "notes": {}},
	})
}

// JSONReply answers with a value as JSON. It panics on a value that has no JSON form.
func JSONReply(value any) Reply {
	content, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return Reply{Content: string(content)}
}

// Finding is a finding in a reviewer's answer. It is declared apart from the product's type,
// so that a change to the format fails a test.
type Finding struct {
	Title           string     `json:"title"`
	Category        string     `json:"category"`
	Severity        string     `json:"severity"`
	Confidence      string     `json:"confidence"`
	Evidence        []Evidence `json:"evidence"`
	Reasoning       string     `json:"reasoning"`
	Reproduction    *string    `json:"reproduction"`
	Recommendation  string     `json:"recommendation"`
	TestAnalysis    string     `json:"whyTestsDoNotAlreadyCoverThis"`
	SuggestedTest   *string    `json:"suggestedRegressionTest"`
	MinimumFixScope string     `json:"minimumFixScope"`
	Preexisting     bool       `json:"preexisting,omitempty"`
	Replacement     *string    `json:"replacement,omitempty"`
	SameAs          string     `json:"sameAs,omitempty"`
}

// Evidence is a place that a [Finding] cites.
type Evidence struct {
	Path      string  `json:"path"`
	StartLine int     `json:"startLine"`
	EndLine   int     `json:"endLine"`
	Symbol    *string `json:"symbol"`
	Quote     *string `json:"quote"`
}

// NewFinding returns a high-confidence bug that cites one line.
func NewFinding(severity, title, path string, line int) Finding {
	return Finding{
		Title: title, Category: "bug", Severity: severity, Confidence: "high",
		Evidence:  []Evidence{{Path: path, StartLine: line, EndLine: line}},
		Reasoning: "The line is marked as a bug.", Recommendation: "Fix the line and remove the mark.",
		TestAnalysis: "No test runs this line.", MinimumFixScope: "One line.",
	}
}
