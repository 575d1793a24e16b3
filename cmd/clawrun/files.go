package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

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
	var content bytes.Buffer
	if err := render(&content); err != nil {
		return "", err
	}
	path, err := absolute(name)
	if err != nil {
		return "", fmt.Errorf("write %s: %w", name, err)
	}
	if relative, relErr := filepath.Rel(checkout, path); relErr == nil && filepath.IsLocal(relative) && checkout != "/" {
		err = writeInside(checkout, relative, content.Bytes())
	} else if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
		err = os.WriteFile(path, content.Bytes(), 0o666)
	}
	if err != nil {
		return "", fmt.Errorf("write %s: %w", name, err)
	}
	return path, nil
}

// writeInside follows no link that the code under review may have put in the output's place.
func writeInside(checkout, relative string, content []byte) error {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Lstat(relative); err == nil && info.Mode()&os.ModeSymlink != 0 {
		if err := root.Remove(relative); err != nil {
			return err
		}
	}
	if err := root.MkdirAll(filepath.Dir(relative), 0o777); err != nil {
		return err
	}
	return root.WriteFile(relative, content, 0o666)
}

func appendTo(path string, render func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(render(file), file.Close())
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
