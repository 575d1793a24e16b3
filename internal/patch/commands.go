package patch

import (
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/state"
)

// Commands are the shell commands that check a fix, each once, to be run in the root.
type Commands struct {
	// Format come first, because they may rewrite the fix.
	Format, Check []string

	sources map[string]string
}

// All lists the commands in the order in which they run.
func (c Commands) All() []string { return append(append([]string{}, c.Format...), c.Check...) }

// Sources says where each of [Commands.All] came from.
func (c Commands) Sources() []string {
	return lists.Map(c.All(), func(command string) string { return c.sources[command] })
}

// Configured are the commands of a config file.
type Configured struct {
	state.Commands
	File string
	// Detected holds what init wrote there, or would write. Such a command is nobody's choice.
	Detected []state.Commands
}

// commandKind is one key of [state.Commands].
type commandKind string

const (
	format    commandKind = "format"
	typecheck commandKind = "typecheck"
	lint      commandKind = "lint"
	test      commandKind = "test"
)

var commandKinds = []commandKind{format, typecheck, lint, test}

func (k commandKind) of(commands state.Commands) string {
	byKind := map[commandKind]state.OptionalString{format: commands.Format, typecheck: commands.Typecheck, lint: commands.Lint, test: commands.Test}
	return strings.TrimSpace(string(byKind[k]))
}

// chosen reports whether a person set the command of this kind.
func (c Configured) chosen(kind commandKind) bool {
	line := kind.of(c.Commands)
	return line != "" && !slices.ContainsFunc(c.Detected, func(detected state.Commands) bool { return kind.of(detected) == line })
}

// CommandsFor gathers the configured commands, those of the tests, and those of the nested projects
// that hold the paths. With none configured, the top project's stand in. A command that a person
// chose replaces every detected one of its kind.
func CommandsFor(configured Configured, tests []state.TestRef, projects []mapper.Project, paths []string) Commands {
	c := Commands{sources: map[string]string{}}
	addDetected := func(kind commandKind, dir, line, source string) {
		if !configured.chosen(kind) {
			c.add(kind, dir, line, source)
		}
	}
	for _, ref := range tests {
		addDetected(test, ".", strings.TrimSpace(string(ref.Command)), "detected for "+ref.Path)
	}
	for _, project := range projects {
		holdsPath := slices.ContainsFunc(paths, func(path string) bool { return nearest(projects, path) == project.Root })
		if project.Root == "." && configured.Commands == (state.Commands{}) || project.Root != "." && holdsPath {
			for _, kind := range commandKinds {
				addDetected(kind, project.Root, kind.of(project.Commands), "detected for the "+project.Ecosystem+" project in "+project.Root+"/")
			}
		}
	}
	for _, kind := range commandKinds {
		c.add(kind, ".", kind.of(configured.Commands), "commands."+string(kind)+" in "+configured.File)
	}
	return c
}

func nearest(projects []mapper.Project, path string) string {
	root := ""
	for _, project := range projects {
		if strings.HasPrefix(path, project.Root+"/") && len(project.Root) > len(root) {
			root = project.Root
		}
	}
	return root
}

func (c *Commands) add(kind commandKind, dir, line, source string) {
	if line == "" {
		return
	}
	if dir != "." {
		// The mapper spells a test's command the same way, so that it runs once.
		line = "cd " + shellquote.Join("./"+dir) + " && " + line
	}
	_, listed := c.sources[line]
	c.sources[line] = source // The config file comes last, and is the source that a person can change.
	switch {
	case listed:
	case kind == format:
		c.Format = append(c.Format, line)
	default:
		c.Check = append(c.Check, line)
	}
}
