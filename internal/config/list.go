package config

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"unicode"
)

const (
	listSeparators = ",;\t|"
	listQuotes     = "\"'`“”‘’"
)

// ReadList returns the ids in a feature list, in order and each once. It takes an id a
// line, ids between commas, a JSON array, or a table whose header names an id column.
// Blank lines, # comments, bullets and quotes are dropped. Anything else counts as an
// id, so that the caller refuses it by name. A list with no id is an *Error.
func ReadList(name string, data []byte) ([]string, error) {
	content, err := decodeText(name, data)
	if err != nil {
		return nil, err
	}
	var entries []string
	switch content = strings.TrimFunc(content, isPadding); {
	case strings.HasPrefix(strings.TrimSpace(content), "{"):
		return nil, Invalid("%s is a JSON object, but takes one feature id a line", name)
	case strings.HasPrefix(strings.TrimSpace(content), "["):
		if err := json.Unmarshal([]byte(content), &entries); err != nil {
			return nil, Invalid("%s takes one feature id a line or a JSON list of ids, but: %w", name, err)
		}
	default:
		if entries, err = listEntries(name, content); err != nil {
			return nil, err
		}
	}
	var ids []string
	seen := map[string]bool{"": true}
	for _, entry := range entries {
		if id := cleanEntry(entry); !seen[id] {
			ids, seen[id] = append(ids, id), true
		}
	}
	if len(ids) == 0 {
		return nil, Invalid("%s names no feature, but takes one feature id a line", name)
	}
	return ids, nil
}

// isPadding leaves tabs, which part a table's cells.
func isPadding(r rune) bool { return r != '\t' && isBlank(r) }

func isListSeparator(r rune) bool { return strings.ContainsRune(listSeparators, r) }

// unwrappedLines leaves out a Markdown fence, and Excel's hint at the separator.
func unwrappedLines(content string) []string {
	return slices.DeleteFunc(strings.Split(content, "\n"), func(line string) bool { return strings.HasPrefix(line, "```") || strings.HasPrefix(line, "sep=") })
}

func listEntries(name, content string) ([]string, error) {
	lines := unwrappedLines(content)
	var entries []string
	for i, line := range lines {
		line = withoutComment(line)
		cells := strings.FieldsFunc(line, isListSeparator)
		if slices.ContainsFunc(cells, isIDHeading) {
			if len(entries) > 0 {
				return nil, Invalid("%s has %s above its header; remove it, or start its line with #", name, quote(entries[0]))
			}
			return idColumn(name, lines[i:])
		}
		for _, cell := range cells {
			entries = append(entries, strings.FieldsFunc(cleanEntry(cell), unicode.IsSpace)...)
		}
	}
	return entries, nil
}

// idColumn reads a table whose first line is its header.
func idColumn(name string, lines []string) ([]string, error) {
	rows, err := readTable(name, lines)
	if err != nil {
		return nil, err
	}
	column := slices.IndexFunc(rows[0], func(cell string) bool { return isIDHeading(withoutComment(cell)) })
	if column < 0 {
		return nil, Invalid("%s mixes separators in its header; give one feature id a line", name)
	}
	var entries []string
	for _, row := range rows[1:] {
		switch {
		case isEmptyRow(row):
		case column >= len(row) || cleanEntry(row[column]) == "":
			return nil, Invalid("%s has a row with no id: %s", name, quote(strings.Join(row, ",")))
		case !isIDHeading(row[column]):
			entries = append(entries, withoutComment(row[column]))
		}
	}
	return entries, nil
}

// readTable takes the separator from the first line.
func readTable(name string, lines []string) ([][]string, error) {
	reader := csv.NewReader(strings.NewReader(strings.Join(lines, "\n")))
	reader.Comment, reader.FieldsPerRecord, reader.LazyQuotes = '#', -1, true
	if at := strings.IndexAny(lines[0], listSeparators); at >= 0 {
		reader.Comma = rune(lines[0][at])
	}
	reader.TrimLeadingSpace = reader.Comma != '\t'
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, Invalid("%s has a header but is not a table: %w", name, err)
	}
	return rows, nil
}

// isEmptyRow is also true of the rule under a header.
func isEmptyRow(row []string) bool {
	return cleanEntry(strings.Trim(strings.Join(row, ""), "-: ")) == ""
}

func isIDHeading(cell string) bool {
	switch strings.ToLower(strings.NewReplacer(" ", "", "_", "", "-", "").Replace(cleanEntry(cell))) {
	case "id", "ids", "feature", "features", "featureid", "featureids":
		return true
	default:
		return false
	}
}

func withoutComment(line string) string {
	for i, r := range line {
		if r == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') {
			return line[:i]
		}
	}
	return line
}

// cleanEntry drops the blanks, bullet, number and quotes around an id.
func cleanEntry(entry string) string {
	entry = strings.TrimFunc(entry, isBlank)
	if marker, rest, found := strings.Cut(entry, " "); found && isListMarker(marker) {
		entry = rest
	}
	return strings.TrimFunc(entry, func(r rune) bool { return isBlank(r) || strings.ContainsRune(listQuotes, r) })
}

func isListMarker(word string) bool {
	afterDigits := strings.TrimLeft(word, "0123456789")
	return word == "-" || word == "*" || word == "•" || afterDigits != word && (afterDigits == "." || afterDigits == ")")
}
