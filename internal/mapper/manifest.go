package mapper

import (
	"path"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// mentions reports whether the manifest has name as a whole word, in any case.
func (m *manifest) mentions(name string) bool {
	content := strings.ToLower(m.content)
	for {
		before, after, found := strings.Cut(content, name)
		if !found {
			return false
		}
		if _, word := cutLastWord(before); word == "" && (after == "" || !text.IsWordByte(after[0])) {
			return true
		}
		content = after
	}
}

// wordAfter returns the name that follows the first mark, without its quotes.
func (m *manifest) wordAfter(mark string) string {
	_, after, _ := strings.Cut(m.content, mark)
	after = strings.TrimLeft(after, " \t\r\n:\"'")
	if end := strings.IndexAny(after, " \t\r\n,)\"'"); end >= 0 {
		return after[:end]
	}
	return ""
}

func (m *manifest) hasAny(names wordList) bool { return classifier{snap: m.snap}.hasAny(m.Root, names) }

// pickManager takes pairs of a file's name and the package manager that it shows.
// The nearest such file decides, because a workspace keeps it at its top.
func (m *manifest) pickManager(pairs ...string) bool {
	for dir := range upward(m.Root) {
		for i := 0; i < len(pairs); i += 2 {
			if m.snap.Has(path.Join(dir, pairs[i])) {
				m.manager = pairs[i+1]
				return true
			}
		}
	}
	return false
}

// wrapper returns the way to the build's own wrapper script, or else the installed tool.
func (m *manifest) wrapper(script, tool string) state.OptionalString {
	way := "./"
	for dir := range upward(m.Root) {
		if m.snap.Has(path.Join(dir, script)) {
			return state.OptionalString(way + script)
		}
		way = strings.TrimPrefix(way, "./") + "../"
	}
	return state.OptionalString(tool)
}

// pickTargets sets each command to the first of its conventional targets that the manifest defines.
func (m *manifest) pickTargets(run string, defined func(target string) bool) {
	for command, targets := range map[*state.OptionalString]wordList{
		&m.Commands.Typecheck: "typecheck type-check check-types",
		&m.Commands.Lint:      "lint",
		&m.Commands.Format:    "format:check format",
		&m.Commands.Test:      "test check",
	} {
		for target := range targets.all() {
			if defined(target) {
				*command = state.OptionalString(run + target)
				break
			}
		}
	}
}
