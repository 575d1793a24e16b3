package provider

import (
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/config"
)

// acpScript opens a session and reads the prompt. The SDK numbers its requests from 1.
const acpScript = `
say() { echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}}}}'; }
end() { echo '{"jsonrpc":"2.0","id":3,"result":{"stopReason":"'"$1"'"}}'; }
echo "a banner"
read -r _; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"authMethods":[]}}'
read -r _; echo '{"jsonrpc":"2.0","id":2,"result":{"sessionId":"s"}}'
read -r _
`

func TestACPTakesABurstOfTokens(t *testing.T) {
	options := fakeAgent(t, config.ProviderACP, acpScript+`say "{"; yes "$(say x)" | head -n 3000; end end_turn`)
	if reply, _, err := ask(t, options, Request{}); err != nil || len(reply) != 3001 {
		t.Errorf("got %d bytes, %v", len(reply), err)
	}
}

func TestACPFailures(t *testing.T) {
	for script, kind := range map[string]Kind{
		`exit 3`:                                     Failed,
		acpScript + `say "{}"; exit 0`:               Failed,
		acpScript + `say "{}"; end max_tokens`:       Malformed,
		acpScript + `say "status 429"; end end_turn`: Malformed,
		acpScript + `cat /dev/zero`:                  Malformed,
		acpScript + `echo '{"jsonrpc":"2.0","id":3,"error":{"code":-32000,"message":"log in"}}'; cat`: Auth,
	} {
		_, _, err := ask(t, fakeAgent(t, config.ProviderACP, script), Request{})
		wantFailure(t, err, kind)
	}

	// This one stops reading, so that the write of a long prompt blocks.
	options := fakeAgent(t, config.ProviderACP, strings.TrimSuffix(acpScript, "read -r _\n")+"sleep 60")
	options.Settings.Timeout = 300 * time.Millisecond
	_, _, err := ask(t, options, Request{Prompt: strings.Repeat("x", 1<<20)})
	wantFailure(t, err, Timeout)
}
