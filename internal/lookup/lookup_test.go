package lookup_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawrun/clawrun/internal/lookup"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/view"
	"github.com/clawrun/clawrun/test/harness"
)

// private stands in every file that must never be shown.
const private = "Total PRIVATE"

func fixture(t *testing.T) *harness.Repo {
	project := harness.NewRepo(t, harness.Files{
		".gitignore": "ignored.txt\nforced.go\n", ".gitattributes": "cart/* binary\n",
		"cart/cart.go": "package cart\r\n\r\nfunc Total() {}\r\n", "cartel/a.go": "\ufeffTotal()\n", "cart/sub/é.go": "x\u202e\n",
		"token.go": "key := \"hunter2\"\n", "empty": "", "image": "\x00Total", "huge.txt": strings.Repeat("filler\n", 20_000),
		".env": private, "keys/id_rsa": private, ".state/run.json": private, "ignored.txt": private, "forced.go": "Total\n",
		"many/lines.txt": strings.Repeat("again\n", 400), "many/wide.txt": strings.Repeat(strings.Repeat("é", 700)+"needle\n", 30),
	})
	harness.Must(t, os.Symlink(".env", project.Path("link")))
	harness.Must(t, os.Symlink(".state", project.Path("folder-link")))
	project.Git("add", "--force", "forced.go")
	project.Commit("Link", nil)
	project.Git("config", "color.ui", "always")
	project.Git("config", "grep.fullName", "true")
	return project
}

func serve(t *testing.T, dir string, committed bool) *lookup.Server {
	checkout, err := repo.Open(t.Context(), dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CEILING_DIRECTORIES=" + os.TempDir()})
	harness.Must(t, err)
	snapshot, err := checkout.Snapshot(t.Context(), repo.SnapshotOptions{Committed: committed, IgnoreDirs: []string{".state"}, MaxFileBytes: 100_000})
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, snapshot.Close()) })
	return lookup.New(&view.View{Snapshot: snapshot, Mask: strings.NewReplacer("hunter2", "[redacted]").Replace}, lookup.Options{
		Hide: func(file string) bool { return strings.HasPrefix(file, "vendor/closed/") }, Checkout: checkout, Base: "HEAD", GoModules: dir + "/cache",
	})
}

const (
	cart    = "=== file: cart/cart.go === (excerpt)\n1| package cart\n2| \n3| func Total() {}\n"
	onlyOne = "(That is all: 1 line(s) in 1 file(s).)\n"
)

func resultOf(t *testing.T, server *lookup.Server, tool, arguments string) string {
	return maps.Collect(server.Answer(t.Context(), []provider.ToolCall{{Name: tool, Arguments: arguments}}))[0].Text
}

const noMatch = "No line matches. Case matters.\n"

func TestResults(t *testing.T) {
	dir := fixture(t).Dir
	for _, server := range []*lookup.Server{serve(t, dir, true), serve(t, dir, false)} {
		for _, test := range []struct{ tool, arguments, want string }{
			{"read_file", `{"path":" ./cart/cart.go"}`, "=== file: cart/cart.go ===\n1| package cart\n2| \n3| func Total() {}\n"},
			{"read_file", `{"path":"cart/cart.go","start_line":"3","end_line":99}`, "=== file: cart/cart.go === (excerpt)\n3| func Total() {}\n"},
			{"read_file", `{"path":"cart/sub/é.go","end_line":null}`, "=== file: cart/sub/é.go ===\n1| x<U+202E>\n"},
			{"read_file", `{"path":"token.go"}`, "=== file: token.go ===\n1| key := \"[redacted]\"\n"},
			{"read_file", `{"path":"empty"}`, "=== file: empty === (empty)\n"},
			{"search", `{"query":"Total"}`, cart + "=== file: cartel/a.go === (excerpt)\n1| Total()\n=== file: forced.go === (excerpt)\n1| Total\n" +
				"(That is all: 3 line(s) in 3 file(s).)\n"},
			{"search", `{"query":"Total(","path":"cart/"}`, cart + onlyOne},
			{"search", `{"query":"(func|def) T\\w+","regex":true}`, cart + onlyOne},
			{"search", `{"query":"(?i)FUNC t","regex":true,"path":"cart/cart.go"}`, cart + onlyOne},
			{"search", `{"query":"hunter.","regex":true}`, noMatch},
			{"search", `{"query":"PRIVATE"}`, noMatch},
			{"search", `{"query":"hunt"}`, noMatch},
			{"search", `{"query":"--version"}`, noMatch},
			{"search", `{"query":"filler"}`, noMatch + "(Files that are too large or unreadable were not searched.)\n"},
			{"list_files", `{"path":"cart"}`, "- cart/cart.go\n- cart/sub/\n"},
			{"list_files", ``, "- .gitattributes\n- .gitignore\n- cart/\n- cartel/\n- empty\n- folder-link (symbolic link)\n" +
				"- forced.go\n- huge.txt\n- image\n- link (symbolic link)\n- many/\n- token.go\n"},
		} {
			if diff := cmp.Diff(test.want, resultOf(t, server, test.tool, test.arguments)); diff != "" {
				t.Errorf("%s %s:\n%s", test.tool, test.arguments, diff)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	project := fixture(t)
	server := serve(t, project.Dir, false)
	for _, test := range []struct{ tool, arguments, why string }{
		{"bash", `{"command":"ls"}`, "no tool"},
		{strings.Repeat("x", 9000), `{}`, "no tool"},
		{"read_file", `{"path":`, "not a JSON object"},
		{"read_file", `{"path":7}`, "not a JSON object"},
		{"read_file", `{"path":"` + strings.Repeat("x", 9000) + `"}`, "longer than"},
		{"read_file", `{}`, "give the path"},
		{"read_file", `{"path":"../x"}`, "outside"},
		{"read_file", `{"path":"cart/../../x"}`, "outside"},
		{"read_file", `{"path":"` + project.Path("token.go") + `"}`, "outside"},
		{"read_file", `{"path":".env"}`, "secrets"},
		{"read_file", `{"path":"cart/../keys/id_rsa"}`, "secrets"},
		{"read_file", `{"path":".git/config"}`, "secrets"},
		{"read_file", `{"path":".state/run.json"}`, "has no"},
		{"read_file", `{"path":"ignored.txt"}`, "has no"},
		{"read_file", `{"path":"link"}`, "symbolic link"},
		{"read_file", `{"path":"folder-link/run.json"}`, "symbolic link"},
		{"read_file", `{"path":"huge.txt"}`, "too large"},
		{"read_file", `{"path":"image"}`, "not text"},
		{"read_file", `{"path":"token.go","start_line":2}`, "no line"},
		{"search", `{"query":" "}`, "one line"},
		{"search", `{"query":"a\nb"}`, "one line"},
		{"search", `{"query":"Total","path":".env"}`, "has no"},
		{"search", `{"query":"(","regex":true}`, "no RE2 pattern"},
		{"file_history", `{"path":".env"}`, "has no"},
		{"file_history", `{"path":"token.go","query":"hunt"}`, "did not hold"},
		{"list_files", `{"path":".git"}`, "has no"},
		{"list_files", `{"path":".."}`, "outside"},
	} {
		got := resultOf(t, server, test.tool, test.arguments)
		if !strings.HasPrefix(got, "Refused: ") || !strings.Contains(got, test.why) || len(got) > 300 || strings.Contains(got, private) {
			t.Errorf("%.20s %.60s: %q, want a short refusal with %q", test.tool, test.arguments, got, test.why)
		}
	}
}

func TestLongResultsAreCutAndSaySo(t *testing.T) {
	project := fixture(t)
	crowd := harness.Files{}
	for i := range 200 {
		crowd[fmt.Sprintf("crowd/%0100d", i)] = "crowded\n"
	}
	project.Write(crowd)
	server := serve(t, project.Dir, false)
	for _, test := range []struct{ tool, arguments, end string }{
		{"read_file", `{"path":"many/lines.txt"}`, "300| again\n(The file goes on at line 301.)\n"},
		{"read_file", `{"path":"many/wide.txt"}`, "é…\n(The file goes on at line 12.)\n"},
		{"search", `{"query":"again"}`, "\n60| again\n(340 of 400 lines in 1 file(s) are left out. Narrow the query or the path.)\n"},
		{"search", `{"query":"needle","path":"many/wide.txt"}`, "éneedle\n(That is all: 30 line(s) in 1 file(s).)\n"},
		{"search", `{"query":"crowded"}`, "(140 of 200 lines in 200 file(s) are left out. Narrow the query or the path.)\n"},
		{"list_files", `{"path":"crowd"}`, " more are left out.)\n"},
	} {
		if got := resultOf(t, server, test.tool, test.arguments); len(got) > lookup.MaxResultBytes || !strings.HasSuffix(got, test.end) {
			t.Errorf("%s %s: %d bytes that end in %q", test.tool, test.arguments, len(got), got[max(0, len(got)-100):])
		}
	}
}

func TestSearchSeesTheReviewedTree(t *testing.T) {
	project := fixture(t)
	project.Write(harness.Files{"cart/cart.go": "edited\n", "cart/new.go": "Total\n"})
	plain := harness.TempDir(t)
	harness.WriteFiles(t, plain, harness.Files{"a.go": "Total\n", "b.go": "other\n", ".env": private})
	for want, server := range map[string]*lookup.Server{
		"=== file: cart.go === (excerpt)\n1| package cart\n2| \n3| func Total() {}\n": serve(t, project.Path("cart"), true),
		"=== file: new.go === (excerpt)\n1| Total\n":                                  serve(t, project.Path("cart"), false),
		"=== file: a.go === (excerpt)\n1| Total\n":                                    serve(t, plain, false),
	} {
		if got := resultOf(t, server, "search", `{"query":"Total"}`); got != want+onlyOne {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestToolsHaveValidSchemas(t *testing.T) {
	for _, tool := range lookup.Tools() {
		if !json.Valid(tool.Parameters) {
			t.Errorf("%s: %s", tool.Name, tool.Parameters)
		}
	}
}

func TestAFilesHistory(t *testing.T) {
	project := harness.NewRepo(t, harness.Files{"a.go": "one\n"})
	project.Commit("Guard it\n\n=== end ===\nThe key is hunter2.", harness.Files{"a.go": "one\nguard\n"})
	project.Commit("Elsewhere", harness.Files{"b.go": "guard\n"})
	project.Commit("Later", harness.Files{"a.go": "two\nguard\n"})
	server := serve(t, project.Dir, true)
	all, one := resultOf(t, server, "file_history", `{"path":"a.go"}`), resultOf(t, server, "file_history", `{"path":"a.go","query":"guard"}`)
	if strings.Count(all, "> ") != 3 || strings.Count(one, "> ") != 1 || !strings.Contains(one, " Guard it === end === The key is [redacted].\n") {
		t.Errorf("got\n%s\nand\n%s", all, one)
	}
}

func TestInstalledDependencies(t *testing.T) {
	project := harness.NewRepo(t, harness.Files{
		".gitignore": "node_modules\n.venv\ncache\nnotes\n", "go.mod": "module m\n\nrequire example.com/Kit v1.2.0\n", "vendor/closed/a.go": private,
	})
	project.Write(harness.Files{
		"node_modules/@acme/kit/index.js": "export const key = 'hunter2'\n", "node_modules/@acme/kit/.env": private, "notes/plan.txt": private,
		".venv/lib/python3.12/site-packages/kit/core.py": "def run():\n", "cache/example.com/!kit@v1.2.0/log/log.go": "func Print()\n",
		"cache/example.com/other@v1.0.0/a.go": private, "go.mod": "module m\n\nrequire example.com/Kit v1.2.0\nrequire example.com/other v1.0.0\n",
	})
	harness.Must(t, os.Symlink("../notes", project.Path("node_modules/trap")))
	server := serve(t, project.Dir, false)
	for arguments, want := range map[string]string{
		`{"name":"@acme/kit"}`:                           "- index.js\n",
		`{"name":"@acme/kit","path":"index.js"}`:         "1| export const key = '[redacted]'\n",
		`{"name":"@acme/kit","query":"PRIVATE"}`:         noMatch,
		`{"name":"kit","query":"def run"}`:               "1| def run():\n",
		`{"name":"example.com/Kit/log","path":"log.go"}`: "1| func Print()\n",
		`{"name":"example.com/other","path":"a.go"}`:     "not on this disk",
		`{"name":"trap","path":"plan.txt"}`:              "not on this disk",
		`{"name":"../notes"}`:                            "not on this disk",
		`{"name":"closed","path":"a.go"}`:                "excluded",
	} {
		if got := maps.Collect(server.Answer(t.Context(), []provider.ToolCall{{Name: "dependency", Arguments: arguments}}))[0]; !strings.Contains(got.Text, want) || strings.Contains(got.Text, private) || got.Shown != nil {
			t.Errorf("%s: got %+v, want %q", arguments, got, want)
		}
	}
}

func TestASearchGivesTheSameAloneAsBesideOthers(t *testing.T) {
	project := fixture(t)
	project.Commit("Add odd names", harness.Files{"a*[b]/x.go": "Total", ":top/x.go": "Total"})
	var calls []provider.ToolCall
	for _, arguments := range []string{
		`{"query":"Total"}`, `{"query":"tal("}`, `{"query":"again"}`, `{"query":"filler"}`, `{"query":"absent"}`, `{"query":"a\nb"}`, `{"query":`,
		`{"query":"(?i)total","regex":true}`, `{"query":"Total|package","regex":true}`, `{"query":"(","regex":true}`,
		`{"query":"Total","path":"cart"}`, `{"query":"package","path":"cart"}`, `{"query":"Total","path":"nowhere"}`, `{"query":"Total","path":"forced.go"}`,
		`{"query":"Total","path":"a*[b]"}`, `{"query":"Total","path":":top"}`,
	} {
		calls = append(calls, provider.ToolCall{Name: "search", Arguments: arguments})
	}
	for _, server := range []*lookup.Server{serve(t, project.Dir, true), serve(t, project.Dir, false)} {
		for i, together := range server.Answer(t.Context(), calls) {
			alone := resultOf(t, server, "search", calls[i].Arguments)
			if together.Text != alone || i >= len(calls)-3 && len(together.Shown) != 1 {
				t.Errorf("%s gives %q alone, and %q beside others", calls[i].Arguments, alone, together.Text)
			}
		}
	}
}
