package provider

import (
	"testing"

	"github.com/clawrun/clawrun/internal/config"
)

// An identity is in the key of every stored answer. If one changes, its users pay for every review again.
func TestIdentitiesAreThoseOfTheLastRelease(t *testing.T) {
	for name, want := range map[config.ProviderName]string{
		"acp":      "cf654e3b79d26ddc3ec47d86f735a29a",
		"claude":   "94247380e76dc4b4f2bb84bc93813b88",
		"codex":    "4e8bffde0eff1bbec35388a52671824c",
		"command":  "c1dc59d320c0862c3a649f5a721d12f4",
		"cursor":   "e585939eddc41dac57d49de8b601ce93",
		"gateway":  "a85d357142fab31c39d26dce9b85a3cc",
		"gemini":   "25dbd93326cdbdb13e65ca7928c05afb",
		"grok":     "4031f0fbba2727ae20e9e14e23a0cc71",
		"opencode": "e4120119f68e9f8de09c104853961ef7",
		"pi":       "7ec126fc81861d8c3f353d503b5ed5bf",
	} {
		client, err := New(Options{
			PlanOnly: true,
			Environ:  config.Environ{"OPENAI_BASE_URL=http://o.invalid", "ANTHROPIC_BASE_URL=http://a.invalid", "GEMINI_MODEL=g"},
			Settings: config.Provider{
				Name: name, Model: "m", Effort: config.EffortLow,
				Gateway: config.Gateway{BaseURL: "http://g.invalid/v1", MaxTokens: 9},
				Command: config.Command{Line: "review"}, ACP: config.ACP{Command: "agent"}, Cursor: config.Cursor{Experimental: true},
				Codex: config.Codex{Config: config.CodexConfig{"model_provider": []byte(`"mine"`)}},
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		if got := client.Identity(); got != want {
			t.Errorf("%q: %q,", name, got)
		}
	}
}
