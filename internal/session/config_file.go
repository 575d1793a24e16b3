package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/clawrun/clawrun/internal/config"
)

const (
	// ConfigName is the config file in the state directory.
	ConfigName         = "config.json"
	checkoutConfigName = "clawpatch.config.json"
)

// applyConfigFile applies the first config file that there is.
func (s *Session) applyConfigFile(ctx context.Context) error {
	if name := s.Settings.ConfigFile; name != "" {
		data, err := readBounded(os.Open(name))
		if err != nil {
			return config.Invalid("--config or CLAWPATCH_CONFIG takes a readable file: %v", err)
		}
		file, err := s.parseConfig(name, data)
		if err != nil {
			return err
		}
		return s.applyConfig(file, name, config.Operator)
	}
	own := filepath.Join(s.Place.Dir, ConfigName)
	candidates := []string{s.Absolute(checkoutConfigName), own}
	if s.environment.StateDir != "" || s.Options.Store != nil {
		candidates = []string{own, s.Absolute(checkoutConfigName), s.Absolute(defaultStateDir + "/" + ConfigName)}
	}
	var untouched func() error
	for _, path := range candidates {
		data, trust, err := s.readConfig(ctx, path, path == own)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		if err != nil {
			return config.Invalid("cannot read the config file %s: %v", path, err)
		}
		file, err := s.parseConfig(path, data)
		if err != nil {
			return err
		}
		apply := func() error { return s.applyConfig(file, path, trust) }
		// What init wrote says nothing, so it must not hide the checkout's own file.
		if path != own || !isAsInitWroteIt(file) {
			return apply()
		}
		untouched = apply
	}
	if untouched != nil {
		return untouched()
	}
	return nil
}

// readConfig reads a config file. A change cannot configure its own review, so in a
// diff-scoped run a file of the checkout comes from the base commit.
func (s *Session) readConfig(ctx context.Context, path string, isOwn bool) ([]byte, config.Trust, error) {
	relative, inside := s.Relative(path)
	switch {
	case !filepath.IsAbs(path):
		return nil, config.Operator, fs.ErrNotExist
	case !inside || isOwn && s.Place.InCheckout == "":
		data, err := readBounded(os.Open(path))
		return data, config.Operator, err
	case s.Diff != nil && (!isOwn || s.Place.Tracked[ConfigName]):
		if s.Diff.Base == "" {
			return nil, config.Checkout, fs.ErrNotExist
		}
		data, err := s.Checkout.ReadAt(ctx, s.Diff.Base, relative)
		return data, config.Checkout, err
	}
	root, err := os.OpenRoot(s.Checkout.Root)
	if err != nil {
		return nil, config.Checkout, fmt.Errorf("open the checkout: %w", err)
	}
	defer root.Close()
	if info, err := root.Stat(relative); err != nil || !info.Mode().IsRegular() {
		if _, err := root.Lstat(relative); err == nil {
			s.Warn(fmt.Sprintf("%s is ignored: it is not a regular file inside the checkout", relative))
		}
		return nil, config.Checkout, fs.ErrNotExist
	}
	data, err := readBounded(root.Open(relative))
	return data, config.Checkout, err
}

func readBounded(file *os.File, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, config.MaxFileBytes+1))
}

func (s *Session) parseConfig(name string, data []byte) (config.File, error) {
	file, warnings, err := config.ParseFile(name, data)
	s.Warn(warnings...)
	return file, err
}

func (s *Session) applyConfig(file config.File, origin string, trust config.Trust) error {
	s.configOrigin = origin
	warnings, err := s.Settings.ApplyFile(file, origin, trust)
	s.Warn(warnings...)
	return err
}

func isAsInitWroteIt(file config.File) bool {
	initial := config.DefaultFile()
	initial.Commands = file.Commands
	want, _ := initial.Encode() // A failure leaves them unequal.
	got, err := file.Encode()
	return err == nil && bytes.Equal(got, want)
}
