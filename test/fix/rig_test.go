package fix

import (
	"encoding/json"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

const (
	cart    = "cart/cart.go"
	bugLine = "\treturn prices[1] // BUG(high): Total skips the first price\n"
	buggy   = "package cart\n\nfunc Total(prices []int) int {\n" + bugLine + "}\n"
	mended  = "package cart\n\nfunc Total(prices []int) int {\n\treturn prices[0]\n}\n"
	// isMended is a validation command that passes only on the fix.
	isMended = `grep -q 'prices\[0\]' cart/cart.go`
	// mendCart is the work of an agent that fixes the bug.
	mendCart = `printf '` + mended + `' > cart/cart.go`
)

type object = map[string]any

type edit struct {
	Path    string `json:"path"`
	Action  string `json:"action"`
	OldText string `json:"oldText"`
	NewText string `json:"newText"`
}

var goodEdit = edit{cart, "replace", bugLine, "\treturn prices[0]\n"}

func create(path, content string) edit { return edit{Path: path, Action: "create", NewText: content} }

// rig is a reviewed checkout with one finding, and a model that fixes it.
type rig struct {
	*harness.Repo
	t     *testing.T
	model *harness.Model
	cli   *harness.CLI
	// root is where commands run, and stateDir where they keep their state.
	root, stateDir string
	finding        string
}

func configFile(settings object) string {
	data, _ := json.Marshal(settings)
	return string(data)
}

// shop is a project whose config has this test command.
func shop(test string, more harness.Files) harness.Files {
	files := harness.Files{cart: buggy, "clawpatch.config.json": configFile(object{"commands": object{"test": test}})}
	maps.Copy(files, more)
	return files
}

// lenientShop is a project that may be fixed while it is dirty.
func lenientShop(test string, more harness.Files) harness.Files {
	files := shop(test, more)
	files["clawpatch.config.json"] = configFile(object{"commands": object{"test": test}, "git": object{"requireCleanWorktreeForFix": false}})
	return files
}

func newRig(t *testing.T, files harness.Files) *rig {
	t.Helper()
	repo := harness.NewRepo(t, files)
	return rigIn(t, repo, repo.Dir)
}

func rigIn(t *testing.T, repo *harness.Repo, root string, env ...string) *rig {
	t.Helper()
	r := &rig{Repo: repo, t: t, model: harness.NewModel(t), root: root, stateDir: filepath.Join(root, ".clawpatch")}
	r.cli = harness.NewCLI(t, root, r.model.Env()...).WithEnv(env...).WithEnv("CLAWPATCH_REVIEW_RETRIES=0")
	if repo != nil && root != repo.Dir {
		r.cli = r.cli.WithPrepare(func(command *exec.Cmd) { command.Args = append(command.Args, "--root", root) })
	}
	if dir := r.env("CLAWPATCH_STATE_DIR"); dir != "" {
		r.stateDir = dir
	}
	r.cli.Run("ci", "--all").WantExit(0)
	r.finding = r.stored().ID
	r.answer(goodEdit)
	return r
}

func (r *rig) env(name string) (value string) {
	for _, entry := range r.cli.Env {
		if rest, found := strings.CutPrefix(entry, name+"="); found {
			value = rest
		}
	}
	return value
}

func (r *rig) answer(edits ...edit) {
	r.model.Handle("fix", func(harness.Call) harness.Reply {
		return harness.JSONReply(object{"summary": "Start at zero.", "edits": append([]edit{}, edits...)})
	})
}

func (r *rig) opinion(outcome string) {
	r.model.Handle("revalidate", func(harness.Call) harness.Reply {
		return harness.JSONReply(object{"outcome": outcome, "reasoning": "It reads " + outcome + "."})
	})
}

// useAgent makes a shell script the provider.
func (r *rig) useAgent(script string) {
	path := r.cli.Script("agent", "cat >/dev/null\nset -e\n"+script+"\necho 'Edited in place.'")
	r.cli = r.cli.WithEnv("CLAWPATCH_PROVIDER=command", "CLAWPATCH_COMMAND="+path)
}

func (r *rig) calls(schema string) (calls []harness.Call) {
	for _, call := range r.model.Calls() {
		if call.SchemaName == schema {
			calls = append(calls, call)
		}
	}
	return calls
}

func (r *rig) wantCalls(schema string, want int) {
	r.t.Helper()
	if got := len(r.calls(schema)); got != want {
		r.t.Fatalf("the model had %d %s calls, want %d", got, schema, want)
	}
}

func (r *rig) fix(flags ...string) *harness.Result {
	r.t.Helper()
	return r.cli.Run(append([]string{"fix", "--finding", r.finding}, flags...)...)
}

type fixOutput struct {
	Finding, PatchAttempt, Status, ChangedFiles, Validation, Plan, Next, Diff, DiffPath string
	DryRun                                                                              bool
	FilesChanged, Commands, Reused                                                      int
}

// mustFix returns the id of the patch.
func (r *rig) mustFix(flags ...string) string {
	r.t.Helper()
	return harness.JSON[fixOutput](r.fix(append(flags, "--json")...).WantExit(0)).PatchAttempt
}

func (r *rig) stored() state.Finding {
	r.t.Helper()
	findings := harness.Records[state.Finding](r.t, r.stateDir, "findings")
	if len(findings) != 1 {
		r.t.Fatalf("%d findings, want 1", len(findings))
	}
	return findings[0]
}

func (r *rig) wantStatus(want state.FindingStatus) {
	r.t.Helper()
	if got := r.stored().Status; got != want {
		r.t.Fatalf("the finding is %s, want %s", got, want)
	}
}

func (r *rig) wantFile(name, want string) {
	r.t.Helper()
	if got := harness.ReadFile(r.t, filepath.Join(r.root, name)); got != want {
		r.t.Fatalf("%s holds %q, want %q", name, got, want)
	}
}

// wantChanged requires the lines of git status, less the state.
func (r *rig) wantChanged(want ...string) {
	r.t.Helper()
	var got []string
	for line := range strings.Lines(r.Git("status", "--porcelain", "--untracked-files=all")) {
		if !strings.Contains(line, ".clawpatch/") {
			got = append(got, strings.TrimSpace(line))
		}
	}
	wantEqual(r.t, "git status", strings.Join(got, "\n"), strings.Join(want, "\n"))
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %#v, want %#v", what, got, want)
	}
}
