package config

import (
	"sync"
	"time"
)

// Server configures serve.
type Server struct {
	Listen   string `env:"CLAWPATCH_LISTEN" envDefault:"127.0.0.1:8080"`
	APIToken Secret `env:"CLAWPATCH_API_TOKEN" format:"token"`
	// AllowedRepos holds URLs, paths and patterns of either. AllowedHosts holds names for the Host header.
	AllowedRepos []string `env:"CLAWPATCH_ALLOWED_REPOS"`
	AllowedHosts []string `env:"CLAWPATCH_ALLOWED_HOSTS"`

	// MaxInFlight bounds the calls of all runs, and RunJobs those of one run in one process.
	MaxInFlight int `env:"CLAWPATCH_MAX_IN_FLIGHT" envDefault:"8"`
	RunJobs     int `env:"CLAWPATCH_RUN_JOBS" envDefault:"8" max:"256"`
	// Workers is how many runs one process works on at once.
	Workers   int `env:"CLAWPATCH_WORKERS" envDefault:"4" max:"256"`
	MaxQueued int `env:"CLAWPATCH_MAX_QUEUED" envDefault:"2000"`
	// MaxAttempts counts attempts in a row that made no progress.
	MaxAttempts int           `env:"CLAWPATCH_MAX_ATTEMPTS" envDefault:"5" max:"100"`
	RetryDelay  time.Duration `env:"CLAWPATCH_RETRY_DELAY_MS" envDefault:"5s"`
	// OutageLimit is how long a run waits for a service that is down before its attempts count.
	OutageLimit  time.Duration `env:"CLAWPATCH_OUTAGE_LIMIT_MS" envDefault:"6h" min:"0"`
	FetchTimeout time.Duration `env:"CLAWPATCH_FETCH_TIMEOUT_MS" envDefault:"15m"`
	InboxWait    time.Duration `env:"CLAWPATCH_INBOX_WAIT_MS" envDefault:"1m"`

	Lanes  []string `env:"CLAWPATCH_LANES"`
	Verify bool     `env:"CLAWPATCH_VERIFY"`
	FailOn string   `env:"CLAWPATCH_FAIL_ON" envDefault:"high" oneOf:"critical,high,medium,low,none"`

	GCInterval time.Duration `env:"CLAWPATCH_GC_INTERVAL_MS" envDefault:"1h"`
	KeepFor    time.Duration `env:"CLAWPATCH_KEEP_MS" envDefault:"720h"`
	KeepRuns   int           `env:"CLAWPATCH_KEEP_RUNS" envDefault:"5000"`

	WebhookSecret Secret `env:"CLAWPATCH_WEBHOOK_SECRET"`
	// PushQuiet is how long the review of a push waits for another push.
	PushQuiet time.Duration `env:"CLAWPATCH_PUSH_QUIET_MS" envDefault:"5s" min:"0"`
	// CatchUp is the time between looks for pull requests whose webhook was missed.
	CatchUp time.Duration `env:"CLAWPATCH_CATCH_UP_MS" envDefault:"10m" min:"0"`
	AppID   int           `env:"CLAWPATCH_GITHUB_APP_ID"`
	AppKey  Secret        `env:"CLAWPATCH_GITHUB_APP_KEY"`
}

// reloadPeriod is how long a rotated secret may go unnoticed.
const reloadPeriod = time.Second

// Live is the settings of a process that outlives its NAME_FILE secrets.
type Live struct {
	environ Environ
	flags   Flags

	mu       sync.Mutex
	settings *Settings
	loaded   time.Time
}

// LoadLive is [Load] for settings that are read again while they are in use.
func LoadLive(environ Environ, flags Flags) (*Live, []string, error) {
	settings, warnings, err := Load(environ, flags)
	if err != nil {
		return nil, warnings, err
	}
	return &Live{environ: environ, flags: flags, settings: settings, loaded: time.Now()}, warnings, nil
}

// Current returns the settings, which the caller must not change. While a secret's
// file is missing or empty, as it may be in mid-rotation, the last good ones stand.
func (l *Live) Current() *Settings {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.loaded) >= reloadPeriod {
		if settings, _, err := Load(l.environ, l.flags); err == nil {
			l.settings = settings
		}
		l.loaded = time.Now()
	}
	return l.settings
}

// Environ returns the environment as it was given, with no secret read into it.
func (l *Live) Environ() Environ { return l.environ }

// DecodeJSONText returns JSON that a person saved as UTF-8 with line feeds and plain spaces.
func DecodeJSONText(name string, data []byte) (string, error) {
	content, err := decodeText(name, data)
	return plainSpaces(content), err
}
