package checks

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// parseJSON accepts the dialects that share the extension: one value a line, and JSON
// with comments.
func parseJSON(file *source) *syntaxError {
	content := []byte(file.content)
	if json.Valid(content) {
		return nil
	}
	failure, found := errors.AsType[*json.SyntaxError](json.Unmarshal(content, new(json.RawMessage)))
	if !found || strings.Contains(failure.Error(), "exceeded max depth") {
		return nil
	}
	strict := &syntaxError{file.lineAt(int(failure.Offset) - 1), failure.Error()}
	switch {
	case mustBeStrictJSON(file.path):
		return strict
	case isJSONStream(file.content):
		return nil
	case allowsComments(file.path) || hasComment(file.content):
		return parseJSONC(file)
	default:
		return strict
	}
}

func parseJSONC(file *source) *syntaxError {
	if tooManyBrackets(file.content) {
		return nil
	}
	_, err := hujson.Parse([]byte(file.content + "\n"))
	if err == nil {
		return nil
	}
	failure := &syntaxError{line: 1}
	position, message, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
	_, _ = fmt.Sscanf(position, "line %d,", &failure.line) // Without a position, line 1 stands.
	failure.message, _, _ = strings.Cut(message, ": ")     // The rest quotes the file.
	return failure
}

func isJSONStream(content string) bool {
	decoder := json.NewDecoder(strings.NewReader(content))
	for {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

// hasComment takes a comment as a sign that the file's reader allows them.
func hasComment(content string) bool {
	for line := range strings.Lines(content) {
		line = " " + line
		if containsAny(line, " //", "\t//", " /*", "\t/*") {
			return true
		}
	}
	return false
}

func mustBeStrictJSON(file string) bool {
	return slices.Contains([]string{"package.json", "package-lock.json", "composer.json"}, path.Base(file))
}

func allowsComments(file string) bool {
	return hasAny(pathWords(strings.ToLower(file)), "jsonc", "tsconfig", "jsconfig", "vscode", "devcontainer", "zed",
		"eslintrc", "babelrc", "appsettings", "launchsettings", "deno", "turbo", "typedoc", "clawpatch")
}
