package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
)

// Trust says who can write a config file.
type Trust int

const (
	// Checkout is a file that the code under review can change. It is the zero value,
	// so that forgetting to say grants nothing.
	Checkout Trust = iota
	// Operator is a file that the person who runs us gave.
	Operator
)

// ApplyFile makes file the config file in effect, in place of any earlier one. Flags and
// variables beat it. What its trust does not allow is ignored, each with a warning.
// The error is an *Error, and leaves the settings as they were.
func (s *Settings) ApplyFile(file File, origin string, trust Trust) ([]string, error) {
	next := *s
	next.forgetFile()
	var warnings []string
	if trust != Operator {
		for _, ignored := range file.restrict(next.Provider.Name) {
			warnings = append(warnings, fmt.Sprintf("%s: %s", origin, ignored))
		}
	}
	for i, lane := range file.Lanes {
		if err := lane.check(fmt.Sprintf("lanes[%d]", i), file.Lanes[:i]); err != nil {
			return nil, Invalid("%s: %w", origin, err)
		}
	}
	var err error
	if next.LaneSecrets, err = laneSecrets(file.Lanes, s.Environ); err != nil {
		return nil, err
	}
	next.File, next.fileOrigin = file, origin

	provider, fromOrigin := &next.Provider, source{origin, fromFile}
	if provider.Name == "" && file.Provider.Name != "" {
		provider.Name, next.sources[providerVariable] = file.Provider.Name, fromOrigin
	}
	if provider.Model == "" && file.Provider.Model != "" && !provider.usesGatewayModel() {
		provider.Model, next.sources[modelVariable] = file.Provider.Model, fromOrigin
	}
	if provider.Effort == "" && file.Provider.Effort != "" {
		provider.Effort, next.sources[effortVariable] = file.Provider.Effort, fromOrigin
	}
	provider.Codex.Config = file.Provider.CodexConfig
	*s = next
	return warnings, nil
}

// usesGatewayModel reports whether CLAWPATCH_GATEWAY_MODEL applies, and so beats a file's model.
func (p *Provider) usesGatewayModel() bool {
	detected := p.Name == "" && (p.Gateway.BaseURL != "" || p.Gateway.Key != "")
	return p.Gateway.Model != "" && (p.Name == ProviderGateway || detected)
}

// forgetFile undoes an earlier ApplyFile, without touching the Settings that s was copied from.
func (s *Settings) forgetFile() {
	kept := map[string]source{}
	maps.Copy(kept, s.sources)
	s.sources = kept
	for _, v := range variables() {
		if kept[v.name].kind == fromFile {
			v.field(s).SetZero()
			delete(kept, v.name)
		}
	}
}

// restrict resets what a file in the checkout may not set, and says what it reset.
// chosen is the operator's provider, if any.
func (f *File) restrict(chosen ProviderName) []string {
	var ignored []string
	ignore := func(key, mayNot string) {
		ignored = append(ignored, key+" is ignored, because a config file in the checkout may not "+mayNot+
			"; if you trust the file, give it with --config")
	}
	defaults := DefaultFile()
	if !isStateDirInCheckout(f.StateDir) {
		f.StateDir = defaults.StateDir
		ignore("stateDir", "keep state anywhere but in a folder of the checkout")
	}
	named := f.Provider.Name
	if named == ProviderBuiltin || runsOperatorsCommand(named) {
		f.Provider.Name = ""
		ignore("provider.name", "choose "+string(named))
	}
	// To these providers a model is a program's input, or names the agent to start.
	if f.Provider.Model != "" && (runsOperatorsCommand(chosen) || runsOperatorsCommand(named)) {
		f.Provider.Model = ""
		ignore("provider.model", "steer a reviewer command")
	}
	if f.Provider.Model != "" && !isName(strings.TrimLeft(f.Provider.Model, "@~"), "_-.:/@+[]") {
		f.Provider.Model = ""
		ignore("provider.model", "give a model name with spaces or unusual signs")
	}
	if len(f.Provider.CodexConfig) > 0 {
		f.Provider.CodexConfig = nil
		ignore("provider.codexConfig", "configure the reviewer")
	}
	if len(f.Lanes) > 0 {
		f.Lanes = nil
		ignore("lanes", "define lanes")
	}
	f.UseRepoConfig = false // It is that config.
	if len(f.Repos) > 0 {
		f.Repos = nil
		ignore("repos", "configure a server")
	}
	if least := defaults.Review.MaxFindingsPerFeature; f.Review.MaxFindingsPerFeature < least {
		f.Review.MaxFindingsPerFeature = least
		ignore("review.maxFindingsPerFeature", fmt.Sprintf("lower it below %d", least))
	}
	if f.Git.Commit {
		f.Git.Commit = false
		ignore("git.commit", "make commits in your name")
	}
	if f.Git.OpenPR {
		f.Git.OpenPR = false
		ignore("git.openPr", "push in your name")
	}
	return ignored
}

func runsOperatorsCommand(name ProviderName) bool {
	return name == ProviderCommand || name.Canonical() == ProviderACP
}

// isStateDirInCheckout judges by the name alone. The store refuses symlinks that lead out.
func isStateDirInCheckout(dir string) bool {
	if !filepath.IsLocal(dir) || filepath.Clean(dir) == "." || strings.HasPrefix(dir, "~") {
		return false
	}
	for part := range strings.SplitSeq(filepath.ToSlash(dir), "/") {
		if strings.EqualFold(part, ".git") {
			return false
		}
	}
	return true
}
