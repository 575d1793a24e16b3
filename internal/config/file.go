package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/clawrun/clawrun/state"
)

// File is a config file, in clawpatch's format. Its fields take the tags of Settings.
type File struct {
	// StateDir is relative to the root, unless it is absolute.
	StateDir         string           `json:"stateDir"`
	Include          []string         `json:"include" format:"glob"`
	Exclude          []string         `json:"exclude" format:"glob"`
	Provider         FileProvider     `json:"provider"`
	Commands         state.Commands   `json:"commands"`
	Review           FileReview       `json:"review"`
	Git              Git              `json:"git"`
	RegistryVerifier RegistryVerifier `json:"registryVerifier"`
	Lanes            []Lane           `json:"lanes,omitempty"`
	Repos            []Repo           `json:"repos,omitempty"`
	Rules            []Rule           `json:"rules,omitempty"`
	// IgnoreRuleFiles keeps AGENTS.md and its kind from the reviewer.
	IgnoreRuleFiles bool `json:"ignoreRuleFiles,omitempty"`
	// UseRepoConfig, in an operator's file, puts the repository's own on top of it.
	UseRepoConfig bool `json:"useRepoConfig,omitempty"`
}

// Rule is guidance for the reviewer, on the files that Paths match or else on all.
type Rule struct {
	Paths    []string `json:"paths,omitempty" format:"glob"`
	Guidance string   `json:"guidance"`
}

// FileProvider is a config file's choice of reviewer. Read the outcome from Settings.Provider.
type FileProvider struct {
	// Name is empty when nobody chose one.
	Name        ProviderName
	Model       string
	Effort      Effort
	CodexConfig CodexConfig
}

// FileReview bounds features and findings.
type FileReview struct {
	MaxContextFiles       int              `json:"maxContextFiles"`
	MaxOwnedFiles         int              `json:"maxOwnedFiles"`
	MaxFindingsPerFeature int              `json:"maxFindingsPerFeature"`
	MinConfidenceToFix    state.Confidence `json:"minConfidenceToFix"`
}

// Git says what fix may do to the repository.
type Git struct {
	RequireCleanWorktreeForFix bool `json:"requireCleanWorktreeForFix"`
	Commit                     bool `json:"commit"`
	OpenPR                     bool `json:"openPr"`
}

// RegistryVerifier turns on the check of claims that an npm version is unpublished.
type RegistryVerifier struct {
	Enabled bool `json:"enabled"`
}

// Lane is a review pass that the operator defines.
type Lane struct {
	Name     string       `json:"name"`
	Guidance string       `json:"guidance,omitempty"`
	Provider ProviderName `json:"provider,omitempty"`
	Model    string       `json:"model,omitempty" format:"model"`
	// BaseURL is the lane's own endpoint. APIKeyEnv and HeadersEnv name the variables that hold its secrets.
	BaseURL    string `json:"baseUrl,omitempty" format:"url"`
	APIKeyEnv  string `json:"apiKeyEnv,omitempty" format:"variable"`
	HeadersEnv string `json:"headersEnv,omitempty" format:"variable"`
	// Command is a linter that prints SARIF. Such a lane has no guidance, provider or model.
	Command string `json:"command,omitempty"`
}

// CodexConfig holds settings for codex by their dotted keys. Each value is a string, a
// number or a boolean, spelled so that it is both JSON and TOML.
type CodexConfig map[string]json.RawMessage

// Overrides returns the settings as sorted key=value arguments for codex's -c option.
func (c CodexConfig) Overrides() []string {
	overrides := make([]string, 0, len(c))
	for _, key := range slices.Sorted(maps.Keys(c)) {
		overrides = append(overrides, key+"="+string(c[key]))
	}
	return overrides
}

// DefaultFile returns the settings that apply where a config file is silent.
func DefaultFile() File {
	return File{
		StateDir: ".clawpatch",
		Include:  []string{"**/*"},
		Exclude:  []string{"node_modules/**", "dist/**", "build/**", "target/**", ".build/**", ".git/**", ".clawpatch/**"},
		Review: FileReview{
			MaxContextFiles:       24,
			MaxOwnedFiles:         12,
			MaxFindingsPerFeature: 10,
			MinConfidenceToFix:    state.ConfidenceMedium,
		},
		Git: Git{RequireCleanWorktreeForFix: true},
	}
}

// storedFile is File as it is written. Its Provider hides that of File.
type storedFile struct {
	SchemaVersion int `json:"schemaVersion"`
	File
	Provider storedProvider `json:"provider"`
}

type storedProvider struct {
	Name ProviderName `json:"name"`
	// Placeholder repeats a Name that nobody chose, and that is there only because
	// clawpatch needs one. It lapses when a person edits Name.
	Placeholder ProviderName         `json:"placeholderName,omitempty"`
	Model       state.OptionalString `json:"model" format:"model"`
	Effort      *Effort              `json:"reasoningEffort"`
	CodexConfig CodexConfig          `json:"codexConfig"`
}

// Encode returns f as JSON that clawpatch accepts too, and that ParseFile reads back as f.
func (f File) Encode() ([]byte, error) {
	stored := storedFile{SchemaVersion: 1, File: f, Provider: storedProvider{
		Name:        f.Provider.Name,
		Model:       state.OptionalString(f.Provider.Model),
		CodexConfig: CodexConfig{},
	}}
	if f.Provider.Name == "" {
		stored.Provider.Name, stored.Provider.Placeholder = ProviderCodex, ProviderCodex
	}
	if f.Provider.Effort != "" {
		stored.Provider.Effort = &f.Provider.Effort
	}
	// clawpatch refuses null for a list or a table.
	maps.Copy(stored.Provider.CodexConfig, f.Provider.CodexConfig)
	stored.Include, stored.Exclude = append([]string{}, f.Include...), append([]string{}, f.Exclude...)

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(stored); err != nil {
		return nil, fmt.Errorf("encode the config file: %w", err)
	}
	return out.Bytes(), nil
}

func (s *storedFile) file() File {
	file := s.File
	file.Provider = FileProvider{Model: string(s.Provider.Model)}
	if len(s.Provider.CodexConfig) > 0 {
		file.Provider.CodexConfig = s.Provider.CodexConfig
	}
	if s.Provider.Name != s.Provider.Placeholder {
		file.Provider.Name = s.Provider.Name
	}
	if s.Provider.Effort != nil {
		file.Provider.Effort = *s.Provider.Effort
	}
	return file
}

// check refuses a lane that could not be run or told from an earlier one.
func (l Lane) check(key string, earlier []Lane) error {
	const longestName = 64
	switch {
	case !isName(l.Name, "_-") || len(l.Name) > longestName:
		return Invalid("%s.name is %s, but takes 1 to %d letters, digits, dashes and underscores", key, quote(l.Name), longestName)
	case slices.ContainsFunc(earlier, func(other Lane) bool { return strings.EqualFold(other.Name, l.Name) }):
		return Invalid("%s.name is %s, but an earlier lane has that name; rename one", key, quote(l.Name))
	case l.Command != "" && (l.Guidance != "" || l.NamesReviewer()):
		return Invalid("%s has a command, so it takes no guidance, provider or model", key)
	case l.namesEndpoint() && l.Provider != "" && !l.Provider.IsEndpoint():
		return Invalid("%s names an endpoint, but its provider %s is not one; leave the provider out", key, l.Provider)
	default:
		return nil
	}
}

// isName reports whether name is letters and digits, with punctuation after the first.
func isName(name, punctuation string) bool {
	for i, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && (i == 0 || !strings.ContainsRune(punctuation, r)) {
			return false
		}
	}
	return name != ""
}
