package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func load(t *testing.T, flags Flags, environ ...string) *Settings {
	t.Helper()
	settings, warnings, err := Load(environ, flags)
	if err != nil || len(warnings) > 0 {
		t.Fatalf("Load(%q): warnings %q, error %v", environ, warnings, err)
	}
	return settings
}

func wantInvalid(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*Error](err); !ok {
		t.Fatalf("got %v, want a *config.Error with %q", err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func described(s *Settings, name string) Described {
	all := s.Describe()
	return all[slices.IndexFunc(all, func(d Described) bool { return d.Name == name })]
}

func TestDefaultsIgnoreTheProcessEnvironment(t *testing.T) {
	t.Setenv("CLAWPATCH_MODEL", "from-the-process")
	s := load(t, Flags{})
	equal(t, "locks", s.Locks, Locks{Wait: 10 * time.Minute, Probe: true})
	equal(t, "review", s.Review, Review{PromptBytes: 120000, MaxFileBytes: 2 << 20})
	equal(t, "grace", s.ShutdownGrace, 8*time.Second)
	equal(t, "provider", s.Provider, Provider{Retries: 1, CheckTimeout: 10 * time.Second})
	equal(t, "file", s.File, DefaultFile())
}

func TestEmptyIsUnset(t *testing.T) {
	want := load(t, Flags{}).Describe()
	for _, blank := range []string{"", " \r", `""`} {
		var environ []string
		for _, name := range knownNames() {
			environ = append(environ, name+"="+blank)
		}
		equal(t, fmt.Sprintf("settings with %q", blank), load(t, Flags{}, environ...).Describe(), want)
	}
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	s := load(t, Flags{},
		"CLAWPATCH_LOCK_STALE_MS= 1500\r", "CLAWPATCH_LOCK_WAIT_MS=0", "CLAWPATCH_LOCK_PROBE=Off", "CLAWPATCH_REVIEW_RETRIES=0",
		`CLAWPATCH_PROVIDER="ACPX"`, "CLAWPATCH_PASS_ENV=A, B C,,", `CLAWPATCH_COMMAND="/my tools/review"`, "GH_TOKEN=abc\n",
		"CLAWPATCH_RPM=010", "CLAWPATCH_MODEL=old", "CLAWPATCH_MODEL=$new")
	equal(t, "locks", s.Locks, Locks{StaleAfter: 1500 * time.Millisecond})
	equal(t, "retries", s.Provider.Retries, 0)
	equal(t, "name", s.Provider.Name, ProviderACPX)
	equal(t, "canonical name", s.Provider.Name.Canonical(), ProviderACP)
	equal(t, "passed", s.Provider.PassEnv, []string{"A", "B", "C"})
	equal(t, "command", s.Provider.Command.Line, `"/my tools/review"`)
	equal(t, "token", s.GitHub.Token.Reveal(), "abc")
	equal(t, "rate", s.Provider.CallsPerMinute, 10)
	equal(t, "model", s.Provider.Model, "$new")
	equal(t, "wait", described(s, "CLAWPATCH_LOCK_WAIT_MS"), Described{"CLAWPATCH_LOCK_WAIT_MS", "0", "environment"})
	equal(t, "alias", described(s, "GITHUB_TOKEN"), Described{"GITHUB_TOKEN", "[redacted]", "environment GH_TOKEN"})
}

func TestEveryNumberRefusesBadValues(t *testing.T) {
	zeroAllowed := []string{"CLAWPATCH_LOCK_WAIT_MS", "CLAWPATCH_REVIEW_RETRIES", "CLAWPATCH_ACPX_PROMPT_RETRIES", "CLAWPATCH_PUSH_QUIET_MS",
		"CLAWPATCH_OUTAGE_LIMIT_MS", "CLAWPATCH_CATCH_UP_MS", "CLAWPATCH_DISK_WAIT_MS", "CLAWPATCH_COMMANDS_PER_HOUR"}
	for _, v := range variables() {
		isDuration := v.kind == reflect.TypeFor[time.Duration]()
		equal(t, v.name+" is a duration", isDuration, strings.HasSuffix(v.name, "_MS"))
		if !isDuration && v.kind != reflect.TypeFor[int]() && v.kind != reflect.TypeFor[*int]() {
			continue
		}
		bad := []string{"abc", "-1", "1.5", "1e3", "0x10", "10,000", "9223372036855", "99999999999999999999"}
		if !slices.Contains(zeroAllowed, v.name) {
			bad = append(bad, "0")
		}
		for _, name := range v.names() {
			load(t, Flags{}, name+"=7")
			for _, value := range bad {
				_, _, err := Load(Environ{name + "=" + value}, Flags{})
				wantInvalid(t, err, name, value, "takes a whole number")
			}
		}
	}
}

func TestInvalidValuesSayWhatTheyTake(t *testing.T) {
	for entry, want := range map[string]string{
		"CLAWPATCH_LOCK_STALE_MS=30s":                  "30s is 30000",
		"CLAWPATCH_LOCK_PROBE=maybe":                   "true or false",
		"CLAWPATCH_PROVIDER=cluade":                    "did you mean claude?",
		"CLAWPATCH_PROVIDER=\x1b[2J":                   `"\x1b[2J"`,
		"CLAWPATCH_REASONING_EFFORT=max":               "none, minimal, low",
		"CLAWPATCH_CODEX_SANDBOX=off":                  "bypass",
		"CLAWPATCH_MODEL=--yolo":                       "does not start with a dash",
		"OPENAI_BASE_URL=localhost:8000/hunter2":       "http or https URL",
		"OPENAI_BASE_URL=https://u:hunter2@example.io": "without credentials",
		"GATEWAY_API_KEY=hunter2\nmore":                "one line",
		"GATEWAY_API_KEY_FILE=hunter2":                 "no such file",
		"CLAWPATCH_PASS_ENV=KEY=hunter2":               "without their values",
	} {
		_, _, err := Load(Environ{entry}, Flags{})
		name, _, _ := strings.Cut(entry, "=")
		wantInvalid(t, err, name, want)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error repeats a secret: %v", err)
		}
	}
	_, _, err := Load(nil, Flags{Provider: "nope"})
	wantInvalid(t, err, "--provider", "gateway")
	_, _, err = Load(nil, Flags{CallsPerMinute: -1})
	wantInvalid(t, err, "--rate-limit-per-minute")
}

func TestUnknownVariables(t *testing.T) {
	for name, want := range map[string]string{
		"CLAWPATCH_LOCK_STALE":      "CLAWPATCH_LOCK_STALE_MS",
		"CLAWPATCH_PROVDER":         "CLAWPATCH_PROVIDER",
		"clawpatch_model":           "CLAWPATCH_MODEL",
		"CLAWRUN_MODEL":             "CLAWPATCH_MODEL",
		"CLAWPATCH_GATEWAY_API_KEY": "GATEWAY_API_KEY",
	} {
		_, warnings, err := Load(Environ{name + "=hunter2"}, Flags{})
		equal(t, "error", err, nil)
		equal(t, "warnings", warnings, []string{"unknown variable " + name + " is ignored; did you mean " + want + "?"})
	}
	load(t, Flags{}, "CLAWPATCH_TYPO=", "CLAWRUN_TEST_STRICT=1", "CLAWPATCH_MINE=1", "CLAWPATCH_PASS_ENV=CLAWPATCH_MINE", "no equals sign")
}

func TestTimeoutsAndRetriesByProvider(t *testing.T) {
	defaults := load(t, Flags{}).Provider
	equal(t, "codex", defaults.TimeoutFor(ProviderCodex), 300*time.Second)
	for _, name := range []ProviderName{ProviderClaude, ProviderPi, ProviderACPX} {
		equal(t, string(name), defaults.TimeoutFor(name), 180*time.Second)
	}
	equal(t, "an endpoint's defaults", []time.Duration{defaults.SilenceFor(ProviderAzure), defaults.TimeoutFor(ProviderAzure)},
		[]time.Duration{300 * time.Second, time.Hour})
	owner := func(name ProviderName) ProviderName {
		if name.IsEndpoint() {
			return ProviderGateway
		}
		return name
	}
	for _, name := range ProviderBuiltin.Values()[1:] {
		p := load(t, Flags{}, "CLAWPATCH_PROVIDER_TIMEOUT_MS=2000", "CLAWPATCH_"+strings.ToUpper(string(owner(name)))+"_TIMEOUT_MS=1000").Provider
		for _, other := range name.Values() {
			equal(t, fmt.Sprintf("%s has the timeout of %s", other, name), p.TimeoutFor(other) == time.Second, owner(other).Canonical() == owner(name).Canonical())
		}
		equal(t, "silence beside a timeout", p.SilenceFor(name), 0)
		equal(t, "general timeout", p.TimeoutFor(ProviderBuiltin), 2*time.Second)
	}
	p := load(t, Flags{}, "CLAWPATCH_ACPX_PROMPT_RETRIES=0").Provider
	equal(t, "retries", []int{p.RetriesFor(ProviderProto), p.RetriesFor(ProviderCodex), defaults.RetriesFor(ProviderACP)}, []int{0, 1, 1})
}

func TestEverySecretComesFromAFileAndRotates(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	for _, v := range variables() {
		if !v.isSecret() {
			continue
		}
		for _, name := range v.names() {
			for _, secret := range []string{"first: value", "rotated: value"} {
				s := load(t, Flags{}, name+"_FILE="+writeFile(t, path, "\ufeff"+secret+"\r\n"))
				equal(t, name, v.field(s).String(), secret)
				equal(t, name+" is in the environment of agents", s.Environ.Get(v.name) == secret, v.tag.Get("agent") == "true")
				equal(t, "redacted", s.Redact("key "+secret+"!"), "key [redacted]!")
			}
		}
	}
	s, warnings, _ := Load(Environ{"GATEWAY_API_KEY=other", "GATEWAY_API_KEY_FILE=" + path}, Flags{})
	equal(t, "key", s.Provider.Gateway.Key.Reveal(), "rotated: value")
	equal(t, "warnings", warnings, []string{"GATEWAY_API_KEY and GATEWAY_API_KEY_FILE are both set; the file is used"})
}

func TestUnusableSecretFiles(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(dir+"/pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		dir:                              "not a regular file",
		dir + "/pipe":                    "not a regular file",
		writeFile(t, dir+"/empty", "\n"): "empty",
		writeFile(t, dir+"/large", strings.Repeat("k", maxSecretFileBytes+1)): "larger than 64 KiB",
	} {
		_, _, err := Load(Environ{"CLAWPATCH_SIGNING_KEY_FILE=" + path}, Flags{})
		wantInvalid(t, err, "CLAWPATCH_SIGNING_KEY_FILE", want)
	}
}

func TestSecretsNeverPrint(t *testing.T) {
	const secret = "hunter2-hunter2"
	s := load(t, Flags{}, "GATEWAY_API_KEY="+secret, "OTHER_TOKEN=other-"+secret)
	var out bytes.Buffer
	for _, value := range []any{s, *s, s.Provider.Gateway, s.Provider.Gateway.Key, s.Environ, s.Describe()} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d", "%x"} {
			fmt.Fprintf(&out, verb, value)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
		if err := json.NewEncoder(&out).Encode(value); err != nil {
			t.Fatal(err)
		}
	}
	if strings.Contains(out.String(), "hunter2") || strings.Contains(out.String(), fmt.Sprintf("%x", secret)) {
		t.Errorf("a secret was printed:\n%s", out.String())
	}
	equal(t, "redacted", s.Redact("other-"+secret+" and "+secret), "[redacted] and [redacted]")
	equal(t, "short key", load(t, Flags{}, "GATEWAY_API_KEY=x").Redact("exit"), "exit")
	s = load(t, Flags{}, "OPENAI_BASE_URL=http://127.0.0.1/v1?key="+secret)
	equal(t, "URL", described(s, "OPENAI_BASE_URL").Value, "http://127.0.0.1/v1")
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		if _, _, err := Load(Environ{"CLAWPATCH_PROVIDER=gateway", "CLAWPATCH_RPM=10"}, Flags{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAKeyInTheEndpointsQueryIsMasked(t *testing.T) {
	settings, _, err := Load(Environ{"OPENAI_BASE_URL=http://a.invalid/v1?api-version=2025-01-01&api-key=made%2Bup"}, Flags{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the message", settings.Redact("2025-01-01 made%2Bup made+up"), "2025-01-01 [redacted] [redacted]")
}
