package patch

import (
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/state"
)

// Commands are the shell commands that check a fix, each once, to be run in the root.
type Commands struct {
	// Format come first, because they may rewrite the fix.
	Format, Check []string
}

// All lists the commands in the order in which they run.
func (c Commands) All() []string { return append(append([]string{}, c.Format...), c.Check...) }

// CommandsFor gathers the configured commands, those of the tests, and those of the nested
// projects that hold the paths. With none configured, the top project's stand in.
func CommandsFor(configured state.Commands, tests []state.TestRef, projects []mapper.Project, paths []string) Commands {
	var c Commands
	for _, test := range tests {
		c.add(&c.Check, ".", test.Command)
	}
	for _, project := range projects {
		holdsPath := slices.ContainsFunc(paths, func(path string) bool { return nearest(projects, path) == project.Root })
		if project.Root == "." && configured == (state.Commands{}) || project.Root != "." && holdsPath {
			c.addAll(project.Root, project.Commands)
		}
	}
	c.addAll(".", configured)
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

func (c *Commands) addAll(dir string, commands state.Commands) {
	c.add(&c.Format, dir, commands.Format)
	for _, command := range []state.OptionalString{commands.Typecheck, commands.Lint, commands.Test} {
		c.add(&c.Check, dir, command)
	}
}

func (c *Commands) add(list *[]string, dir string, command state.OptionalString) {
	line := strings.TrimSpace(string(command))
	if line == "" {
		return
	}
	if dir != "." {
		// The mapper spells a test's command the same way, so that it runs once.
		line = "cd " + shellquote.Join("./"+dir) + " && " + line
	}
	if !slices.Contains(c.All(), line) {
		*list = append(*list, line)
	}
}
