package chat

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

const openAIURL, azureDeployments = "https://api.openai.com/v1", "/openai/deployments/"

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
	// api is the one that is tried first.
	api api
	// neverCuts is for a vendor's own service, which refuses a prompt that is too long.
	neverCuts bool
	// sign, if set, stands in for a missing key.
	sign signFunc
	// marksCache is for a chat completions API whose model caches only what is marked.
	marksCache bool
}

func vendorFor(settings config.Provider) (vendor, *attempt.Error) {
	v, defaultURL := describeVendor(settings)
	if own := settings.Own; own.BaseURL != "" {
		v.baseURL, v.key, v.urlSetting, v.keySetting = own.BaseURL, own.Key, "the lane's baseUrl", "the lane's apiKeyEnv"
		v.sign = nil
	} else if own.Key != "" {
		v.key, v.keySetting = own.Key, "the lane's apiKeyEnv"
	}
	switch {
	case v.baseURL == "" && defaultURL == "":
		return v, attempt.Fail(attempt.Unavailable, "no endpoint: set %s", missingURL(settings.Name))
	case v.baseURL == "" && v.key == "" && v.sign == nil:
		return v, attempt.Fail(attempt.Unavailable, "no key: set %s", v.keySetting)
	case v.model == "" && settings.Name != config.ProviderGateway:
		return v, attempt.Fail(attempt.Unavailable, "no model: set CLAWPATCH_MODEL or --model")
	}
	v.baseURL = cmp.Or(v.baseURL, defaultURL)
	address, _, _ := strings.Cut(v.baseURL, "?")
	isOpenAIs := settings.Name == config.ProviderAzure || strings.HasPrefix(address, openAIURL) || strings.Contains(address, ".openai.azure.com/")
	if v.api == completionsAPI && !strings.Contains(address, azureDeployments) &&
		(isOpenAIs || strings.HasSuffix(strings.TrimRight(address, "/"), "/responses")) {
		v.api = responsesAPI
	}
	// OpenRouter takes the middle out of a prompt for a model with little context.
	v.neverCuts = isOpenAIs || v.baseURL == defaultURL && settings.Name != config.ProviderOpenRouter
	return v, nil
}

func describeVendor(settings config.Provider) (v vendor, defaultURL string) {
	v = vendor{model: settings.Model, basePath: withoutAPI}
	switch settings.Name {
	case config.ProviderAnthropic:
		v.baseURL, v.urlSetting = settings.Vendors.AnthropicURL, "ANTHROPIC_BASE_URL"
		v.key, v.keySetting, v.keyHeader = settings.Claude.Key, "ANTHROPIC_API_KEY", "X-Api-Key"
		v.basePath, v.api = endingIn("/v1"), messagesAPI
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
		v.basePath, v.sign = endingIn("/openai/v1"), awsSigner(settings.Vendors.AWSRegion)
		// Bedrock serves Claude only through the Messages API.
		if strings.Contains(v.model, "anthropic.") {
			v.basePath, v.keyHeader, v.api = endingIn("/anthropic/v1"), "X-Api-Key", messagesAPI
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
		return v, openAIURL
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

// withoutAPI takes a path that was copied with the name of the API at its end.
func withoutAPI(given string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(given, "/"), "/chat/completions"), "/responses")
}

// azurePath also takes the addresses that Azure's portal offers to copy, which go with a dated api-version.
func azurePath(given string) string {
	if strings.Contains(given, azureDeployments) || strings.Contains(given, "/openai/responses") {
		return withoutAPI(given)
	}
	return endingIn("/openai/v1")(withoutAPI(given))
}

// target returns the address of an API. Azure has Responses beside its deployments, and not in their api-version.
func target(base *url.URL, path string) string {
	if root, _, found := strings.Cut(base.Path, azureDeployments); found && path == (responses{}).path() {
		query := base.Query()
		query.Del("api-version")
		base = &url.URL{Scheme: base.Scheme, Host: base.Host, Path: root + "/openai/v1", RawQuery: query.Encode()}
	}
	return base.JoinPath(path).String()
}

// base returns the URL below which the API lies. The error never repeats it, since it may hold a key.
func (v vendor) base() (*url.URL, *attempt.Error) {
	parsed, err := url.Parse(v.baseURL)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.User != nil {
		return nil, attempt.Fail(attempt.Unavailable, "%s is not an http or https URL without credentials", v.urlSetting)
	}
	return &url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: v.basePath(parsed.Path), RawQuery: parsed.RawQuery}, nil
}
