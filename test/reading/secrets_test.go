package reading_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

// These are made up, and in parts so that no scanner takes them for real.
const (
	liveKey = "sk_" + "live_" + "9Qm4Zr7Lw2Xc8Vb5Nk3Hj6Td"
	keyLine = "MIIEvQ7kqhkiG9w0BAQ3FAASCBKcwggSjAg4AAoIBAQC7VJTUt9Us8cKjMzEfYyji"
	payCode = "KEY = '" + liveKey + "'\n\n\ndef charge_customer(amount):\n    return post('" + liveKey + "', amount) # BUG(high): it is wrong\n"
)

func privateKey(body string) string {
	return "-----BEGIN " + "PRIVATE KEY-----\n" + body + "\n-----END PRIVATE KEY-----\n"
}

func lookUp(calls ...harness.ToolCall) func(harness.Call) harness.Reply {
	return func(call harness.Call) harness.Reply {
		if len(call.Results) == 0 && len(call.Tools) > 0 {
			return harness.ToolReply(calls...)
		}
		return harness.DefaultReply(call)
	}
}

func TestNoPromptOrLookUpHoldsACredential(t *testing.T) {
	for name, args := range map[string][]string{"a change": {"--verify"}, "whole features": {"--verify", "--whole-features", "--lookups", "5"}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, files{
				"pay.py": payCode, "order.py": "from pay import charge_customer\n", ".env": "PLAIN=words-in-a-secret-file\n",
				"tests/tls.py": "PEM = '''\n" + privateKey(keyLine) + "'''\n", "gone.py": "old = '" + liveKey + "'\n", "own.py": "k = '" + harness.ModelKey + "'\n",
			})
			r.repo.Git("mv", ".env", "settings.txt")
			r.repo.Git("rm", "-q", "gone.py")
			r.propose(files{
				"order.py":     "from pay import charge_customer\ncharge_customer(0) # BUG(high): it charges nothing\n",
				"tests/tls.py": "PEM = '''\n" + privateKey(strings.ToLower(keyLine[:9])+keyLine[9:]) + "'''\n",
			})
			r.model.Handle("", lookUp(
				harness.ToolCall{Name: "read_file", Arguments: `{"path":"settings.txt"}`}, harness.ToolCall{Name: "read_file", Arguments: `{"path":"pay.py"}`},
				harness.ToolCall{Name: "read_file", Arguments: `{"path":"own.py"}`}, harness.ToolCall{Name: "search", Arguments: `{"query":"PLAIN"}`},
			))
			r.gate(args...).WantExit(9).WantStdout("settings.txt (a likely secret file")
			r.wantSent("post('[redacted]', amount)", "-| old = '[redacted]'", "may hold secrets")
			r.wantNotSent(liveKey, keyLine[9:], "words-in-a-secret-file", harness.ModelKey)
		})
	}
}

// findingInPayCode reviews the whole tree, and returns the id of the model's finding.
func findingInPayCode(r *rig) string {
	return harness.JSON[struct{ Items []struct{ ID string } }](r.cli.Run("ci", "--all", "--json").WantExit(0)).Items[0].ID
}

func TestAFixNeverWritesAMask(t *testing.T) {
	const shown = "post('[redacted]', amount)"
	for name, test := range map[string]struct{ old, replacement, want string }{
		"an edit around a key":  {shown, "post('[redacted]', 100 * amount)", strings.Replace(payCode, "', amount", "', 100 * amount", 1)},
		"a key is taken out":    {shown, "post(KEY, amount)", strings.Replace(payCode, "'"+liveKey+"', amount", "KEY, amount", 1)},
		"a mask is copied":      {"def charge_customer(amount):", "def charge_customer(amount, key='[redacted]'):", payCode},
		"one mask is made into": {shown, shown + " or " + shown, payCode},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, files{"pay.py": payCode})
			id := findingInPayCode(r)
			r.model.Handle("fix", func(harness.Call) harness.Reply {
				edit := map[string]string{"path": "pay.py", "action": "replace", "oldText": test.old, "newText": test.replacement}
				return harness.JSONReply(map[string]any{"summary": "Mend it.", "edits": []any{edit}})
			})
			if result := r.cli.Run("fix", id); test.want == payCode {
				result.WantExit(1).WantStderr("[redacted] in place of a credential")
			}
			if got := r.repo.Read("pay.py"); got != test.want {
				t.Errorf("the file holds:\n%s", got)
			}
			r.cli.Run("revalidate", id)
			r.wantNotSent(liveKey)
		})
	}
}

func TestASuggestionHoldsNoMask(t *testing.T) {
	for key, isKept := range map[string]bool{"'[redacted]'": false, "KEY": true} {
		t.Run(key, func(t *testing.T) {
			r := newRig(t, files{"a.py": "a = 1\n"})
			r.propose(files{"pay.py": payCode})
			r.model.Handle("", func(call harness.Call) harness.Reply {
				finding := call.Findings()[0]
				finding.Evidence[0].Quote, finding.Replacement = &call.Lines()[4].Text, new("    return post("+key+", 100 * amount)")
				return harness.ReviewReply(finding)
			})
			api := githubtest.New(t, r.repo.Dir)
			api.OpenPull("pr", "main")
			r.job(api, r.model.Env()...).Run("ci", "--pull-request", "--publish", "github").WantExit(0)
			suggests := func(c githubtest.Comment) bool { return strings.Contains(c.Body, "100 * amount") }
			if slices.ContainsFunc(api.Inline(), suggests) != isKept {
				t.Errorf("the comments are %+v", api.Inline())
			}
		})
	}
}

// scriptedCodex lists its working folder, mends pay.py if it may write, and says what its schema asks for.
const scriptedCodex = `cat >/dev/null
[ "$1" = exec ] || { echo codex-cli 0.130.0; exit; }
echo "$@" *.* .env* keys/* >>"$LISTING"
case "$*" in *workspace-write*) echo '# mended' >>pay.py; echo MADE=up >.env ;; esac
while [ "$1" != --output-last-message ]; do shift; done
echo '{"summary":"Done.","outcome":"open","reasoning":"It is there.","findings":[],"features":[]}' >"$2"`

func TestAnAgentsFolderHoldsNoSecretFile(t *testing.T) {
	r := newRig(t, files{"pay.py": payCode, ".gitignore": ".env\n", "clawpatch.config.json": `{"commands": {"test": "grep -q ignored .env"}}`})
	id := findingInPayCode(r)
	r.propose(files{"b.py": "b = 1\n"})
	listing := harness.TempDir(t) + "/listing"
	r.cli.Script("codex", scriptedCodex)
	r.cli = r.cli.WithEnv("CLAWPATCH_PROVIDER=codex", "LISTING="+listing, "CLAWPATCH_PASS_ENV=LISTING")
	seenBy := func(args ...string) string {
		harness.Must(t, os.RemoveAll(listing))
		r.cli.Run(args...).WantExit(0)
		return harness.ReadFile(t, listing)
	}
	if seen := seenBy("review", "--since", "main"); !strings.Contains(seen, "--cd "+r.repo.Dir+" ") {
		t.Errorf("with no secret file, the agent should read the checkout itself: %s", seen)
	}

	r.repo.Commit("Add a key", files{".env": "A=ignored\n", "keys/server.pem": "words\n"})
	for _, args := range [][]string{{"review", "--since", "main", "--fresh"}, {"review", "--all", "--fresh"}, {"revalidate", id}, {"map", "--source", "agent"}, {"fix", id}} {
		seen := seenBy(args...)
		if !strings.Contains(seen, "pay.py .env* keys/*") || args[0] != "fix" && !strings.Contains(seen, "--skip-git-repo-check") {
			t.Errorf("%s: the agent saw %s", args, seen)
		}
	}
	if !strings.HasSuffix(r.repo.Read("pay.py"), "# mended\n") || r.repo.Read(".env") != "A=ignored\n" {
		t.Error("the fix was lost, or the agent overwrote a secret file")
	}
}

func TestValidationImportsTheFixAndNotAnEditableInstall(t *testing.T) {
	r := newRig(t, files{"pyproject.toml": "", "src/pay.py": bug})
	python, err := exec.Command(harness.Program(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	harness.Must(t, err)
	site := harness.TempDir(t)
	harness.WriteFiles(t, site, files{"shop.pth": r.repo.Path("src") + "\n"})
	test := r.cli.Script("run-tests", string(python)+` -B -c "import site; site.addsitedir('`+site+`'); import pay; assert pay.x == 2"`)
	r.repo.Commit("Configure", files{"clawpatch.config.json": `{"commands": {"test": "` + test + `"}}`})
	r.model.Handle("fix", func(harness.Call) harness.Reply {
		edit := map[string]string{"path": "src/pay.py", "action": "replace", "oldText": bug, "newText": "x = 2\n"}
		return harness.JSONReply(map[string]any{"summary": "Mend it.", "edits": []any{edit}})
	})
	r.cli.Run("fix", findingInPayCode(r)).WantExit(0)
}
