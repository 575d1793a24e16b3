package session

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/rules"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	// ConfigName is the config file in the state directory.
	ConfigName         = "config.json"
	checkoutConfigName = "clawpatch.config.json"
)

// configFile is a config file that was found.
type configFile struct {
	config.File
	path  string
	trust config.Trust
}

// applyConfigFile applies the first config file that there is, and then the repository's own if that one opts in.
func (s *Session) applyConfigFile(ctx context.Context) error {
	own := filepath.Join(s.Place.Dir, ConfigName)
	ofRepo := []string{s.Absolute(checkoutConfigName), s.Absolute(defaultStateDir + "/" + ConfigName)}
	var first *configFile
	var err error
	switch {
	case s.Settings.ConfigFile != "":
		first, err = s.readGivenConfig(ctx, s.Settings.ConfigFile)
	case s.environment.StateDir != "" || s.Options.Store != nil:
		first, err = s.firstConfig(ctx, own, append([]string{own}, ofRepo...))
	default:
		first, err = s.firstConfig(ctx, own, []string{ofRepo[0], own})
	}
	if first == nil {
		return err
	}
	if err := s.applyConfig(first.File, first.path, first.trust); err != nil || !s.Settings.File.UseRepoConfig {
		return err
	}
	top, err := s.firstConfig(ctx, own, slices.DeleteFunc(ofRepo, func(path string) bool { return path == realPath(first.path) }))
	if top == nil {
		return err
	}
	if top.Commands != (state.Commands{}) {
		s.ConfigOrigin = top.path
	}
	warnings, err := s.Settings.ApplyRepoFile(top.File, top.path)
	s.Warn(warnings...)
	return cmp.Or(err, s.addRules(top.File, top.path))
}

// readGivenConfig reads the operator's file. If the change under review edits that very file,
// what it says of rules comes from the tip of the base branch.
func (s *Session) readGivenConfig(ctx context.Context, name string) (*configFile, error) {
	data, err := text.ReadFile(name, config.MaxFileBytes)
	if err != nil {
		return nil, config.Invalid("--config or CLAWPATCH_CONFIG takes a readable file: %v", err)
	}
	file, err := s.parseConfig(name, data)
	if err != nil {
		return nil, err
	}
	relative, inside := s.Relative(realPath(name))
	if change, changed := s.Diff.Change(relative); inside && changed {
		before, err := s.configAtBase(ctx, cmp.Or(change.OldPath, relative))
		if err != nil {
			return nil, err
		}
		if !reflect.DeepEqual(file.Rules, before.Rules) {
			s.Warn(fmt.Sprintf("the change edits the rules in %s, so those of the base branch apply", relative))
		}
		file.Rules, file.IgnoreRuleFiles, file.UseRepoConfig = before.Rules, before.IgnoreRuleFiles, before.UseRepoConfig
	}
	return &configFile{file, name, config.Operator}, nil
}

// configAtBase returns an empty config for one that was missing or broken, so that the change that mends it can run.
func (s *Session) configAtBase(ctx context.Context, path string) (config.File, error) {
	if s.Diff.Base == "" {
		return config.File{}, nil
	}
	data, err := s.Checkout.ReadAt(ctx, s.Diff.Tip, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return config.File{}, fmt.Errorf("read the config file at the base commit: %w", err)
	}
	file, _, _ := config.ParseFile(path, data)
	return file, nil
}

// realPath returns a file's absolute path without links, or "" if it has none.
func realPath(name string) string {
	absolute, _ := filepath.Abs(name)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return resolved
}

// firstConfig returns the first of the candidates that exists, or nil. own is the state directory's.
func (s *Session) firstConfig(ctx context.Context, own string, candidates []string) (*configFile, error) {
	var untouched *configFile
	for _, path := range candidates {
		data, trust, err := s.readConfig(ctx, path, path == own)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		if err != nil {
			return nil, config.Invalid("cannot read the config file %s: %v", path, err)
		}
		file, err := s.parseConfig(path, data)
		if err != nil {
			return nil, err
		}
		// What init wrote says nothing, so it must not hide the checkout's own file.
		if path != own || !isAsInitWroteIt(file) {
			return &configFile{file, path, trust}, nil
		}
		untouched = &configFile{file, path, trust}
	}
	return untouched, nil
}

// readConfig reads a config file. A change cannot configure its own review, so in a
// diff-scoped run a file of the checkout comes from the base commit.
func (s *Session) readConfig(ctx context.Context, path string, isOwn bool) ([]byte, config.Trust, error) {
	relative, inside := s.Relative(path)
	switch {
	case !filepath.IsAbs(path):
		return nil, config.Operator, fs.ErrNotExist
	case !inside || isOwn && s.Place.InCheckout == "":
		data, err := text.ReadFile(path, config.MaxFileBytes)
		return data, config.Operator, err
	case s.Diff != nil && (!isOwn || s.Place.Tracked[ConfigName]):
		if s.Diff.Base == "" {
			return nil, config.Checkout, fs.ErrNotExist
		}
		data, err := s.readConfigAtBase(ctx, relative)
		return data, config.Checkout, err
	case s.startsEmpty():
		data, err := s.Checkout.ReadAt(ctx, s.Head.Commit, relative)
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
	file, err := root.Open(relative)
	if err != nil {
		return nil, config.Checkout, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, config.MaxFileBytes+1))
	return data, config.Checkout, err
}

// readConfigAtBase has git look for both usual names at once.
func (s *Session) readConfigAtBase(ctx context.Context, relative string) (data []byte, err error) {
	name, usual := s.Checkout.Prefix+relative, []string{s.Checkout.Prefix + checkoutConfigName, s.Checkout.Prefix + defaultStateDir + "/" + ConfigName}
	if !slices.Contains(usual, name) {
		return s.Checkout.ReadAt(ctx, s.Diff.Tip, relative)
	}
	if s.baseConfigs == nil {
		if s.baseConfigs, err = s.Checkout.ReadFromTop(ctx, s.Diff.Tip, usual); err != nil {
			return nil, err
		}
	}
	file, found := s.baseConfigs[name]
	if !found || file.IsLink {
		return nil, fs.ErrNotExist
	}
	return file.Content, file.Err
}

func (s *Session) parseConfig(name string, data []byte) (config.File, error) {
	file, warnings, err := config.ParseFile(name, data)
	s.Warn(warnings...)
	return file, err
}

func (s *Session) applyConfig(file config.File, origin string, trust config.Trust) error {
	s.ConfigOrigin = origin
	warnings, err := s.Settings.ApplyFile(file, origin, trust)
	s.Warn(warnings...)
	return cmp.Or(err, s.addRules(file, origin))
}

func (s *Session) addRules(file config.File, origin string) error {
	if relative, inside := s.Relative(origin); inside {
		origin = relative
	}
	added, err := rules.FromConfig(origin+" rules", file.Rules)
	s.Rules = append(s.Rules, added...)
	return err
}

func isAsInitWroteIt(file config.File) bool {
	initial := config.DefaultFile()
	initial.Commands = file.Commands
	want, _ := initial.Encode() // A failure leaves them unequal.
	got, err := file.Encode()
	return err == nil && bytes.Equal(got, want)
}
