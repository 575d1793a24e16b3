package provider

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/config"
)

// These tests use shell scripts in place of the agents. test/agents runs the real ones.

func writeScript(t *testing.T, dir, name, body string) {
	t.Helper()
	// A fork elsewhere could hold a file that we wrote open, and make it unrunnable.
	write := exec.Command("/bin/sh", "-c", `cat >"$0" && chmod +x "$0"`, filepath.Join(dir, name))
	write.Stdin = strings.NewReader("#!/bin/sh\n" + body)
	if err := write.Run(); err != nil {
		t.Fatal(err)
	}
}

// fakeAgent installs a script under the name of an agent.
func fakeAgent(t *testing.T, name config.ProviderName, body string) Options {
	bin := t.TempDir()
	program := string(name)
	if name == config.ProviderCursor {
		program = "cursor-agent"
	}
	writeScript(t, bin, program, body)
	checkout, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return Options{
		Settings: config.Provider{
			Name: name, Cursor: config.Cursor{Experimental: true},
			Command: config.Command{Line: filepath.Join(bin, program)}, ACP: config.ACP{Command: program},
		},
		Environ: config.Environ{"PATH=" + bin + ":/usr/bin:/bin", "TMPDIR=" + t.TempDir()}, Dir: checkout, IsGit: true,
	}
}

func TestChoose(t *testing.T) {
	installed := fakeAgent(t, config.ProviderCodex, "").Environ
	checkout := t.TempDir()
	writeScript(t, checkout, "codex", "")
	t.Chdir(checkout)
	for _, test := range []struct {
		settings config.Provider
		environ  config.Environ
		want     config.ProviderName
	}{
		{config.Provider{Name: config.ProviderPi, Gateway: config.Gateway{Key: "k"}}, installed, config.ProviderPi},
		{config.Provider{Gateway: config.Gateway{Key: "k"}}, installed, config.ProviderGateway},
		{config.Provider{Gateway: config.Gateway{BaseURL: "u"}}, installed, config.ProviderGateway},
		{config.Provider{Gateway: config.Gateway{OpenAIKey: "k"}}, installed, config.ProviderCodex},
		{config.Provider{}, config.Environ{"PATH=.:"}, config.ProviderBuiltin},
	} {
		if got, reason := Choose(test.settings, test.environ); got != test.want || reason == "" {
			t.Errorf("got %s (%s), want %s", got, reason, test.want)
		}
	}
}

func TestAProviderThatIsNotSetUpIsUnavailable(t *testing.T) {
	for _, name := range config.ProviderName("").Values() {
		options := Options{Settings: config.Provider{Name: name}, Environ: config.Environ{"PATH=" + t.TempDir()}, Dir: t.TempDir()}
		// This key must not go to OpenAI for want of an endpoint.
		options.Settings.Gateway.Key = testKey
		client, err := New(options)
		if err == nil {
			_, err = client.Version(t.Context())
			wantFailure(t, err, Unavailable)
			_, err = client.Ask(t.Context(), Request{})
		}
		if failed := wantFailure(t, err, Unavailable, string(name)); !failed.StopsRun() {
			t.Errorf("%s: the run goes on", name)
		}
	}
}

func TestCommand(t *testing.T) {
	options := fakeAgent(t, config.ProviderCommand, `head -n 1; echo "$CLAWPATCH_SCHEMA_NAME $CLAWPATCH_EDIT $PWD"`)
	if reply, _, err := ask(t, options, Request{Prompt: "the prompt"}); err != nil || reply != "the prompt\nreview false "+options.Dir+"\n" {
		t.Errorf("got %q, %v", reply, err)
	}
	_, _, err := ask(t, options, Request{Edit: true})
	wantFailure(t, err, Failed, "directory of its own")

	options = fakeAgent(t, config.ProviderCommand, `sleep 60`)
	options.Settings.Timeout = 50 * time.Millisecond
	_, _, err = ask(t, options, Request{})
	wantFailure(t, err, Timeout, "timed out")
}

func TestNoProgramOfTheCheckoutIsFoundThroughPath(t *testing.T) {
	for _, path := range []string{".:/usr/bin:/bin", ":/usr/bin:/bin", "."} {
		options := fakeAgent(t, config.ProviderCommand, "")
		writeScript(t, options.Dir, "planted", "echo ran")
		options.Settings.Command.Line, options.Environ = "planted", config.Environ{"PATH=" + path}
		_, _, err := ask(t, options, Request{})
		wantFailure(t, err, Unavailable)
	}
}

func TestEachAgentGetsOnlyWhatItNeeds(t *testing.T) {
	for name, own := range map[config.ProviderName]string{
		"command": "HOME", "codex": "CODEX_API_KEY", "claude": "ANTHROPIC_API_KEY", "opencode": "OPENROUTER_API_KEY",
		"pi": "ANTHROPIC_API_KEY", "gemini": "GEMINI_API_KEY", "acp": "CODEX_API_KEY", "cursor": "CURSOR_API_KEY", "grok": "XAI_API_KEY",
	} {
		record := filepath.Join(t.TempDir(), "record")
		options := fakeAgent(t, name, `{ env; echo "$@"; } >`+record)
		options.Settings.PassEnv = []string{"EXTRA"}
		options.Environ = append(options.Environ, own+"=needed", "EXTRA=asked-for", "NODE_OPTIONS=withheld", "AWS_SECRET_ACCESS_KEY=withheld",
			"GITHUB_TOKEN=withheld", "GH_TOKEN=withheld", "CLAWPATCH_DATABASE_URL=withheld", "DATABASE_URL=withheld", "GATEWAY_API_KEY=withheld")
		if _, _, err := ask(t, options, Request{}); err == nil {
			t.Errorf("%s: silence passed for an answer", name)
		}
		content, err := os.ReadFile(record)
		seen := string(content)
		if err != nil || strings.Contains(seen, "withheld") || !strings.Contains(seen, own+"=needed") || !strings.Contains(seen, "EXTRA=asked-for") {
			t.Errorf("%s saw %s, %v", name, seen, err)
		}
		if inside := name == "command" || name == "codex" || name == "claude"; strings.Contains(seen, "PWD="+options.Dir+"\n") != inside {
			t.Errorf("%s started in the wrong place: %s", name, seen)
		}
		if left, _ := os.ReadDir(options.Environ.Get("TMPDIR")); len(left) > 0 {
			t.Errorf("%s left %v behind", name, left)
		}
	}
}

func TestAgentEnvelopes(t *testing.T) {
	say := func(lines ...string) string { return "cat <<'END'\n" + strings.Join(lines, "\n") + "\nEND\n" }
	for _, test := range []struct {
		name   config.ProviderName
		script string
		// kind is empty where the reply is "answer".
		kind Kind
	}{
		{"command", `echo "auth.py: 401 rate limit exceeded" >&2; echo answer; exit 1`, Failed},
		{"command", `yes`, Malformed},
		{"codex", `while [ "$1" != --output-last-message ]; do shift; done; printf answer >"$2"`, ""},
		{"codex", say(`{"type":"error","message":"Reconnecting... 401"}`, `{"type":"item.completed","item":{"type":"agent_message","text":"answer"}}`), ""},
		{"codex", say(`{"type":"turn.failed","error":{"message":"Quota exceeded. Check your plan."}}`), Quota},
		{"codex", say(`{"type":"turn.failed","error":{"message":"stream closed at auth.py, status 401"}}`), Failed},
		{"codex", `echo "error: input_too_large" >&2; exit 1`, Overflow},
		{"claude", say(`{"type":"result","subtype":"success","result":"answer"}`), ""},
		{"claude", say(`{"type":"result","subtype":"success","is_error":true,"result":"Not logged in · Please run /login"}`), Auth},
		{"claude", say(`{"type":"result","is_error":true,"api_error_status":400,"result":"Credit balance is too low"}`), Quota},
		{"claude", say(`{"type":"result","stop_reason":"max_tokens","result":"answer"}`), Malformed},
		{"opencode", say(`{"type":"text","part":{"text":"aside"}}`, `{"type":"step_start"}`, `{"type":"text","part":{"text":"answer"}}`), ""},
		{"opencode", say(`{"type":"text","part":{"text":"answer"}}`, `{"type":"step_finish","part":{"reason":"length"}}`), Malformed},
		{"pi", say(`{"type":"message_end","message":{"role":"assistant","stopReason":"length","content":"answer"}}`), Malformed},
		{"gemini", `exit 41`, Auth},
		{"cursor", say(`{"type":"result","is_error":false,"result":"answer"}`), ""},
		{"cursor", say(`{"type":"result","is_error":true,"result":"answer"}`), Failed},
		{"grok", say(`{`, `  "text": "answer",`, `  "stopReason": "end_turn"`, `}`), ""},
		{"grok", say(`{"text":"answer","stopReason":"max_tokens"}`), Malformed},
		{"grok", say(`{"type":"error","message":"no session"}`) + "exit 1", Failed},
	} {
		t.Run(string(test.name), func(t *testing.T) {
			reply, _, err := ask(t, fakeAgent(t, test.name, test.script), Request{})
			if test.kind != "" {
				wantFailure(t, err, test.kind)
			} else if err != nil || reply != "answer" {
				t.Errorf("got %q, %v", reply, err)
			}
		})
	}
}

func TestCodexConfigCannotUndoOurSettings(t *testing.T) {
	options := fakeAgent(t, config.ProviderCodex, `all="$*"; while [ "$1" != --output-last-message ]; do shift; done; echo "$all" >"$2"`)
	options.Settings.Codex.Config = config.CodexConfig{"model_provider": []byte(`"mine"`), "project_doc_max_bytes": []byte("9")}
	args, _, err := ask(t, options, Request{})
	_, later, found := strings.Cut(args, `-c model_provider="mine" -c project_doc_max_bytes=9`)
	if err != nil || !found || !strings.Contains(later, "project_doc_max_bytes=0") || !strings.Contains(args, "--sandbox read-only") {
		t.Errorf("got %s, %v", args, err)
	}
}

func TestAProgramThatKeepsFailingStopsTheRun(t *testing.T) {
	calls := filepath.Join(t.TempDir(), "calls")
	client, err := New(fakeAgent(t, config.ProviderPi, "printf x >>"+calls+"; echo No API key found >&2; exit 1"))
	if err != nil {
		t.Fatal(err)
	}
	failures := askMany(t, client, 1, 20)
	if made, _ := os.ReadFile(calls); failures != 20 || len(made) != systemicLimit {
		t.Errorf("%d failures from %d calls", failures, len(made))
	}
}
