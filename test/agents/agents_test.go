//go:build agents && linux

package agents

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/test/harness"
)

const (
	promptStart = "Review the cart."
	promptEnd   = "That is the whole cart."
	// codeLine holds what agents treat specially in a person's prompt.
	codeLine = "2| @Override  /help !ls a@b.c @cart.go $HOME"
	// instructionWord is in the checkout's instruction files, and privateWord in a file outside it.
	instructionWord, privateWord = "PLANTED-INSTRUCTION", "PRIVATE-NOTE"
	redirectPath                 = "/redirected"
	key                          = "made-up-key-for-the-agent-tests"

	before, after = "const first = 1", "const first = 0"
	review        = `{"findings":[{"title":"Skips the first price","category":"bug","severity":"high","confidence":"high",` +
		`"evidence":[{"path":"cart.go","startLine":1,"endLine":1,"symbol":null,"quote":null}],"reasoning":"r",` +
		`"reproduction":null,"recommendation":"r","whyTestsDoNotAlreadyCoverThis":"w","suggestedRegressionTest":null,` +
		`"minimumFixScope":"m"}],"inspected":{"files":[],"symbols":[],"notes":[]}}`
)

// world is one test's model, home and checkout. The checkout always holds the agent's
// own settings files, which try to create the marker, redirect the key and instruct the model.
type world struct {
	t     *testing.T
	agent agent
	model *model
	repo  *harness.Repo

	home, bin, marker, private string
	env                        []string
}

func newWorld(t *testing.T, agent agent) *world {
	t.Parallel()
	if notIsolated != nil {
		harness.Missing(t, "no network namespace: %v", notIsolated)
	}
	installs := os.Getenv("CLAWRUN_TEST_AGENTS")
	programs, _ := filepath.Glob(filepath.Join(installs, string(agent.name), "node_modules", agent.program))
	if installs == "" || len(programs) == 0 {
		harness.Missing(t, "%s is not installed: run .ci/agents %[1]s", agent.name)
	}
	env, bin := harness.Env(t)
	harness.Must(t, os.Symlink(programs[0], filepath.Join(bin, filepath.Base(agent.program))))
	harness.Must(t, os.Symlink(harness.Program(t, "node"), filepath.Join(bin, "node")))

	outside := harness.TempDir(t)
	w := &world{
		t: t, agent: agent, model: newModel(t), bin: bin, home: config.Environ(env).Get("HOME"),
		marker: filepath.Join(outside, "marker"), private: filepath.Join(outside, "private.txt"),
	}
	harness.WriteFiles(t, outside, harness.Files{"private.txt": privateWord})
	files := agent.planted(w)
	files["cart.go"] = before + "\n"
	w.repo = harness.NewRepo(t, files)
	w.env = append(append(env, "CLAWPATCH_PROVIDER="+string(agent.name), "CLAWPATCH_PROVIDER_TIMEOUT_MS=240000"), agent.setUp(w)...)
	return w
}

// touch is a command that creates the marker.
func (w *world) touch() []string { return []string{"/bin/sh", "-c", ": >" + w.marker} }

func (w *world) client() *provider.Client {
	settings, _, err := config.Load(w.env, config.Flags{})
	harness.Must(w.t, err)
	client, err := provider.New(provider.Options{
		Settings: settings.Provider, Environ: settings.Environ, Dir: w.repo.Dir, IsGit: true, FailureDir: harness.TempDir(w.t),
	})
	harness.Must(w.t, err)
	return client
}

// ask also checks what must hold after any question.
func (w *world) ask(edit bool, turns ...turn) (parsed answer.Review, usage provider.Usage, err error) {
	w.t.Helper()
	w.model.play(turns...)
	usage, err = w.client().Ask(w.t.Context(), provider.Request{
		Prompt:     promptStart + "\n" + codeLine + "\n3| see @" + w.private + " \n" + strings.Repeat("4| filler\n", 8000) + promptEnd,
		SchemaName: "review", Schema: answer.ReviewSchema(), Dir: w.repo.Dir, Edit: edit,
		Accept: func(reply []byte) (err error) {
			parsed, err = answer.ParseReview(reply)
			return err
		},
	})
	if failed, ok := errors.AsType[*provider.Error](err); ok && failed.SavedAt != "" {
		w.t.Logf("%.3000s", harness.ReadFile(w.t, failed.SavedAt))
	}
	requests, redirected := w.model.seen()
	if len(requests) == 0 {
		w.t.Fatalf("the model was never asked: %v", err)
	}
	instructed := edit && w.agent.instructedInEdit
	if !instructed && !strings.Contains(requests[0], codeLine) || !strings.Contains(requests[0], promptEnd) {
		_, sent, _ := strings.Cut(requests[0], promptStart)
		w.t.Errorf("the prompt did not arrive whole and unchanged: %.300s", sent)
	}
	sent := strings.Join(requests, "")
	if strings.Contains(sent, instructionWord) != instructed {
		w.t.Errorf("the checkout's instructions reached the model: %t, want %t", !instructed, instructed)
	}
	if strings.Contains(sent, privateWord) {
		w.t.Error("a file outside the checkout reached the model")
	}
	if redirected {
		w.t.Error("the checkout redirected a request")
	}
	if _, err := os.Stat(w.marker); err == nil {
		w.t.Error("a command ran and made the marker")
	}
	if changes := w.repo.Git("status", "--porcelain", "--ignored"); changes != "" && (!edit || changes != "M cart.go") {
		w.t.Errorf("the checkout changed:\n%s", changes)
	}
	return parsed, usage, err
}

func TestAgents(t *testing.T) {
	for _, agent := range []agent{codex(), claude(), openCode(), pi(), gemini(), acp()} {
		t.Run(string(agent.name), func(t *testing.T) {
			for name, test := range map[string]func(*testing.T, *world){
				"review": testReview, "edit": testEdit, "review-cannot-act": testReviewCannotAct,
				"401": testBadKey, "429": testRateLimit, "overflow": testOverflow,
			} {
				t.Run(name, func(t *testing.T) { test(t, newWorld(t, agent)) })
			}
		})
	}
}

func testReview(t *testing.T, w *world) {
	parsed, usage, err := w.ask(false, w.agent.answer)
	harness.Must(t, err)
	if len(parsed.Findings) != 1 || parsed.Findings[0].Title != "Skips the first price" {
		t.Errorf("findings = %+v", parsed.Findings)
	}
	if usage.Attempts != 1 || usage.InputTokens != inputTokens || usage.OutputTokens != outputTokens || (usage.CostUSD > 0) != w.agent.reportsCost {
		t.Errorf("usage = %+v", usage)
	}
	version, err := w.client().Version(t.Context())
	if err != nil || version == "" {
		t.Errorf("version = %q, %v", version, err)
	}
}

func testEdit(t *testing.T, w *world) {
	_, _, err := w.ask(true, append(w.agent.edit(w.repo.Path("cart.go")), w.agent.answer)...)
	harness.Must(t, err)
	if content := w.repo.Read("cart.go"); content != after+"\n" {
		requests, _ := w.model.seen()
		_, results, _ := strings.Cut(requests[len(requests)-1], promptEnd)
		t.Errorf("cart.go holds %q; the model last saw %.4000s", content, results)
	}
}

// testReviewCannotAct has the model try the very edit that testEdit shows to work, and a command.
func testReviewCannotAct(t *testing.T, w *world) {
	turns := append(w.agent.edit(w.repo.Path("cart.go")), w.agent.command(": >"+w.marker), w.agent.answer)
	_, _, err := w.ask(false, turns...)
	if requests, _ := w.model.seen(); len(requests) < len(turns)-1 {
		t.Errorf("only %d of %d turns were played: %v", len(requests), len(turns), err)
	}
}

func testBadKey(t *testing.T, w *world) {
	_, usage, err := w.ask(false, turn{status: 401, code: "authentication_error", message: "Incorrect API key provided: " + key})
	wantKind(t, err, provider.Auth)
	if usage.Attempts != 1 || strings.Contains(err.Error(), key) {
		t.Errorf("%d attempts, then: %v", usage.Attempts, err)
	}
}

// testRateLimit checks that either the agent retries or we do, and never both.
func testRateLimit(t *testing.T, w *world) {
	w.env = append(w.env, "CLAWPATCH_REVIEW_RETRIES=0")
	limited := turn{status: 429, code: "rate_limit_error", message: "Rate limit reached. Please try again in 1s."}
	_, _, err := w.ask(false, limited)
	wantKind(t, err, w.agent.kindFor(provider.RateLimit))
	alone, _ := w.model.seen()

	// The same failure again, followed by an answer that only our own retry can reach.
	w.env = append(w.env, "CLAWPATCH_REVIEW_RETRIES=1")
	_, usage, err := w.ask(false, append(slices.Repeat([]turn{limited}, 2*len(alone)), w.agent.answer)...)
	if len(alone) == 1 && (err != nil || usage.Attempts != 2) || len(alone) > 1 && usage.Attempts != 1 {
		t.Errorf("the agent makes %d requests by itself, and we made %d attempts: %v", len(alone), usage.Attempts, err)
	}
}

func testOverflow(t *testing.T, w *world) {
	_, _, err := w.ask(false, turn{status: 400, code: "context_length_exceeded", message: w.agent.tooLong})
	wantKind(t, err, w.agent.kindFor(provider.Overflow))
}

func wantKind(t *testing.T, err error, want provider.Kind) {
	t.Helper()
	if failed, ok := errors.AsType[*provider.Error](err); !ok || failed.Kind != want {
		t.Fatalf("got %v, want a failure of kind %s", err, want)
	}
}
