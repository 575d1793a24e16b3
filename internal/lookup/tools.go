package lookup

import (
	"fmt"

	"github.com/clawrun/clawrun/internal/provider"
)

const (
	searchTool = "search"
	readTool   = "read_file"
	listTool   = "list_files"
)

// arguments holds the arguments of all three tools.
type arguments struct {
	Query     string     `json:"query"`
	Path      string     `json:"path"`
	StartLine lineNumber `json:"start_line"`
	EndLine   lineNumber `json:"end_line"`
}

// Tools describes the look-ups to a model. The schemas keep to the keywords that every vendor takes.
func Tools() []provider.Tool {
	return []provider.Tool{{
		Name: searchTool,
		Description: fmt.Sprintf("Find the lines of the reviewed tree that hold a text, such as the name of a function. "+
			"The text is literal, not a pattern, and case matters. Gives at most %d lines.", maxHits),
		Parameters: []byte(`{"type":"object","properties":{` +
			`"query":{"type":"string","description":"The text to find, within one line."},` +
			`"path":{"type":"string","description":"A folder or file to keep to. Leave it out for the whole tree."}},` +
			`"required":["query"]}`),
	}, {
		Name:        readTool,
		Description: fmt.Sprintf("Read numbered lines of a file as it is after the change. Gives at most %d lines.", maxReadLines),
		Parameters: []byte(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"The path from the root of the tree."},` +
			`"start_line":{"type":"integer","description":"The first line, counted from 1."},` +
			`"end_line":{"type":"integer","description":"The last line."}},` +
			`"required":["path"]}`),
	}, {
		Name:        listTool,
		Description: "List the files and folders in one folder of the reviewed tree.",
		Parameters: []byte(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"The folder. Leave it out for the root."}}}`),
	}}
}
