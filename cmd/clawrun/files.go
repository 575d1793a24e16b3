package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/term"

	"github.com/clawrun/clawrun/internal/config"
)

// readInput reads the file that a flag names, or stdin for "-".
func (a *app) readInput(flag, name string, limit int) ([]byte, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, config.Invalid("%s takes a readable file: %v", flag, err)
		}
		defer file.Close()
	} else if a.noInput && term.IsTerminal(int(file.Fd())) {
		return nil, config.Invalid("%s - would wait on the terminal, which --no-input forbids; pipe the text in", flag)
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	switch {
	case err != nil:
		return nil, config.Invalid("%s takes a readable file: %v", flag, err)
	case len(data) > limit:
		return nil, config.Invalid("%s takes at most %d bytes, and %s has more", flag, limit, name)
	}
	return data, nil
}

// writeOutput writes what render makes to the file that a flag names, and returns its absolute path.
func writeOutput(checkout, name string, render func(io.Writer) error) (string, error) {
	path, err := absolute(name)
	var file *os.File
	if err == nil {
		file, err = createOutput(checkout, path)
	}
	if err == nil {
		err = errors.Join(buffered(file, render), file.Close())
	}
	if err != nil {
		return "", fmt.Errorf("write %s: %w", name, err)
	}
	return path, nil
}

func createOutput(checkout, path string) (*os.File, error) {
	if relative, err := filepath.Rel(checkout, path); err == nil && filepath.IsLocal(relative) && checkout != "/" {
		return createInside(checkout, relative)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(path, overwrite, 0o666)
}

const overwrite = os.O_WRONLY | os.O_CREATE | os.O_TRUNC

// createInside follows no link that the code under review may have put in the output's place.
func createInside(checkout, relative string) (*os.File, error) {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Lstat(relative); err == nil && info.Mode()&os.ModeSymlink != 0 {
		if err := root.Remove(relative); err != nil {
			return nil, err
		}
	}
	if err := root.MkdirAll(filepath.Dir(relative), 0o777); err != nil {
		return nil, err
	}
	return root.OpenFile(relative, overwrite, 0o666)
}

func appendTo(path string, render func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(render(file), file.Close())
}

func buffered(file *os.File, render func(io.Writer) error) error {
	out := bufio.NewWriterSize(file, 64<<10)
	if err := render(out); err != nil {
		return err
	}
	return out.Flush()
}

// absolute resolves the links in the working directory, as the checkout's root has them resolved.
func absolute(name string) (string, error) {
	if filepath.IsAbs(name) {
		return filepath.Clean(name), nil
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return filepath.Join(dir, name), err
}

// fromWorkingDirectory starts paths where git would. From outside the root, they start at the root.
func fromWorkingDirectory(root string, paths []string) []string {
	dir, _ := absolute(".") // A working directory that is gone is outside the root.
	if inside, err := filepath.Rel(root, dir); err != nil || !filepath.IsLocal(inside) {
		return paths
	}
	out := slices.Clone(paths)
	for i, path := range out {
		if path != "" && !filepath.IsAbs(path) {
			out[i] = filepath.Join(dir, path)
		}
	}
	return out
}
