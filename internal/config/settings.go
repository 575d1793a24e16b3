// Package config turns flags, variables and the config file into typed settings.
//
// To add a variable, add a tagged field to [Settings] or a struct within it, and a
// row to docs/reference/settings.md. Parsing, errors, [Settings.Describe] and, for a [Secret],
// NAME_FILE and redaction follow from the field's type and these tags:
//
//	env         the variable
//	alias       other names for it, comma-separated; the first that is set wins
//	envDefault  the default, as Go writes it ("10m")
//	min, max    bounds of a number or of milliseconds; min is 1 unless given
//	oneOf       the allowed words, comma-separated
//	format      url, address (a URL that is not checked), token (one word, fit for a header), model,
//	            names (of variables), variable (one name), headers, prices, fallbacks or limit (dollars above zero)
//	agent       "true" for a Secret that agents read from their own environment
package config

import "time"

// Settings holds every setting. Flags beat the environment, which beats the config file.
type Settings struct {
	// StateDir is empty unless a flag or variable gives it. File.StateDir applies then.
	StateDir   string `env:"CLAWPATCH_STATE_DIR"`
	ConfigFile string `env:"CLAWPATCH_CONFIG"`
	CacheDir   string `env:"CLAWPATCH_CACHE_DIR"`

	// Deadline is a run's time budget, or zero for none.
	Deadline time.Duration `env:"CLAWPATCH_DEADLINE_MS"`
	// MaxCost is what a command may spend in US dollars, or zero for no limit.
	MaxCost float64 `env:"CLAWPATCH_MAX_COST" format:"limit"`
	// DiskWait is how long an answer waits for a disk that cannot be written.
	DiskWait      time.Duration `env:"CLAWPATCH_DISK_WAIT_MS" envDefault:"5m" min:"0"`
	ShutdownGrace time.Duration `env:"CLAWPATCH_SHUTDOWN_GRACE_MS" envDefault:"8s"`
	StepSummary   string        `env:"GITHUB_STEP_SUMMARY"`

	Database Database
	Locks    Locks
	Provider Provider
	Review   Review
	Fix      Fix
	GitHub   GitHub
	GitLab   GitLab
	Gitea    Gitea
	Server   Server

	PullRequests PullRequests
	Retention    Retention

	// File is the config file in effect, less what its origin may not set.
	File File `env:"-"`

	// LaneSecrets holds the values of the variables that the file's lanes name.
	LaneSecrets map[string]Secret `env:"-"`

	// Environ is the whole environment, from which child processes get what they need.
	Environ Environ `env:"-"`

	// sources says, by variable name, what gave each setting that is not at its default.
	sources map[string]source
	// fileOrigin names the applied config file.
	fileOrigin string
}

// Database keeps the state in PostgreSQL, if URL is set.
type Database struct {
	URL Secret `env:"CLAWPATCH_DATABASE_URL"`
	// Project is the scope within the database. Empty means the checkout's own.
	Project string        `env:"CLAWPATCH_PROJECT"`
	Wait    time.Duration `env:"CLAWPATCH_DATABASE_WAIT_MS" envDefault:"5m"`
}

// Locks tunes the lease rules. A zero StaleAfter or Grace means the store's default.
type Locks struct {
	StaleAfter time.Duration `env:"CLAWPATCH_LOCK_STALE_MS"`
	Grace      time.Duration `env:"CLAWPATCH_LOCK_GRACE_MS"`
	Wait       time.Duration `env:"CLAWPATCH_LOCK_WAIT_MS" envDefault:"10m" min:"0"`
	Probe      bool          `env:"CLAWPATCH_LOCK_PROBE" envDefault:"true"`
}

// Review bounds what a review sends and keeps.
type Review struct {
	// PromptBytes is the most that one prompt may hold.
	PromptBytes int `env:"CLAWPATCH_PROMPT_BYTES" envDefault:"120000"`
	// Language is that of findings and answers. Empty leaves it to the model.
	Language string `env:"CLAWPATCH_LANGUAGE" format:"language"`
	// MaxFileBytes is the largest file that is read.
	MaxFileBytes int `env:"CLAWPATCH_MAX_FILE_BYTES" envDefault:"2097152"`
	// NPMRegistry is asked only when File.RegistryVerifier is enabled. Empty means npm's own.
	NPMRegistry string `env:"CLAWPATCH_NPM_REGISTRY" format:"url"`
}

// Fix configures fix, undo and open-pr.
type Fix struct {
	ValidationTimeout time.Duration `env:"CLAWPATCH_VALIDATION_TIMEOUT_MS" envDefault:"10m"`
	PushTimeout       time.Duration `env:"CLAWPATCH_GIT_PUSH_TIMEOUT_MS" envDefault:"10m"`
	PRCreateTimeout   time.Duration `env:"CLAWPATCH_GH_PR_CREATE_TIMEOUT_MS" envDefault:"5m"`
	// GH is the GitHub CLI's program.
	GH string `env:"CLAWPATCH_GH" envDefault:"gh"`
	// SigningKey signs the manifests that undo trusts.
	SigningKey Secret `env:"CLAWPATCH_SIGNING_KEY"`
}

// Retention says for how many days gc keeps things.
type Retention struct {
	RunDays    int `env:"CLAWPATCH_KEEP_RUNS_DAYS" envDefault:"90" max:"36500"`
	AnswerDays int `env:"CLAWPATCH_KEEP_ANSWERS_DAYS" envDefault:"180" max:"36500"`
	RescueDays int `env:"CLAWPATCH_KEEP_RESCUES_DAYS" envDefault:"30" max:"36500"`
}

// GitHub holds the variables that GitHub Actions sets.
type GitHub struct {
	Token      Secret `env:"GITHUB_TOKEN" alias:"GH_TOKEN" format:"token"`
	APIURL     string `env:"GITHUB_API_URL" format:"url"`
	Repository string `env:"GITHUB_REPOSITORY"`
	EventPath  string `env:"GITHUB_EVENT_PATH"`
	Ref        string `env:"GITHUB_REF"`
}

// Flags holds the command-line flags that override a variable. A zero value is not given.
type Flags struct {
	StateDir         string
	ConfigFile       string
	Provider         string
	Model            string
	Effort           string
	SkipGitRepoCheck bool
	CallsPerMinute   int
}
