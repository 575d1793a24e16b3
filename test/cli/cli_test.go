// Package cli_test holds the command line's transcripts. Those in testdata/any hold for
// every back end; those in testdata/files also look at the state directory.
package cli_test

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/clawrun/clawrun/test/harness"
)

func TestTranscripts(t *testing.T) {
	for _, dir := range []string{"any", "files"} {
		t.Run(dir, func(t *testing.T) { runTranscripts(t, dir, func(testing.TB) []string { return nil }) })
	}
}

var update = flag.Bool("update", false, "rewrite the screens that the transcripts compare with")

type modelKey struct{}

// runTranscripts runs each transcript with a cleared environment, to which extra adds.
func runTranscripts(t *testing.T, dir string, extra func(testing.TB) []string) {
	binary := harness.Binary(t)
	testscript.Run(t, testscript.Params{
		Dir:           filepath.Join("testdata", dir),
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			t := env.T().(testing.TB)
			vars, bin := harness.Env(t)
			for _, entry := range append(vars, extra(t)...) {
				name, value, _ := strings.Cut(entry, "=")
				env.Setenv(name, value)
			}
			env.Values[modelKey{}] = harness.NewModel(t)
			return errors.Join(os.Symlink(binary, filepath.Join(bin, "clawrun")), os.Symlink(binary, filepath.Join(bin, "clawpatch")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "model": useModel, "calls": calls, "capture": capture, "commit": commit, "term": term, "reply": reply,
		},
	})
}

// exits CODE PROGRAM ARGS… runs a program and requires its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// model [command] makes the scripted model the gateway provider, or the command provider.
func useModel(ts *testscript.TestScript, _ bool, args []string) {
	model := ts.Value(modelKey{}).(*harness.Model)
	vars := model.Env()
	if len(args) > 0 {
		vars = model.CommandEnv()
	}
	for _, entry := range vars {
		name, value, _ := strings.Cut(entry, "=")
		ts.Setenv(name, value)
	}
}

// calls N requires the number of calls to the model so far.
func calls(ts *testscript.TestScript, _ bool, args []string) {
	if got := ts.Value(modelKey{}).(*harness.Model).Count(); strconv.Itoa(got) != args[0] {
		ts.Fatalf("the model had %d calls, want %s", got, args[0])
	}
}

// capture NAME PATTERN sets a variable to the first match in stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindString(ts.ReadFile("stdout"))
	if match == "" {
		ts.Fatalf("no match for %s in stdout", args[1])
	}
	ts.Setenv(args[0], match)
}

// commit commits the working directory, in a new repository if there is none.
func commit(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("git", "init", "-q", "-b", "main"))
	ts.Check(ts.Exec("git", "add", "-A"))
	ts.Check(ts.Exec("git", "commit", "-q", "-m", "change"))
}
