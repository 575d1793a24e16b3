package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/clawrun/clawrun/internal/lists"
)

// Vendors holds the addresses and keys of the hosted APIs. Other programs read these variables
// too, so an address is checked only when it is used. Anthropic's and Gemini's keys are with their CLIs.
type Vendors struct {
	AnthropicURL  string `env:"ANTHROPIC_BASE_URL" format:"address"`
	AzureURL      string `env:"AZURE_OPENAI_ENDPOINT" format:"address"`
	AzureKey      Secret `env:"AZURE_OPENAI_API_KEY" format:"token" agent:"true"`
	GeminiURL     string `env:"GOOGLE_GEMINI_BASE_URL" format:"address"`
	BedrockKey    Secret `env:"AWS_BEARER_TOKEN_BEDROCK" format:"token" agent:"true"`
	AWSRegion     string `env:"AWS_REGION" alias:"AWS_DEFAULT_REGION"`
	BedrockURL    string `env:"AWS_ENDPOINT_URL_BEDROCK_RUNTIME" format:"address"`
	OpenRouterKey Secret `env:"OPENROUTER_API_KEY" format:"token" agent:"true"`
	OpenRouterURL string `env:"OPENROUTER_BASE_URL" format:"address"`
}

// OwnEndpoint is what a lane puts in place of its provider's address and key.
type OwnEndpoint struct {
	BaseURL string
	Key     Secret
}

// ProviderFor returns the settings of a lane's reviewer. chosen is the run's own provider.
// An address that the lane names gets neither the run's key nor its headers. The error is an *Error.
func (s *Settings) ProviderFor(lane Lane, chosen ProviderName) (Provider, error) {
	p := s.Provider
	name := lane.Provider
	if lane.BaseURL != "" {
		name = cmp.Or(name, ProviderGateway)
	}
	elsewhere := lane.BaseURL != "" || name != "" && name != chosen
	p.Name = cmp.Or(name, chosen)
	if elsewhere {
		p.Model = ""
	}
	if lane.BaseURL != "" || elsewhere && chosen.IsEndpoint() {
		p.Gateway.Headers, p.Gateway.ContextTokens = "", 0
	}
	if elsewhere || lane.namesEndpoint() {
		p.Fallback = nil // The lane may exist to keep code from those vendors.
	}
	if lane.BaseURL != "" {
		p.Gateway.Model = ""
	}
	if lane.namesEndpoint() && !p.Name.IsEndpoint() {
		return p, Invalid("the lane names a key or headers but no endpoint; give it a baseUrl or a provider")
	}
	if name == "" && chosen == ProviderBuiltin {
		p.Name = s.Provider.Name // With the lane's model, a vendor's key may yet select a provider.
	}
	p.Model = cmp.Or(lane.Model, p.Model)
	p.Own = OwnEndpoint{BaseURL: lane.BaseURL, Key: s.LaneSecrets[lane.APIKeyEnv]}
	p.Gateway.Headers = cmp.Or(s.LaneSecrets[lane.HeadersEnv], p.Gateway.Headers)
	for _, variable := range []string{lane.APIKeyEnv, lane.HeadersEnv} {
		if variable != "" && s.LaneSecrets[variable] == "" {
			return p, Invalid("the lane names the variable %s, which is not set", quote(variable))
		}
	}
	return p, nil
}

// FirstFallback returns the settings of the first fallback, whose own are the rest. Another provider gets none of this one's headers.
func (p *Provider) FirstFallback() Provider {
	next := *p
	next.Name, next.Model, _ = parseFallback(p.Fallback[0]) // Load has checked it.
	next.Fallback, next.Gateway.ContextTokens = p.Fallback[1:], 0
	if next.Name != p.Name {
		next.Gateway.Headers = ""
	}
	return next
}

// parseFallback refuses an agent, which needs a checkout that a run with an endpoint may never write.
func parseFallback(entry string) (ProviderName, string, error) {
	given, model, _ := strings.Cut(entry, ":")
	name := ProviderName(strings.ToLower(given))
	if !name.IsEndpoint() || model == "" {
		endpoints := slices.DeleteFunc(name.Values(), func(known ProviderName) bool { return !known.IsEndpoint() })
		return "", "", fmt.Errorf("has %s, but takes PROVIDER:MODEL, where the provider is an endpoint and no agent: %s",
			quote(entry), strings.Join(lists.Strings(endpoints), ", "))
	}
	return name, model, nil
}

// NamesReviewer reports whether the lane has another reviewer than the run's.
func (l Lane) NamesReviewer() bool {
	return l.Provider != "" || l.Model != "" || l.namesEndpoint()
}

func (l Lane) namesEndpoint() bool { return l.BaseURL != "" || l.APIKeyEnv != "" || l.HeadersEnv != "" }

// laneSecrets reads the variables that lanes name. One that is not set matters only if its lane is run.
func laneSecrets(lanes []Lane, environ Environ) (map[string]Secret, error) {
	var secrets map[string]Secret
	for _, lane := range lanes {
		for _, named := range []struct{ name, format string }{{lane.APIKeyEnv, "token"}, {lane.HeadersEnv, "headers"}} {
			if named.name == "" {
				continue
			}
			v := variable{name: named.name, rule: rule{reflect.TypeFor[Secret](), reflect.StructTag(`format:"` + named.format + `"`)}}
			given, err := v.lookUp(environ)
			if err == nil {
				_, err = v.normalize(given.name, given.value)
			}
			if err != nil {
				return nil, err
			}
			if secrets == nil {
				secrets = map[string]Secret{}
			}
			secrets[named.name] = Secret(given.value)
		}
	}
	return secrets, nil
}

// ParseHeaders reads one "Name: value" from each line. A written \n ends a line too, since
// a file of variables cannot hold a line break. The error never repeats the text.
func ParseHeaders(list string) (http.Header, error) {
	headers := http.Header{}
	for line := range strings.Lines(strings.ReplaceAll(list, `\n`, "\n")) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New(`takes one "Name: value" on each line`)
		}
		headers.Add(name, value)
	}
	return headers, nil
}

// EndpointSecrets lists what endpoints are sent that must not be shown, beyond the variables' whole values.
func (p *Provider) EndpointSecrets() []string {
	secrets := append(headerValues(p.Gateway.Headers), p.Own.Key.Reveal())
	v := p.Vendors
	for _, address := range []string{p.Gateway.BaseURL, p.Own.BaseURL, v.AnthropicURL, v.AzureURL, v.GeminiURL, v.BedrockURL, v.OpenRouterURL} {
		secrets = append(secrets, queryKeys(address)...)
	}
	return secrets
}

// headerValues returns each value, and the token in one such as "Bearer TOKEN".
func headerValues(list Secret) []string {
	headers, _ := ParseHeaders(list.Reveal()) // A key is no list, and has none.
	var found []string
	for _, values := range headers {
		for _, value := range values {
			found = append(found, value, value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
	return found
}

// TokensPerPrice is the number of tokens that a Price is for.
const TokensPerPrice = 1e6

// Price is what a million tokens of each kind cost, in US dollars.
type Price struct {
	Input, Output, Cached, CacheWrite float64
}

// PriceOf returns the operator's price for a model, or else the one given for "*".
func (p *Provider) PriceOf(model string) (Price, bool) {
	for _, wanted := range []string{model, "*"} {
		for _, entry := range slices.Backward(p.Prices) {
			if name, price, err := parsePrice(entry); err == nil && strings.EqualFold(name, wanted) {
				return price, true
			}
		}
	}
	return Price{}, false
}

// parsePrice reads MODEL=INPUT/OUTPUT[/CACHED[/CACHE_WRITE]]. What is left out costs as much as input.
func parsePrice(entry string) (model string, price Price, err error) {
	model, list, _ := strings.Cut(entry, "=")
	words := strings.Split(list, "/")
	var numbers []float64
	for _, word := range words {
		if number, err := strconv.ParseFloat(strings.TrimPrefix(word, "$"), 64); err == nil && number >= 0 && !math.IsInf(number, 0) {
			numbers = append(numbers, number)
		}
	}
	if model == "" || len(numbers) != len(words) || len(numbers) < 2 || len(numbers) > 4 {
		return "", price, fmt.Errorf("has %s, but takes MODEL=INPUT/OUTPUT[/CACHED[/CACHE_WRITE]] in dollars for a million tokens, "+
			"such as my-model=3/15/0.3", quote(entry))
	}
	numbers = append(numbers, numbers[0], numbers[0])
	return model, Price{numbers[0], numbers[1], numbers[2], numbers[3]}, nil
}
