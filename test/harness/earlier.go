package harness

import (
	"regexp"
	"strconv"
	"strings"
)

var listedFinding = regexp.MustCompile(`^> (fnd_\S+) (\S+?)(?::(\d+))? \[(\w+)\] (.*?)(?: -- .*)?$`)

// Listed is a finding from before that a prompt lists.
type Listed struct {
	ID, Path, Severity, Title string
	Line                      int
	Dismissed                 bool
}

// Listed returns the open and the dismissed findings of the prompt.
func (c Call) Listed() (all []Listed) {
	section := ""
	for line := range strings.SplitSeq(c.Prompt, "\n") {
		if strings.HasPrefix(line, "=== ") {
			section = line
		}
		if match := listedFinding.FindStringSubmatch(line); match != nil && strings.HasSuffix(section, " findings ===") {
			number, _ := strconv.Atoi(match[3]) // A finding on a whole file has none.
			all = append(all, Listed{
				ID: match[1], Path: match[2], Line: number, Severity: match[4], Title: match[5], Dismissed: strings.Contains(section, "dismissed"),
			})
		}
	}
	return all
}

// ID returns the id of the listed finding with a title, or "".
func (c Call) ID(title string) string {
	for _, listed := range c.Listed() {
		if listed.Title == title {
			return listed.ID
		}
	}
	return ""
}

// Statement is what a reviewer says of a listed finding.
type Statement struct {
	ID          string     `json:"id"`
	Status      string     `json:"status"`
	Explanation string     `json:"explanation"`
	Evidence    []Evidence `json:"evidence"`
}

// Say returns a statement that cites one line. status is holds, fixed or reopened.
func Say(id, status, path string, line int) Statement {
	return Statement{ID: id, Status: status, Explanation: "The script says " + status + ".", Evidence: []Evidence{{Path: path, StartLine: line, EndLine: line}}}
}

// RoundReply answers a review with statements on listed findings, and with these findings.
func RoundReply(earlier []Statement, findings ...Finding) Reply {
	return JSONReply(map[string]any{"findings": append([]Finding{}, findings...), "earlier": append([]Statement{}, earlier...)})
}

// SayOfAll returns a reviewer that says the same of every listed finding, and reports nothing.
func SayOfAll(status, path string, line int) func(Call) Reply {
	return func(call Call) Reply {
		if call.IsVerification() {
			return DefaultReply(call)
		}
		var earlier []Statement
		for _, listed := range call.Listed() {
			earlier = append(earlier, Say(listed.ID, status, path, line))
		}
		return RoundReply(earlier)
	}
}
