package prompts

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

type provider string

const (
	gateway provider = "gateway"
	command provider = "command"
)

// shelves are the folders of the state that hold what was paid for.
var shelves = []string{"answers", "proposals"}

// rig is a checkout and a reviewer whose every input to an answer's key is the same in each run.
type rig struct {
	t         *testing.T
	repo      *harness.Repo
	model     *harness.Model
	cli       *harness.CLI
	head      string
	linterLog string
}

func newRig(t *testing.T, s scenario, p provider) *rig {
	t.Helper()
	r := &rig{t: t, repo: harness.NewRepo(t, s.files), model: harness.NewModel(t)}
	r.linterLog = r.outside("linter.log", "")
	r.commit(s.files)
	r.cli = harness.NewCLI(t, r.repo.Dir)
	// A key covers the endpoint or the command line, so neither may name the model's random port.
	switch p {
	case gateway:
		proxy := strings.TrimSuffix(r.model.URL(), "/v1")
		r.cli = r.cli.WithEnv(r.model.Env()...).WithEnv("OPENAI_BASE_URL=http://model.invalid/v1", "HTTP_PROXY="+proxy)
	case command:
		r.cli.Script("ask", `if [ "$CLAWPATCH_EDIT" = true ]; then printf '`+mendedCart+`' >`+cartPath+"; fi\nexec "+r.model.CommandLine())
		r.cli = r.cli.WithEnv("CLAWPATCH_PROVIDER=command", "CLAWPATCH_COMMAND=ask --quietly")
	}
	r.cli = r.cli.WithEnv(s.env...)
	return r
}

// commit has a fixed date, because an agent's stored answer names the commit.
func (r *rig) commit(files harness.Files) {
	r.t.Helper()
	r.repo.Write(files)
	r.repo.Git(append([]string{"add", "--"}, slices.Collect(maps.Keys(files))...)...)
	object := "tree " + r.repo.Git("write-tree") + "\n"
	if r.head != "" {
		object += "parent " + r.head + "\n"
	}
	const person = "test <test@example.invalid> 1700000000 +0000"
	object += "author " + person + "\ncommitter " + person + "\n\nWork\n"
	r.head = r.repo.Git("hash-object", "-w", "-t", "commit", r.outside("commit", object))
	r.repo.Git("update-ref", "HEAD", r.head)
}

// outside writes a file outside the checkout, and returns its path.
func (r *rig) outside(name, content string) string {
	r.t.Helper()
	dir := harness.TempDir(r.t)
	harness.WriteFiles(r.t, dir, harness.Files{name: content})
	return filepath.Join(dir, name)
}

func (r *rig) run(args ...string) *harness.Result {
	r.t.Helper()
	return r.cli.Run(args...).WantExit(0)
}

func (r *rig) reply(schemaName, content string) {
	r.model.Handle(schemaName, func(harness.Call) harness.Reply { return harness.Reply{Content: content} })
}

func (r *rig) onlyFinding() string {
	r.t.Helper()
	findings := harness.Records[state.Finding](r.t, r.repo.StateDir(), "findings")
	if len(findings) != 1 {
		r.t.Fatalf("%d findings, want 1", len(findings))
	}
	return findings[0].ID
}

// asked returns each question as the reviewer got it. Calls arrive in any order, so they are sorted.
func (r *rig) asked() harness.Files {
	calls := r.model.Calls()
	slices.SortFunc(calls, func(a, b harness.Call) int { return strings.Compare(a.Prompt, b.Prompt) })
	files, counts := harness.Files{}, map[string]int{}
	for _, call := range calls {
		counts[call.SchemaName]++
		name := fmt.Sprintf("asked/%s-%d", call.SchemaName, counts[call.SchemaName])
		files[name+".prompt"] = call.Prompt
		// A command finds the schema at the end of its prompt.
		if call.Schema != nil {
			files[name+".schema"], files[name+".model"] = string(call.Schema), call.Model
		}
	}
	return files
}

// stored returns the files on the shelves, by their paths in the state.
func (r *rig) stored() harness.Files {
	r.t.Helper()
	files := harness.Files{}
	for _, shelf := range shelves {
		paths, err := filepath.Glob(filepath.Join(r.repo.StateDir(), shelf, "*.json"))
		harness.Must(r.t, err)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			harness.Must(r.t, err)
			files[shelf+"/"+filepath.Base(path)] = string(content)
		}
	}
	return files
}

// outcome lists the features and findings that the answers led to.
func (r *rig) outcome() string {
	r.t.Helper()
	var lines []string
	for _, feature := range harness.Records[state.Feature](r.t, r.repo.StateDir(), "features") {
		lines = append(lines, fmt.Sprintf("feature %s: %s", feature.ID, feature.Title))
	}
	for _, finding := range harness.Records[state.Finding](r.t, r.repo.StateDir(), "findings") {
		lines = append(lines, fmt.Sprintf("finding %s, %s, %s: %s", finding.ID, finding.Severity, finding.Status, finding.Title))
	}
	return strings.Join(lines, "\n")
}
