package chat

import (
	"testing"

	"github.com/clawrun/clawrun/internal/config"
)

func TestWhatIsKnownOfAnAddress(t *testing.T) {
	for _, test := range []struct {
		name      config.ProviderName
		address   string
		api       api
		neverCuts bool
	}{
		{config.ProviderGateway, "", responsesAPI, true},
		{config.ProviderGateway, "https://api.openai.com/v1/", responsesAPI, true},
		{config.ProviderGateway, "https://a.openai.azure.com/openai/v1", responsesAPI, true},
		{config.ProviderGateway, "http://localhost:8000/v1", completionsAPI, false},
		{config.ProviderGateway, "http://localhost:8000/v1/responses", responsesAPI, false},
		{config.ProviderAnthropic, "", messagesAPI, true},
		{config.ProviderAnthropic, "http://localhost:11434", messagesAPI, false},
		{config.ProviderOpenRouter, "", completionsAPI, false},
	} {
		v, failed := vendorFor(config.Provider{
			Name: test.name, Model: "m", Gateway: config.Gateway{BaseURL: test.address, OpenAIKey: "k"},
			Claude: config.Claude{Key: "k"}, Vendors: config.Vendors{AnthropicURL: test.address, OpenRouterKey: "k"},
		})
		if failed != nil || v.api != test.api || v.neverCuts != test.neverCuts {
			t.Errorf("%+v: got %+v, %v", test, v, failed)
		}
	}
}

func TestALanesAddressIsNotSignedForAWS(t *testing.T) {
	v, failed := vendorFor(config.Provider{Name: config.ProviderBedrock, Model: "m", Own: config.OwnEndpoint{BaseURL: "http://localhost"}})
	if failed != nil || v.sign != nil {
		t.Errorf("got %+v, %v", v, failed)
	}
}
