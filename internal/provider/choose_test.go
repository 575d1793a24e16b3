package provider

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/config"
)

// These tests make no call: an endpoint's version is its address.
func TestChoiceAndAddress(t *testing.T) {
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "codex"), nil, 0o755); err != nil {
		t.Fatal(err)
	}
	const azure = "AZURE_OPENAI_API_KEY=k AZURE_OPENAI_ENDPOINT=https://r.invalid"
	const allKeys = "ANTHROPIC_API_KEY=k GEMINI_API_KEY=k OPENAI_API_KEY=k OPENROUTER_API_KEY=k AWS_BEARER_TOKEN_BEDROCK=k AWS_REGION=eu-west-1"
	for _, test := range []struct{ variables, model, want string }{
		{allKeys, "claude-x", "anthropic https://api.anthropic.com/v1/"},
		{allKeys, "gemini-2.5-pro", "gemini-api https://generativelanguage.googleapis.com/v1beta/openai/"},
		{allKeys, "gpt-4.1", "gateway https://api.openai.com/v1/"},
		{allKeys, "anthropic/claude-4.5", "openrouter https://openrouter.ai/api/v1/"},
		{allKeys, "eu.anthropic.claude-x", "bedrock https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic/v1/"},
		{allKeys, "openai.gpt-oss-20b-1:0", "bedrock https://bedrock-runtime.eu-west-1.amazonaws.com/openai/v1/"},
		{allKeys + " " + azure, "ours", "azure https://r.invalid/openai/v1/"},
		{azure + "/openai/", "ours", "azure https://r.invalid/openai/v1/"},
		{azure + "/openai/deployments/d/chat/completions?api-version=1", "d", "azure https://r.invalid/openai/deployments/d/"},
		{"ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=http://p.invalid/a/v1/", "any", "anthropic http://p.invalid/a/v1/"},
		{"OPENAI_API_KEY=k CLAWPATCH_GATEWAY_MODEL=m", "", "gateway https://api.openai.com/v1/"},

		{allKeys + " OPENAI_BASE_URL=http://g.invalid", "claude-x", "gateway http://g.invalid/"},
		{allKeys + " ANTHROPIC_BASE_URL=not-a-url PATH=" + bin, "claude-x", "codex"},
		{allKeys + " CLAWPATCH_PROVIDER=builtin", "", "builtin"},
		{"", "claude-x", "builtin"},
		{"GEMINI_API_KEY=k", "", "builtin GEMINI_API_KEY is set but no model is, so it is not used; set CLAWPATCH_MODEL or --model"},

		{"AZURE_OPENAI_API_KEY=k", "m", "azure azure: no endpoint: set AZURE_OPENAI_ENDPOINT, such as https://NAME.openai.azure.com"},
		{"AWS_BEARER_TOKEN_BEDROCK=k AWS_REGION=x.invalid/", "m", "bedrock bedrock: no endpoint: set AWS_REGION, such as us-east-1"},
		{"CLAWPATCH_PROVIDER=anthropic", "m", "anthropic anthropic: no key: set ANTHROPIC_API_KEY"},
		{"CLAWPATCH_PROVIDER=anthropic ANTHROPIC_API_KEY=k", "", "anthropic anthropic: no model: set CLAWPATCH_MODEL or --model"},
		{"ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=https://u:pw@p.invalid", "m",
			"anthropic anthropic: ANTHROPIC_BASE_URL is not an http or https URL without credentials"},
	} {
		settings, _, err := config.Load(strings.Fields(test.variables), config.Flags{Model: test.model})
		if err != nil {
			t.Fatal(err)
		}
		name, _ := Choose(settings.Provider, settings.Environ)
		detail := UnusedKey(settings.Provider, settings.Environ)
		if name.IsEndpoint() {
			if client, err := New(Options{Settings: settings.Provider}); err != nil {
				detail = err.Error()
			} else {
				detail, _ = client.Version(t.Context())
			}
		}
		if got := strings.TrimSpace(string(name) + " " + detail); got != test.want {
			t.Errorf("%s with %q: got %q, want %q", test.variables, test.model, got, test.want)
		}
	}
}
