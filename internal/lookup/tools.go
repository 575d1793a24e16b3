package lookup

import (
	"cmp"
	"fmt"
	"path"

	"github.com/clawrun/clawrun/internal/provider"
)

const (
	searchTool     = "search"
	readTool       = "read_file"
	listTool       = "list_files"
	historyTool    = "file_history"
	dependencyTool = "dependency"
)

// arguments holds the arguments of all the tools.
type arguments struct {
	Name      string     `json:"name"`
	Query     string     `json:"query"`
	Regex     bool       `json:"regex"`
	Path      string     `json:"path"`
	StartLine lineNumber `json:"start_line"`
	EndLine   lineNumber `json:"end_line"`
}

// Tools describes the look-ups to a model. The schemas keep to the keywords that every vendor takes, and are sent in every turn.
func Tools() []provider.Tool {
	const (
		place = `"path":{"type":"string"}`
		query = `"query":{"type":"string"}`
		lines = `"start_line":{"type":"integer"},"end_line":{"type":"integer"}`
	)
	schema := func(properties, required string) []byte {
		return []byte(`{"type":"object","properties":{` + properties + `},"required":[` + required + `]}`)
	}
	return []provider.Tool{{
		Name: searchTool, Parameters: schema(query+`,"regex":{"type":"boolean"},`+place, `"query"`),
		Description: fmt.Sprintf("Find lines by a literal text, or with regex by an RE2 pattern. path keeps to a folder or file. "+
			"Counts all hits and shows up to %d, with the lines around them if there are at most %d.", maxHits, fewHits),
	}, {
		Name: readTool, Parameters: schema(place+","+lines, `"path"`),
		Description: fmt.Sprintf("Read up to %d lines of a file as it is after the change. Ask for the range that you need.", maxReadLines),
	}, {
		Name: listTool, Parameters: schema(place, ""),
		Description: "List one folder, or with no path the root.",
	}, {
		Name: historyTool, Parameters: schema(place+","+query, `"path"`),
		Description: "The messages of a file's last commits before the change. With query, those that added or removed that text.",
	}, {
		Name: dependencyTool, Parameters: schema(`"name":{"type":"string"},`+query+","+place+","+lines, `"name"`),
		Description: "Look into an installed package, by the name that imports it: search it with query, or read or list a path in it. " +
			"Its lines cannot be evidence.",
	}}
}

// Describe says in words what a call asked for.
func Describe(tool, encoded string) string {
	args, err := parseArguments(encoded)
	place := cmp.Or(path.Join(args.Name, args.Path), "the whole tree")
	switch {
	case err != nil:
		return "Asked for " + tool + " " + encoded
	case tool == historyTool:
		return "Read the history of " + place
	case args.Query != "":
		return fmt.Sprintf("Searched %s for %q", place, args.Query)
	case tool == listTool || args.Path == "":
		return "Listed " + place
	case args.EndLine > 0:
		return fmt.Sprintf("Read %s, lines %d to %d", place, max(1, args.StartLine), args.EndLine)
	default:
		return "Read " + place
	}
}
