package chat

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// vendor says where an endpoint is and how it is addressed.
type vendor struct {
	model, baseURL string
	// basePath completes the path of baseURL. Users give it with or without the API's own prefix.
	basePath func(given string) string
	key      config.Secret
	// keyHeader is empty for a bearer token.
	keyHeader string
	// urlSetting and keySetting name what the user must check.
	urlSetting, keySetting string
	speaksMessages         bool
	// marksCache is for a chat completions API whose model caches only what is marked.
	marksCache bool
}

func vendorFor(settings config.Provider) (vendor, *attempt.Error) {
	v, defaultURL := describeVendor(settings)
	if own := settings.Own; own.BaseURL != "" {
		v.baseURL, v.key, v.urlSetting, v.keySetting = own.BaseURL, own.Key, "the lane's baseUrl", "the lane's apiKeyEnv"
	} else if own.Key != "" {
		v.key, v.keySetting = own.Key, "the lane's apiKeyEnv"
	}
	switch {
	case v.baseURL == "" && defaultURL == "":
		return v, attempt.Fail(attempt.Unavailable, "no endpoint: set %s", missingURL(settings.Name))
	case v.baseURL == "" && v.key == "":
		return v, attempt.Fail(attempt.Unavailable, "no key: set %s", v.keySetting)
	case v.model == "" && settings.Name != config.ProviderGateway:
		return v, attempt.Fail(attempt.Unavailable, "no model: set CLAWPATCH_MODEL or --model")
	}
	v.baseURL = cmp.Or(v.baseURL, defaultURL)
	return v, nil
}

func describeVendor(settings config.Provider) (v vendor, defaultURL string) {
	v = vendor{model: settings.Model, basePath: func(given string) string { return given }}
	switch settings.Name {
	case config.ProviderAnthropic:
		v.baseURL, v.urlSetting = settings.Vendors.AnthropicURL, "ANTHROPIC_BASE_URL"
		v.key, v.keySetting, v.keyHeader = settings.Claude.Key, "ANTHROPIC_API_KEY", "X-Api-Key"
		v.basePath, v.speaksMessages = endingIn("/v1"), true
		return v, "https://api.anthropic.com"
	case config.ProviderAzure:
		v.baseURL, v.urlSetting = settings.Vendors.AzureURL, "AZURE_OPENAI_ENDPOINT"
		v.key, v.keySetting, v.keyHeader = settings.Vendors.AzureKey, "AZURE_OPENAI_API_KEY", "Api-Key"
		v.basePath = azurePath
		return v, ""
	case config.ProviderGeminiAPI:
		v.baseURL, v.urlSetting = settings.Vendors.GeminiURL, "GOOGLE_GEMINI_BASE_URL"
		v.key, v.keySetting = settings.Gemini.Key, "GEMINI_API_KEY"
		v.basePath = endingIn("/v1beta/openai")
		return v, "https://generativelanguage.googleapis.com"
	case config.ProviderBedrock:
		v.baseURL, v.urlSetting = settings.Vendors.BedrockURL, "AWS_REGION"
		v.key, v.keySetting = settings.Vendors.BedrockKey, "AWS_BEARER_TOKEN_BEDROCK"
		v.basePath = endingIn("/openai/v1")
		// Bedrock serves Claude only through the Messages API.
		if strings.Contains(v.model, "anthropic.") {
			v.basePath, v.keyHeader, v.speaksMessages = endingIn("/anthropic/v1"), "X-Api-Key", true
		}
		if region := settings.Vendors.AWSRegion; region != "" && strings.Trim(region, "abcdefghijklmnopqrstuvwxyz0123456789-") == "" {
			return v, "https://bedrock-runtime." + region + ".amazonaws.com"
		}
		return v, ""
	case config.ProviderOpenRouter:
		v.baseURL, v.urlSetting = settings.Vendors.OpenRouterURL, "OPENROUTER_BASE_URL"
		v.key, v.keySetting = settings.Vendors.OpenRouterKey, "OPENROUTER_API_KEY"
		v.marksCache = strings.Contains(v.model, "anthropic/")
		return v, "https://openrouter.ai/api/v1"
	default:
		gateway := settings.Gateway
		v.model, v.baseURL, v.urlSetting = cmp.Or(settings.Model, gateway.Model), gateway.BaseURL, "OPENAI_BASE_URL"
		v.key, v.keySetting = cmp.Or(gateway.Key, gateway.OpenAIKey), "GATEWAY_API_KEY or OPENAI_API_KEY"
		// A gateway's key is never sent to OpenAI by default.
		if gateway.Key != "" || gateway.OpenAIKey == "" {
			return v, ""
		}
		return v, "https://api.openai.com/v1"
	}
}

func missingURL(name config.ProviderName) string {
	switch name {
	case config.ProviderAzure:
		return "AZURE_OPENAI_ENDPOINT, such as https://NAME.openai.azure.com"
	case config.ProviderBedrock:
		return "AWS_REGION, such as us-east-1"
	default:
		return "OPENAI_BASE_URL, such as http://localhost:11434/v1"
	}
}

// endingIn adds to a path as much of the suffix as it lacks.
func endingIn(suffix string) func(string) string {
	return func(given string) string {
		given = strings.TrimRight(given, "/")
		for end := len(suffix); end > 0; end = strings.LastIndexByte(suffix[:end], '/') {
			if before, found := strings.CutSuffix(given, suffix[:end]); found {
				return before + suffix
			}
		}
		return given + suffix
	}
}

// azurePath also takes the address of one deployment, which Azure's portal offers to copy.
func azurePath(given string) string {
	given = strings.TrimSuffix(strings.TrimRight(given, "/"), "/chat/completions")
	if strings.Contains(given, "/openai/deployments/") {
		return given
	}
	return endingIn("/openai/v1")(given)
}

// base returns the URL below which the API lies. The error never repeats it, since it may hold a key.
func (v vendor) base() (*url.URL, *attempt.Error) {
	parsed, err := url.Parse(v.baseURL)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.User != nil {
		return nil, attempt.Fail(attempt.Unavailable, "%s is not an http or https URL without credentials", v.urlSetting)
	}
	return &url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: v.basePath(parsed.Path), RawQuery: parsed.RawQuery}, nil
}
