package config

import (
	"cmp"
	"time"
)

// Provider says which reviewer to ask, and how.
type Provider struct {
	// Name is empty when nobody chose one.
	Name             ProviderName `env:"CLAWPATCH_PROVIDER"`
	Model            string       `env:"CLAWPATCH_MODEL" format:"model"`
	Effort           Effort       `env:"CLAWPATCH_REASONING_EFFORT"`
	SkipGitRepoCheck bool         `env:"-"`

	// CallsPerMinute is zero for no limit.
	CallsPerMinute int `env:"CLAWPATCH_RPM"`
	Retries        int `env:"CLAWPATCH_REVIEW_RETRIES" envDefault:"1" min:"0" max:"100"`
	// Timeout is zero unless set, as is each provider's own. TimeoutFor picks among them.
	Timeout      time.Duration `env:"CLAWPATCH_PROVIDER_TIMEOUT_MS"`
	CheckTimeout time.Duration `env:"CLAWPATCH_PROVIDER_CHECK_TIMEOUT_MS" envDefault:"10s"`
	PassEnv      []string      `env:"CLAWPATCH_PASS_ENV" format:"names"`
	// Prices holds entries such as "my-model=3/15". PriceOf reads them.
	Prices []string `env:"CLAWPATCH_PRICES" format:"prices"`
	// Fallback holds entries such as "anthropic:my-model". FirstFallback reads them.
	Fallback []string `env:"CLAWPATCH_FALLBACK" format:"fallbacks"`
	// Own is set only by ProviderFor.
	Own OwnEndpoint `env:"-"`

	Gateway  Gateway
	Vendors  Vendors
	Codex    Codex
	Command  Command
	Claude   Claude
	OpenCode OpenCode
	Pi       Pi
	Gemini   Gemini
	ACP      ACP
	Cursor   Cursor
	Grok     Grok
}

// Gateway configures an OpenAI-compatible endpoint. MaxTokens and the fields below it apply to every endpoint.
type Gateway struct {
	BaseURL   string        `env:"OPENAI_BASE_URL" format:"url"`
	Key       Secret        `env:"GATEWAY_API_KEY" format:"token"`
	OpenAIKey Secret        `env:"OPENAI_API_KEY" format:"token" agent:"true"`
	Model     string        `env:"CLAWPATCH_GATEWAY_MODEL" format:"model"`
	MaxTokens int           `env:"CLAWPATCH_GATEWAY_MAX_TOKENS"`
	Timeout   time.Duration `env:"CLAWPATCH_GATEWAY_TIMEOUT_MS"`
	// Silence is zero unless set. SilenceFor has the default.
	Silence time.Duration `env:"CLAWPATCH_GATEWAY_SILENCE_MS"`
	Headers Secret        `env:"CLAWPATCH_GATEWAY_HEADERS" format:"headers"`
	// ContextTokens is the context of a server that cuts a longer prompt without saying so.
	ContextTokens int  `env:"CLAWPATCH_GATEWAY_CONTEXT_TOKENS"`
	NoStream      bool `env:"CLAWPATCH_GATEWAY_NO_STREAM"`
	NoSchema      bool `env:"CLAWPATCH_GATEWAY_NO_SCHEMA"`
}

// Codex configures the codex CLI.
type Codex struct {
	Sandbox string        `env:"CLAWPATCH_CODEX_SANDBOX" oneOf:"read-only,workspace-write,danger-full-access,bypass,none"`
	Key     Secret        `env:"CODEX_API_KEY" format:"token" agent:"true"`
	Timeout time.Duration `env:"CLAWPATCH_CODEX_TIMEOUT_MS"`
	// Config comes from provider.codexConfig in the operator's config file.
	Config CodexConfig `env:"-"`
}

// Command configures the operator's own reviewer program.
type Command struct {
	Line    string        `env:"CLAWPATCH_COMMAND"`
	Timeout time.Duration `env:"CLAWPATCH_COMMAND_TIMEOUT_MS"`
}

// Claude configures the claude CLI.
type Claude struct {
	// Bin is empty for claude on the PATH.
	Bin string `env:"CLAWPATCH_CLAUDE_BIN"`
	// AuthContext is "host" to use the login of the user who runs us.
	AuthContext string        `env:"CLAWPATCH_CLAUDE_AUTH_CONTEXT" oneOf:"isolated,host"`
	Key         Secret        `env:"ANTHROPIC_API_KEY" format:"token" agent:"true"`
	Timeout     time.Duration `env:"CLAWPATCH_CLAUDE_TIMEOUT_MS"`
}

// OpenCode configures the opencode CLI.
type OpenCode struct {
	Timeout time.Duration `env:"CLAWPATCH_OPENCODE_TIMEOUT_MS"`
}

// Pi configures the pi CLI.
type Pi struct {
	Timeout time.Duration `env:"CLAWPATCH_PI_TIMEOUT_MS"`
}

// Gemini configures the gemini CLI.
type Gemini struct {
	Key     Secret        `env:"GEMINI_API_KEY" format:"token" agent:"true"`
	Timeout time.Duration `env:"CLAWPATCH_GEMINI_TIMEOUT_MS"`
}

// ACP configures an agent that speaks the Agent Client Protocol.
type ACP struct {
	Command string `env:"CLAWPATCH_ACP_COMMAND"`
	// PromptRetries is nil unless set. It then stands in for Provider.Retries.
	PromptRetries *int          `env:"CLAWPATCH_ACPX_PROMPT_RETRIES" min:"0" max:"100"`
	Timeout       time.Duration `env:"CLAWPATCH_ACP_TIMEOUT_MS" alias:"CLAWPATCH_ACPX_TIMEOUT_MS,CLAWPATCH_PROTO_TIMEOUT_MS"`
}

// Cursor configures Cursor's agent CLI.
type Cursor struct {
	Experimental bool          `env:"CLAWPATCH_CURSOR_EXPERIMENTAL"`
	AllowWrite   bool          `env:"CLAWPATCH_CURSOR_ALLOW_WRITE"`
	Key          Secret        `env:"CURSOR_API_KEY" format:"token" agent:"true"`
	Timeout      time.Duration `env:"CLAWPATCH_CURSOR_TIMEOUT_MS"`
}

// Grok configures the grok CLI.
type Grok struct {
	Key     Secret        `env:"XAI_API_KEY" format:"token" agent:"true"`
	Timeout time.Duration `env:"CLAWPATCH_GROK_TIMEOUT_MS"`
}

// TimeoutFor returns the time that the named provider has for one question: its own
// timeout, else the general one, else the default.
func (p *Provider) TimeoutFor(name ProviderName) time.Duration {
	const short, long = 180 * time.Second, 300 * time.Second
	if name.IsEndpoint() {
		// SilenceFor is what catches a dead call.
		return cmp.Or(p.Gateway.Timeout, p.Timeout, time.Hour)
	}
	name = name.Canonical()
	own := map[ProviderName]time.Duration{
		ProviderCodex:    p.Codex.Timeout,
		ProviderCommand:  p.Command.Timeout,
		ProviderClaude:   p.Claude.Timeout,
		ProviderOpenCode: p.OpenCode.Timeout,
		ProviderPi:       p.Pi.Timeout,
		ProviderGemini:   p.Gemini.Timeout,
		ProviderACP:      p.ACP.Timeout,
		ProviderCursor:   p.Cursor.Timeout,
		ProviderGrok:     p.Grok.Timeout,
	}[name]
	if name == ProviderClaude || name == ProviderPi || name == ProviderACP {
		return cmp.Or(own, p.Timeout, short)
	}
	return cmp.Or(own, p.Timeout, long)
}

// SilenceFor returns how long the named provider may send nothing, or zero for no limit.
// The default does not shorten a timeout that the user set.
func (p *Provider) SilenceFor(name ProviderName) time.Duration {
	switch {
	case !name.IsEndpoint():
		return 0
	case p.Gateway.Silence == 0 && p.Gateway.Timeout == 0 && p.Timeout == 0:
		return 300 * time.Second
	default:
		return p.Gateway.Silence
	}
}

// RetriesFor returns how often a failed call to the named provider is tried again.
func (p *Provider) RetriesFor(name ProviderName) int {
	if name.Canonical() == ProviderACP && p.ACP.PromptRetries != nil {
		return *p.ACP.PromptRetries
	}
	return p.Retries
}

// ProviderName names a kind of reviewer, as the user spelled it.
type ProviderName string

// The providers. ProviderACPX and ProviderProto are older names for ProviderACP.
const (
	ProviderBuiltin    ProviderName = "builtin"
	ProviderGateway    ProviderName = "gateway"
	ProviderAnthropic  ProviderName = "anthropic"
	ProviderAzure      ProviderName = "azure"
	ProviderGeminiAPI  ProviderName = "gemini-api"
	ProviderBedrock    ProviderName = "bedrock"
	ProviderOpenRouter ProviderName = "openrouter"
	ProviderCodex      ProviderName = "codex"
	ProviderCommand    ProviderName = "command"
	ProviderClaude     ProviderName = "claude"
	ProviderOpenCode   ProviderName = "opencode"
	ProviderPi         ProviderName = "pi"
	ProviderGemini     ProviderName = "gemini"
	ProviderACP        ProviderName = "acp"
	ProviderACPX       ProviderName = "acpx"
	ProviderProto      ProviderName = "proto"
	ProviderCursor     ProviderName = "cursor"
	ProviderGrok       ProviderName = "grok"
)

// Values lists every accepted name.
func (ProviderName) Values() []ProviderName {
	return []ProviderName{
		ProviderBuiltin, ProviderGateway, ProviderCodex, ProviderCommand, ProviderClaude, ProviderOpenCode,
		ProviderPi, ProviderGemini, ProviderACP, ProviderACPX, ProviderProto, ProviderCursor, ProviderGrok,
		ProviderAnthropic, ProviderAzure, ProviderGeminiAPI, ProviderBedrock, ProviderOpenRouter,
	}
}

// IsEndpoint reports whether the provider is a model that is asked over HTTP.
func (n ProviderName) IsEndpoint() bool {
	switch n {
	case ProviderGateway, ProviderAnthropic, ProviderAzure, ProviderGeminiAPI, ProviderBedrock, ProviderOpenRouter:
		return true
	default:
		return false
	}
}

// Canonical returns the provider that an alias stands for, and any other name as it is.
func (n ProviderName) Canonical() ProviderName {
	if n == ProviderACPX || n == ProviderProto {
		return ProviderACP
	}
	return n
}

// Effort says how much a model reasons. Empty leaves it to the provider.
type Effort string

// The reasoning efforts.
const (
	EffortNone    Effort = "none"
	EffortMinimal Effort = "minimal"
	EffortLow     Effort = "low"
	EffortMedium  Effort = "medium"
	EffortHigh    Effort = "high"
	EffortXHigh   Effort = "xhigh"
)

// Values lists the efforts, least first.
func (Effort) Values() []Effort {
	return []Effort{EffortNone, EffortMinimal, EffortLow, EffortMedium, EffortHigh, EffortXHigh}
}
