package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/clawrun/clawrun/internal/text"
)

// Case is an entry in a list of past changes. Only Commit must be set.
type Case struct {
	// ID is a name to show. An entry with a Repo may be about another repository.
	ID, Repo string
	// The change is what Commit has and Base lacks. The default base is its first parent.
	Commit, Base string
	// Fix, Bug and Fault each say that the change has a bug: by its later fix, in words, and by a line of Commit.
	Fix, Bug string
	Fault    struct {
		Path string
		Line LineNumber
	}
}

// LineNumber is read from any spelling of a whole number, such as 7, 7.0 or "7".
type LineNumber int

// UnmarshalJSON takes an empty value as no line.
func (n *LineNumber) UnmarshalJSON(data []byte) error {
	given := cleanEntry(string(data))
	if given == "" || given == "null" {
		return nil
	}
	number, err := strconv.ParseFloat(given, 64)
	if *n = LineNumber(number); err != nil || float64(*n) != number {
		return fmt.Errorf("the line %s is no whole number", quote(given))
	}
	return nil
}

// CaseOf reads a revision, or BASE..COMMIT.
func CaseOf(revision string) Case {
	if base, commit, isRange := strings.Cut(revision, ".."); isRange {
		return Case{Base: base, Commit: strings.TrimPrefix(commit, ".")}
	}
	return Case{Commit: revision}
}

// UnmarshalJSON also takes a string, as [CaseOf] does.
func (c *Case) UnmarshalJSON(data []byte) error {
	var revision string
	if json.Unmarshal(data, &revision) == nil {
		*c = CaseOf(revision)
		return nil
	}
	type fields Case
	return json.Unmarshal(data, (*fields)(c))
}

// ReadCases reads a JSON list, a table whose header names a commit column, or a revision at the start of each line.
func ReadCases(name string, data []byte) (cases []Case, err error) {
	content, err := decodeText(name, data)
	if err != nil {
		return nil, err
	}
	content = strings.Join(unwrappedLines(content), "\n")
	if jsonStart().MatchString(plainSpaces(content)) {
		standard, err := hujson.Standardize([]byte(plainSpaces(content) + "\n"))
		if err != nil {
			return nil, (&decoder{name: name, content: content}).syntaxError(err)
		}
		if err := json.Unmarshal(standard, &cases); err != nil {
			return nil, Invalid(`%s takes a JSON list of cases such as {"commit": "1a2b3c4"}, but: %w`, name, err)
		}
	} else if cases, err = casesOfLines(name, content); err != nil {
		return nil, err
	}
	for i := range cases {
		c := &cases[i]
		for _, field := range []*string{&c.ID, &c.Commit, &c.Base, &c.Fix, &c.Bug, &c.Fault.Path} {
			*field = strings.TrimFunc(*field, isBlank)
		}
		if c.Commit == "" {
			return nil, Invalid("case %d of %s needs a commit", i+1, name)
		}
		if (c.Fault.Path == "") != (c.Fault.Line <= 0) {
			return nil, Invalid("case %d of %s needs both a path and a line from 1, or neither", i+1, name)
		}
	}
	if len(cases) == 0 {
		return nil, Invalid("%s names no case, but takes one commit a line", name)
	}
	return cases, nil
}

var (
	jsonStart = text.Pattern(`^\s*(\[|\{|//|/\*)`)
	commitID  = text.Pattern(`^[0-9a-fA-F]{7,64}$`)
)

// casesOfLines ignores what follows a revision, so that the output of git log --oneline serves.
func casesOfLines(name, content string) (cases []Case, err error) {
	lines := strings.Split(content, "\n")
	isHeader := func(line string) bool {
		return slices.ContainsFunc(strings.FieldsFunc(withoutComment(line), isListSeparator), func(cell string) bool { return strings.EqualFold(cleanEntry(cell), "commit") })
	}
	if i := slices.IndexFunc(lines, isHeader); i >= 0 && !slices.ContainsFunc(strings.Fields(strings.Join(lines[:i+1], " ")), commitID().MatchString) {
		return casesOfTable(name, lines[i:])
	}
	for i, line := range lines {
		words := strings.FieldsFunc(cleanEntry(withoutComment(line)), func(r rune) bool { return isBlank(r) || isListSeparator(r) })
		if len(words) > 1 && commitID().MatchString(cleanEntry(words[1])) {
			return nil, Invalid(`%s:%d has two commits; give each a line, or start the file with a header such as "commit,fix"`, name, i+1)
		}
		if len(words) > 0 {
			cases = append(cases, CaseOf(cleanEntry(words[0])))
		}
	}
	return cases, nil
}

// casesOfTable reads a table whose first line is its header.
func casesOfTable(name string, lines []string) (cases []Case, err error) {
	rows, err := readTable(name, lines)
	for _, row := range rows[min(1, len(rows)):] {
		if isEmptyRow(row) || slices.Equal(row, rows[0]) {
			continue
		}
		if len(row) > len(rows[0]) && !isEmptyRow(row[len(rows[0]):]) {
			return nil, Invalid("%s has a row with more cells than its header, at %s; put quotes around a cell that holds the separator", name, quote(row[0]))
		}
		cells := map[string]string{}
		for i, cell := range row[:min(len(row), len(rows[0]))] {
			cells[strings.ToLower(cleanEntry(rows[0][i]))] = cell
		}
		c := Case{ID: cells["id"], Repo: cells["repo"], Commit: cleanEntry(cells["commit"]), Base: cleanEntry(cells["base"]), Fix: cleanEntry(cells["fix"]), Bug: cells["bug"]}
		c.Fault.Path = cells["path"]
		if err := c.Fault.Line.UnmarshalJSON([]byte(cells["line"])); err != nil {
			return nil, Invalid("case %d of %s: %w", len(cases)+1, name, err)
		}
		cases = append(cases, c)
	}
	return cases, err
}
