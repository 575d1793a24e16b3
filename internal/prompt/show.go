package prompt

import "strconv"

// Header returns the line that opens a file's lines in a prompt. The note may be empty.
func Header(path, note string) string {
	if note != "" {
		note = " (" + note + ")"
	}
	return "=== file: " + showPath(path) + " ===" + note + "\n"
}

// NumberedLine returns an unchanged line as a prompt shows it.
func NumberedLine(number int, line string) string {
	return strconv.Itoa(number) + "| " + showLine(line) + "\n"
}

// ShownPath returns a path as a prompt shows it.
func ShownPath(path string) string { return showPath(path) }
