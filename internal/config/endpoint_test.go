package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestPrices(t *testing.T) {
	p := load(t, Flags{}, "CLAWPATCH_PRICES=a/b:1=$3/15, c=1/2/0.1/1.25,*=9/9").Provider
	for model, want := range map[string]Price{"A/b:1": {3, 15, 3, 3}, "c": {1, 2, 0.1, 1.25}, "": {9, 9, 9, 9}} {
		got, _ := p.PriceOf(model)
		equal(t, model, got, want)
	}
	for _, bad := range []string{"m", "m=1", "=1/2", "m=1/x", "m=-1/2", "m=1/NaN", "m=1/Inf", "m=1/2/3/4/5"} {
		_, _, err := Load(Environ{"CLAWPATCH_PRICES=" + bad}, Flags{})
		wantInvalid(t, err, "CLAWPATCH_PRICES", "MODEL=INPUT/OUTPUT")
	}
}

func TestHeadersAndAddressesHideTheirSecrets(t *testing.T) {
	s := load(t, Flags{}, `CLAWPATCH_GATEWAY_HEADERS=X-A: Bearer hunter2\nX-B: hunter3`, "ANTHROPIC_BASE_URL=https://u:hunter4@a.invalid?key=hunter5")
	equal(t, "redacted", s.Redact("hunter2 hunter3 hunter5"), "[redacted] [redacted] [redacted]")
	for _, setting := range s.Describe() {
		equal(t, setting.Name+" shows a secret", strings.Contains(setting.Value, "hunter"), false)
	}
	_, _, err := Load(Environ{"CLAWPATCH_GATEWAY_HEADERS=X-A=hunter2"}, Flags{})
	wantInvalid(t, err, "CLAWPATCH_GATEWAY_HEADERS", "Name: value")
	equal(t, "the error repeats it", strings.Contains(err.Error(), "hunter2"), false)
}

func TestALanesReviewer(t *testing.T) {
	s := load(t, Flags{Model: "strong"}, "CLAWPATCH_GATEWAY_HEADERS=X-Run: 1", "OWN_HEADERS=X-Own: 1",
		"OWN_FILE="+writeFile(t, filepath.Join(t.TempDir(), "key"), "the-lanes-key\n"))
	apply(t, s, `{"lanes": [
		{"name": "same", "model": "cheap"},
		{"name": "vendor", "provider": "openrouter"},
		{"name": "bare", "baseUrl": "http://a.invalid"},
		{"name": "own", "baseUrl": "http://a.invalid", "provider": "anthropic", "apiKeyEnv": "OWN", "headersEnv": "OWN_HEADERS"},
		{"name": "unset", "apiKeyEnv": "MISSING"}]}`, Operator)
	for i, want := range []string{"anthropic|cheap|||X-Run: 1", "openrouter||||", "gateway||http://a.invalid||", "anthropic||http://a.invalid|the-lanes-key|X-Own: 1"} {
		p, err := s.ProviderFor(s.File.Lanes[i], ProviderAnthropic)
		equal(t, "error", err, nil)
		equal(t, s.File.Lanes[i].Name, strings.Join([]string{string(p.Name), p.Model, p.Own.BaseURL, p.Own.Key.Reveal(), p.Gateway.Headers.Reveal()}, "|"), want)
	}
	_, err := s.ProviderFor(s.File.Lanes[4], ProviderAnthropic)
	wantInvalid(t, err, "MISSING", "not set")
	equal(t, "redacted", s.Redact("the-lanes-key"), redacted)

	for lane, words := range map[string]string{
		`"apiKeyEnv": "sk-hunter2"`:                          "name of a variable",
		`"baseUrl": "http://a.invalid", "provider": "codex"`: "is not one",
	} {
		_, _, err := ParseFile("c.json", []byte(`{"lanes": [{"name": "a", `+lane+`}]}`))
		wantInvalid(t, err, words)
		equal(t, "the error repeats a key", strings.Contains(err.Error(), "hunter2"), false)
	}
}

func TestOnlyALaneAtTheRunsOwnEndpointHasItsFallbacks(t *testing.T) {
	s := load(t, Flags{}, "CLAWPATCH_FALLBACK= Anthropic:claude-x,\r\n gateway:qwen3:8b")
	for lane, want := range map[Lane]int{{Model: "cheap"}: 2, {Provider: ProviderCodex}: 0, {BaseURL: "http://a.invalid"}: 0} {
		p, _ := s.ProviderFor(lane, ProviderGateway)
		equal(t, "fallbacks", len(p.Fallback), want)
	}
	first := s.Provider.FirstFallback()
	equal(t, "provider", first.Name, ProviderAnthropic)
	equal(t, "model", first.FirstFallback().Model, "qwen3:8b")
}
