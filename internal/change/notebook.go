package change

import (
	"encoding/json"
	"path"
	"strings"
)

func isNotebook(file string) bool { return path.Ext(file) == ".ipynb" }

// outputLines marks the lines of a notebook that hold nothing but a cell's outputs, attachments
// or execution count. It parses the JSON, so that no layout can hide a cell's source, and marks
// nothing in a file that is not a notebook.
func outputLines(lines []string) map[int]bool {
	content := strings.Join(lines, "\n")
	decoder := json.NewDecoder(strings.NewReader(content))
	// members calls visit for each key of the object that comes next. Visit must read the value.
	members := func(visit func(key string) bool) bool {
		if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
			return false
		}
		for decoder.More() {
			token, err := decoder.Token()
			if key, _ := token.(string); err != nil || !visit(key) {
				return false
			}
		}
		_, err := decoder.Token()
		return err == nil
	}
	skip := func() bool { return decoder.Decode(new(json.RawMessage)) == nil }

	blanked := []byte(content)
	cell := func(key string) bool {
		start := int(decoder.InputOffset()) - len(key) - len(`""`)
		ok := skip()
		if ok && (key == "outputs" || key == "attachments" || key == "execution_count") {
			clear(blanked[start:decoder.InputOffset()])
		}
		return ok
	}
	valid := members(func(key string) bool {
		if key != "cells" {
			return skip()
		}
		open, err := decoder.Token()
		ok := err == nil && open == json.Delim('[')
		for ok && decoder.More() {
			ok = members(cell)
		}
		_, err = decoder.Token()
		return ok && err == nil
	})
	if !valid {
		return nil
	}
	marked, offset := map[int]bool{}, 0
	for i, line := range lines {
		if rest := string(blanked[offset : offset+len(line)]); rest != line && strings.Trim(rest, "\x00 \t,") == "" {
			marked[i+1] = true
		}
		offset += len(line) + 1
	}
	return marked
}
