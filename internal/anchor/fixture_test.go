package anchor_test

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// tree maps paths to content.
type tree map[string]string

func (t tree) Paths() []string { return slices.Sorted(maps.Keys(t)) }

func (t tree) Has(path string) bool {
	_, ok := t[path]
	return ok
}

func (t tree) Read(path string) ([]byte, error) {
	if !t.Has(path) {
		return nil, fs.ErrNotExist
	}
	return []byte(t[path]), nil
}

func (t tree) Digest(path string) (string, error) {
	content, err := t.Read(path)
	return text.Digest(content), err
}

// cart has its bug on line 6.
const cart = `package cart

// Total adds the prices.
func Total(prices []int) int {
	sum := 0
	for i := 1; i < len(prices); i++ {
		sum += prices[i]
	}
	return sum
}
`

const loop = "\tfor i := 1; i < len(prices); i++ {\n"

func edit(content, old, replacement string) string {
	if !strings.Contains(content, old) {
		panic("the fixture has no " + old)
	}
	return strings.Replace(content, old, replacement, 1)
}

// twin is cart's function under another name.
func twin(name string) string {
	return strings.ReplaceAll(edit(cart, "package cart\n", ""), "Total", name)
}

func bug(title, path string, start, end int) answer.Finding {
	return answer.Finding{
		Title: title, Category: state.CategoryBug, Severity: state.SeverityHigh, Confidence: state.ConfidenceHigh,
		Evidence: []state.Evidence{{Path: path, StartLine: state.Line(start), EndLine: state.Line(end)}},
	}
}

func skips(path string, line int) answer.Finding {
	return bug("Total skips the first price", path, line, line)
}

func identify(files tree, known []state.Finding, findings ...answer.Finding) []anchor.Match {
	return anchor.NewIndex(files, known).Identify([][]answer.Finding{findings})
}

// triaged returns the records of a first review, all marked as false positives.
func triaged(files tree, findings ...answer.Finding) []state.Finding {
	return records(identify(files, nil, findings...))
}

func records(matches []anchor.Match) []state.Finding {
	var stored []state.Finding
	for _, match := range matches {
		record := state.Finding{
			ID: match.ID, Signature: match.Signature, Anchor: match.Anchor, Status: state.FindingFalsePositive,
			Title: match.Finding.Title, Category: match.Finding.Category, Severity: match.Finding.Severity,
			Reasoning: match.Finding.Reasoning, Evidence: match.Finding.Evidence,
		}
		if match.Anchor != nil {
			record.SeenIn = []string{match.Anchor.File}
		}
		stored = append(stored, record)
	}
	return stored
}
