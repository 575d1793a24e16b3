package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/state"
)

// Editor returns a function that opens the person's editor on this process's terminal.
func Editor(environ config.Environ) func(ctx context.Context, path string, line int) error {
	return func(ctx context.Context, path string, line int) error {
		editor := strings.TrimSpace(cmp.Or(environ.Get("VISUAL"), environ.Get("EDITOR")))
		if editor == "" {
			return errors.New("no editor is set; set EDITOR to its command, such as vim or \"code --wait\"")
		}
		// As for git, the variable is a shell command. The path is an argument, so the shell never reads it.
		command := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", editor + ` "$@"`, editor}, editorArguments(editor, path, line)...)...)
		command.Env, command.Stdin, command.Stdout, command.Stderr = environ, os.Stdin, os.Stdout, os.Stderr
		if err := command.Run(); err != nil {
			return fmt.Errorf("the editor %q: %w", editor, err)
		}
		return nil
	}
}

// editorArguments names the line in the way that the editor understands.
func editorArguments(editor, path string, line int) []string {
	place := fmt.Sprintf("%s:%d", path, line)
	switch filepath.Base(strings.Fields(editor)[0]) {
	case "code", "code-insiders", "codium", "cursor":
		return []string{"--goto", place}
	case "subl", "zed", "hx":
		return []string{place}
	case "vi", "vim", "nvim", "gvim", "mvim", "nano", "emacs", "emacsclient", "micro", "kak", "joe", "gedit":
		return []string{fmt.Sprintf("+%d", line), path}
	default:
		return []string{path}
	}
}

// citedFile returns the absolute path of a finding's file, which must be a file inside the root.
func citedFile(root string, finding state.Finding) (path string, line int, err error) {
	if len(finding.Evidence) == 0 {
		return "", 0, errors.New("this finding cites no file")
	}
	cited := finding.Evidence[0]
	path, err = filepath.EvalSymlinks(filepath.Join(root, cited.Path))
	if inside, _ := filepath.Rel(root, path); err != nil || !filepath.IsLocal(inside) {
		return "", 0, fmt.Errorf("%q is not in this checkout", cited.Path)
	}
	return path, max(1, int(cited.StartLine)), nil
}
