package answer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/answer"
)

// readRun reads one run, given without its braces, from a linter of a small checkout.
func readRun(run, command string) (answer.Review, error) {
	files := []string{"main.go", "lib/lib.go", "lib/util.go", "svc/main.go", "svc/api/api.go", "svc/util.go", "web app/a b.js"}
	return answer.ParseSARIF([]byte(`{"runs":[{`+run+`}]}`), answer.LintedTree{
		Root: "/repo", Files: files, Command: command, Exists: func(path string) bool { return slices.Contains(files, path) },
	})
}

func resultsAt(artifacts ...string) string {
	var results []string
	for _, artifact := range artifacts {
		if !strings.HasPrefix(artifact, "{") {
			artifact = fmt.Sprintf(`{"uri":%q}`, artifact)
		}
		results = append(results, `{"locations":[{"physicalLocation":{"artifactLocation":`+artifact+`}}]}`)
	}
	return `"results":[` + strings.Join(results, ",") + `]`
}

func TestSARIFLocations(t *testing.T) {
	const inSRC = `{"uri":"main.go","uriBaseId":"SRC"}`
	for name, c := range map[string]struct{ run, command, want string }{
		"a chain of bases":      {`"originalUriBaseIds":{"SRC":{"uri":"svc/","uriBaseId":"TOP"},"TOP":{"uri":"file:///repo/"}},` + resultsAt(inSRC), "", "svc/main.go"},
		"a top base left out":   {`"originalUriBaseIds":{"SRC":{"uri":"svc/","uriBaseId":"TOP"},"TOP":{}},` + resultsAt(inSRC), "", "svc/main.go"},
		"a base with no slash":  {`"originalUriBaseIds":{"SRC":{"uri":"file://localhost/repo/svc"}},` + resultsAt(inSRC), "", "svc/main.go"},
		"an undefined base":     {resultsAt(inSRC), "", "main.go"},
		"a loop of bases":       {`"originalUriBaseIds":{"SRC":{"uri":"x/","uriBaseId":"SRC"}},` + resultsAt(inSRC), "", "error: outside the checkout"},
		"an index with a base":  {`"originalUriBaseIds":{"SRC":{"uri":"file:/repo/svc/"}},"artifacts":[{"location":` + inSRC + `}],` + resultsAt(`{"index":0}`, `{"index":0,"uri":"main.go"}`), "", "svc/main.go svc/main.go"},
		"a working directory":   {`"invocations":[{"workingDirectory":{"uri":"file:///repo/svc"}}],` + resultsAt("main.go", "../lib/lib.go"), "", "svc/main.go lib/lib.go"},
		"the second invocation": {`"invocations":[{},{"workingDirectory":{"uri":"file:///repo/svc/"}}],"results":[{"provenance":{"invocationIndex":1},"analysisTarget":{"uri":"main.go"}}]`, "", "svc/main.go"},
		"one folder fits":       {resultsAt("main.go", "api/api.go"), "", "svc/main.go svc/api/api.go"},
		"an escaped name":       {resultsAt("a%20b.js"), "", "web app/a b.js"},
		"the command's folder":  {resultsAt("util.go"), "cd ./svc/ && lint", "svc/util.go"},
		"two folders fit":       {resultsAt("util.go"), "make lint", `error: may start in "lib" or in "svc"`},
		"the root fits too":     {resultsAt("main.go"), "(cd svc; lint)", `error: may start in "." or in "svc"`},
		"no folder fits":        {resultsAt("absent.go"), "", `error: such as "absent.go"`},
		"some are elsewhere":    {resultsAt("lib/lib.go", "<stdin>", "file:///usr/include/a.h"), "", "lib/lib.go nowhere nowhere"},
		"no location":           {`"results":[{},{"locations":[{"logicalLocations":[{"name":"f"}]}]}]`, "", "nowhere nowhere"},
		"a fixed result":        {`"results":[{"baselineState":"absent"}]`, "", ""},
		"an error of the tool":  {`"invocations":[{"executionSuccessful":true,"toolExecutionNotifications":[{"level":"error","message":{"text":"out of memory"}}]}],"results":[]`, "", "error: out of memory"},
	} {
		review, err := readRun(c.run, c.command)
		var paths []string
		for _, finding := range review.Findings {
			if paths = append(paths, "nowhere"); len(finding.Evidence) > 0 {
				paths[len(paths)-1] = finding.Evidence[0].Path
			}
		}
		phrase, fails := strings.CutPrefix(c.want, "error: ")
		if got := strings.Join(paths, " "); fails != (err != nil) || fails && !strings.Contains(err.Error(), phrase) || !fails && got != c.want {
			t.Errorf("%s: got %q, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestSARIFMessagesAndLevels(t *testing.T) {
	const run = `"tool":{"driver":{"globalMessageStrings":{"g":{"text":"global {0}"}},"rules":[
		{"id":"A","messageStrings":{"m":{"text":"{1} hides {0} in {{{0}}}"}},"defaultConfiguration":{"level":"error"}},
		{"id":"B","shortDescription":{"text":"about B"},"defaultConfiguration":{"level":"note"}}]},
		"extensions":[{"guid":"p","rules":[{"id":"P","messageStrings":{"m":{"text":"from the plugin"}},"defaultConfiguration":{"level":"error"}}]}]},
		"invocations":[{"ruleConfigurationOverrides":[{"descriptor":{"index":1},"configuration":{"level":"error"}}]}],"results":[%s]`
	for result, want := range map[string]string{
		`{"ruleId":"A","message":{"id":"m","arguments":["x","{0}"]}}`:  "high {0} hides x in {x}",
		`{"ruleId":"A/md5","message":{"id":"g","arguments":["x"]}}`:    "high global x",
		`{"message":{"text":"{0} is unused","arguments":["x"]}}`:       "medium x is unused",
		`{"level":"note","message":{"text":"remove {{ a }} and {0}"}}`: "low remove {{ a }} and {0}",
		`{"message":{"id":"unknown","arguments":["x","y"]}}`:           "medium unknown x, y",
		`{"rule":{"id":"B"}}`:                                                        "high about B",
		`{"ruleId":"B","ruleIndex":0,"level":"warning"}`:                             "medium about B",
		`{"ruleId":"B","kind":"review"}`:                                             "low about B",
		`{"ruleId":"B","level":"fatal"}`:                                             "high about B",
		`{"rule":{"index":0,"toolComponent":{"index":0}},"message":{"id":"m"}}`:      "high from the plugin",
		`{"ruleIndex":0,"rule":{"toolComponent":{"guid":"p"}},"message":{"id":"m"}}`: "high from the plugin",
	} {
		review, err := readRun(fmt.Sprintf(run, result), "")
		if err != nil || len(review.Findings) != 1 || string(review.Findings[0].Severity)+" "+review.Findings[0].Title != want {
			t.Errorf("%s: got %+v, %v; want %s", result, review.Findings, err, want)
		}
	}
}
