package quiet_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// lintWith defines the lane "lint", which runs prefix and then prints a run with these members.
func (r *rig) lintWith(prefix, run string) {
	log := r.outside("log.sarif", `{"version":"2.1.0","runs":[{`+strings.ReplaceAll(run, "ROOT", r.repo.Dir)+`}]}`)
	r.configure(`{"lanes": [{"name": "lint", "command": %q}]}`, prefix+"cat '"+log+"'")
}

func errorAt(uri string, line int) string {
	return fmt.Sprintf(`{"level":"error","message":{"text":"It is wrong"},"locations":[`+
		`{"physicalLocation":{"artifactLocation":{"uri":%q},"region":{"startLine":%d}}}]}`, uri, line)
}

func TestALinterThatRanInASubfolder(t *testing.T) {
	const directory = `"invocations":[{"executionSuccessful":true,"workingDirectory":{"uri":"file://ROOT/svc/"}}],`
	for name, c := range map[string]struct {
		run  string
		exit int
	}{
		"only the subfolder has the file": {`"results":[` + errorAt("api/api.go", 3) + `]`, 9},
		"the log names its directory":     {directory + `"results":[` + errorAt("main.go", 3) + `]`, 9},
		"the root has such a file too":    {`"results":[` + errorAt("main.go", 3) + `]`, 4},
		"no folder has the file":          {`"results":[` + errorAt("other.go", 3) + `]`, 4},
		"the line did not change":         {`"results":[` + errorAt("api/api.go", 1) + `]`, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, harness.Files{"main.go": goFile("main", ""), "svc/main.go": goFile("main", ""), "svc/api/api.go": goFile("api", "")})
			r.propose(harness.Files{"svc/main.go": goFile("main", "var a int"), "svc/api/api.go": goFile("api", "var a int")})
			r.lintWith("cd svc && ", c.run)
			r.gate("--lanes", "lint").WantExit(c.exit)
		})
	}
}

func TestALintersMessageIsFilledIn(t *testing.T) {
	r := newRig(t, harness.Files{"a.go": goFile("a", "var x int")})
	r.lintWith("", `"tool":{"driver":{"rules":[{"id":"U1","messageStrings":{"m":{"text":"{0} is unused"}}}]}},"results":[`+
		strings.Replace(errorAt("a.go", 3), `{"text":"It is wrong"}`, `{"id":"m","arguments":["x"]},"ruleId":"U1"`, 1)+`]`)
	r.gate("--all", "--lanes", "lint").WantExit(9)
	r.cli.Run("report").WantStdout("x is unused")
}

const nowhere = `{"level":"error","message":{"text":"It is wrong"}}`

func TestALintersErrorWithNoPlaceGates(t *testing.T) {
	for name, results := range map[string]string{
		"no location":          nowhere,
		"a folder":             errorAt(".", 0),
		"outside the checkout": errorAt("file:///no/such/a.h", 1) + "," + errorAt("a/a.js", 1),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, harness.Files{"a/a.js": "let a = 1\n", "b/b.js": "let b = 1\n", "c/c.js": "let c = 1\n"})
			r.propose(harness.Files{"b/b.js": "let b = 2\n"})
			r.lintWith("", `"results":[`+results+`]`)
			r.gate("--lanes", "lint").WantExit(9)
			// This run takes the stored answer.
			r.gate("--lanes", "lint").WantExit(9)
			r.cli.Run("report").WantStdout("It is wrong", "names no file")
			r.gate("--all", "--lanes", "lint").WantExit(9)
		})
	}
}

func TestALintersErrorWithNoPlaceGatesADeletion(t *testing.T) {
	r := newRig(t, harness.Files{"a/a.js": "let a = 1\n", "b/b.js": "let b = 1\n"})
	harness.Must(t, os.Remove(r.repo.Path("b/b.js")))
	r.propose(nil)
	r.lintWith("", `"results":[`+nowhere+`]`)
	r.gate("--lanes", "lint").WantExit(9)
}

func TestALintersErrorInAFileThatTheUserLeftOutIsListed(t *testing.T) {
	r := newRig(t, harness.Files{"a.js": "let a = 1\n", "dist/b.js": "1\n", "out/c.js": "1\n", ".gitignore": "out/\n"})
	r.lintWith("", `"results":[`+errorAt("dist/b.js", 1)+","+errorAt("out/c.js", 1)+`]`)
	r.gate("--all", "--lanes", "lint").WantExit(0).WantStdout("dist/b.js, which matches the default exclude", "out/c.js, which is not part")
}
