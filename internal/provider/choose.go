package provider

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/text"
)

// Choose returns the provider to use, and why.
func Choose(settings config.Provider, environ config.Environ) (name config.ProviderName, reason string) {
	switch {
	case settings.Name != "":
		return settings.Name, "configured"
	case settings.Gateway.BaseURL != "":
		return config.ProviderGateway, "OPENAI_BASE_URL is set"
	case settings.Gateway.Key != "":
		return config.ProviderGateway, "GATEWAY_API_KEY is set"
	}
	if _, err := proc.LookPath("codex", environ.Get("PATH")); err == nil {
		return config.ProviderCodex, "codex is installed"
	}
	if key, found := keyForModel(settings); found {
		return key.provider, key.variable + " and a model are set"
	}
	return config.ProviderBuiltin, "no provider is configured and codex is not installed"
}

// UnusedKey says what to set if the built-in checks were chosen although there is a vendor's key. Else it is "".
func UnusedKey(settings config.Provider, environ config.Environ) string {
	keys := vendorKeys(settings)
	if name, _ := Choose(settings, environ); name != config.ProviderBuiltin || settings.Name != "" || len(keys) == 0 {
		return ""
	}
	return keys[0].variable + " is set but no model is, so it is not used; set CLAWPATCH_MODEL or --model"
}

// vendorKey is a key that selects its vendor.
type vendorKey struct {
	provider config.ProviderName
	variable string
	key      config.Secret
	// serves reports whether a model's name is of the vendor's kind.
	serves bool
}

// vendorKeys lists the keys that are set, in the order in which they are preferred.
func vendorKeys(settings config.Provider) []vendorKey {
	model := strings.ToLower(settings.Model)
	maker, _, dotted := strings.Cut(model, ".")
	isBedrocks := text.StartsWithAny(model, "arn:") || dotted && !strings.ContainsAny(maker, "-/0123456789")
	isOpenAIs := text.StartsWithAny(model, "gpt-", "o1", "o3", "o4")
	vendors := settings.Vendors
	return slices.DeleteFunc([]vendorKey{
		{config.ProviderAnthropic, "ANTHROPIC_API_KEY", settings.Claude.Key, text.StartsWithAny(model, "claude")},
		{config.ProviderGeminiAPI, "GEMINI_API_KEY", settings.Gemini.Key, text.StartsWithAny(model, "gemini", "gemma", "models/")},
		{config.ProviderAzure, "AZURE_OPENAI_API_KEY", vendors.AzureKey, isOpenAIs && vendors.AzureURL != ""},
		{config.ProviderGateway, "OPENAI_API_KEY", settings.Gateway.OpenAIKey, isOpenAIs},
		{config.ProviderBedrock, "AWS_BEARER_TOKEN_BEDROCK", vendors.BedrockKey, isBedrocks},
		{config.ProviderOpenRouter, "OPENROUTER_API_KEY", vendors.OpenRouterKey, strings.Contains(model, "/")},
	}, func(key vendorKey) bool { return key.key == "" })
}

// keyForModel lets the model's name decide among several keys.
func keyForModel(settings config.Provider) (vendorKey, bool) {
	keys := vendorKeys(settings)
	if settings.Model == "" {
		keys = slices.DeleteFunc(keys, func(key vendorKey) bool {
			return key.provider != config.ProviderGateway || settings.Gateway.Model == ""
		})
	}
	if len(keys) == 0 {
		return vendorKey{}, false
	}
	serving := slices.IndexFunc(keys, func(key vendorKey) bool { return key.serves })
	// An Azure deployment can have any name.
	azure := slices.IndexFunc(keys, func(key vendorKey) bool { return key.provider == config.ProviderAzure })
	return keys[max(0, cmp.Or(serving+1, azure+1)-1)], true
}
