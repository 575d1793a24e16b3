package checks

import (
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

func parseYAML(file *source) *syntaxError {
	message := yamlFailure(file.content)
	if message == "" || containsAny(message, "incompatible YAML document", "exceeded max depth") {
		return nil
	}
	line := yamlFaultLine(file, message)
	switch {
	case strings.HasPrefix(message, "line "):
		_, message, _ = strings.Cut(message, ": ")
	case strings.HasPrefix(message, "unknown anchor"):
		message = "an alias names no anchor" // The name may be a password that starts with a star.
	}
	return &syntaxError{line, message}
}

// yamlFaultLine finds the first line through which the file fails with message. The
// parser itself names the line where the broken block starts, or none.
func yamlFaultLine(file *source, message string) int {
	const largestSearched = 256 << 10 // The search parses the file about 15 times.
	if len(file.content) > largestSearched {
		line := 1
		_, _ = fmt.Sscanf(message, "line %d:", &line) // Without a position, line 1 stands.
		return line
	}
	ends := file.starts()[1:]
	return 1 + sort.Search(len(ends), func(i int) bool { return yamlFailure(file.content[:ends[i]]) == message })
}

// yamlFailure returns the parser's message, or "" if every document parses.
func yamlFailure(content string) string {
	decoder := yaml.NewDecoder(strings.NewReader(content))
	for {
		// A node is only syntax: tags stay unresolved, and aliases unexpanded.
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return ""
		case err != nil:
			return strings.TrimPrefix(err.Error(), "yaml: ")
		}
	}
}
