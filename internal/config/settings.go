// Package config turns flags, variables and the config file into typed settings.
package config

import "time"

// Settings holds every setting. Flags beat the environment, which beats the config file.
type Settings struct {
	StateDir   string `env:"CLAWPATCH_STATE_DIR"`
	ConfigFile string `env:"CLAWPATCH_CONFIG"`
	CacheDir   string `env:"CLAWPATCH_CACHE_DIR"`

	ShutdownGrace time.Duration `env:"CLAWPATCH_SHUTDOWN_GRACE_MS"`
	StepSummary   string        `env:"GITHUB_STEP_SUMMARY"`

	Locks    Locks
	Provider Provider
	Review   Review

	// Environ is the whole environment, from which child processes get what they need.
	Environ Environ `env:"-"`
}

// Locks tunes the lease rules. A zero StaleAfter or Grace means the store's default.
type Locks struct {
	StaleAfter time.Duration `env:"CLAWPATCH_LOCK_STALE_MS"`
	Grace      time.Duration `env:"CLAWPATCH_LOCK_GRACE_MS"`
	Wait       time.Duration `env:"CLAWPATCH_LOCK_WAIT_MS"`
	Probe      bool          `env:"CLAWPATCH_LOCK_PROBE"`
}

// Provider says which reviewer to ask, and how.
type Provider struct {
	// Name is empty when nobody chose one.
	Name             ProviderName `env:"CLAWPATCH_PROVIDER"`
	Model            string       `env:"CLAWPATCH_MODEL"`
	Effort           Effort       `env:"CLAWPATCH_REASONING_EFFORT"`
	SkipGitRepoCheck bool         `env:"-"`

	// CallsPerMinute is zero for no limit.
	CallsPerMinute int           `env:"CLAWPATCH_RPM"`
	Retries        int           `env:"CLAWPATCH_REVIEW_RETRIES"`
	Timeout        time.Duration `env:"CLAWPATCH_PROVIDER_TIMEOUT_MS"`
	CheckTimeout   time.Duration `env:"CLAWPATCH_PROVIDER_CHECK_TIMEOUT_MS"`
	PassEnv        []string      `env:"CLAWPATCH_PASS_ENV"`

	Gateway Gateway
	Codex   Codex
	Command Command
}

// Gateway configures an OpenAI-compatible endpoint.
type Gateway struct {
	BaseURL   string        `env:"OPENAI_BASE_URL"`
	Key       Secret        `env:"GATEWAY_API_KEY"`
	OpenAIKey Secret        `env:"OPENAI_API_KEY"`
	Model     string        `env:"CLAWPATCH_GATEWAY_MODEL"`
	MaxTokens int           `env:"CLAWPATCH_GATEWAY_MAX_TOKENS"`
	Timeout   time.Duration `env:"CLAWPATCH_GATEWAY_TIMEOUT_MS"`
}

// Codex configures the codex CLI.
type Codex struct {
	Sandbox string        `env:"CLAWPATCH_CODEX_SANDBOX"`
	Timeout time.Duration `env:"CLAWPATCH_CODEX_TIMEOUT_MS"`
}

// Command configures the operator's own reviewer program.
type Command struct {
	Line    string        `env:"CLAWPATCH_COMMAND"`
	Timeout time.Duration `env:"CLAWPATCH_COMMAND_TIMEOUT_MS"`
}

// Review bounds what a review sends and keeps.
type Review struct {
	// PromptBytes is the most that one prompt may hold.
	PromptBytes int `env:"CLAWPATCH_PROMPT_BYTES"`
	// MaxFileBytes is the largest file that is read.
	MaxFileBytes int `env:"CLAWPATCH_MAX_FILE_BYTES"`
}

// ProviderName names a kind of reviewer.
type ProviderName string

// The providers.
const (
	ProviderBuiltin ProviderName = "builtin"
	ProviderGateway ProviderName = "gateway"
	ProviderCodex   ProviderName = "codex"
	ProviderCommand ProviderName = "command"
)

// Effort is a reasoning effort: none, minimal, low, medium, high or xhigh.
type Effort string

// Secret is a credential. Formatting or logging it never shows the value.
type Secret string

// Reveal returns the value, for the one place that sends it.
func (s Secret) Reveal() string { return string(s) }

// String hides the value.
func (Secret) String() string { return "[redacted]" }

// Environ is an environment as NAME=value entries.
type Environ []string
