package proc

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// AbsolutePath returns a PATH value without its relative and empty entries, which
// would find programs in the working directory: the code under review.
func AbsolutePath(path string) string {
	relative := func(dir string) bool { return !filepath.IsAbs(dir) }
	return strings.Join(slices.DeleteFunc(filepath.SplitList(path), relative), string(filepath.ListSeparator))
}

// LookPath returns the absolute path of a program. A bare name is looked for in the
// absolute entries of path; any other is taken from our own working directory.
func LookPath(name, path string) (string, error) {
	if strings.Contains(name, "/") {
		absolute, err := filepath.Abs(name)
		if err != nil {
			return "", &exec.Error{Name: name, Err: err}
		}
		return exec.LookPath(absolute)
	}
	for _, dir := range filepath.SplitList(AbsolutePath(path)) {
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return found, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

func resolve(command Command) (string, error) {
	if strings.Contains(command.Path, "/") {
		return command.Path, nil
	}
	var path string
	for _, entry := range command.Env {
		if value, found := strings.CutPrefix(entry, "PATH="); found {
			path = value
		}
	}
	return LookPath(command.Path, path)
}
