package lookup_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawrun/clawrun/internal/lookup"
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
	return lookup.New(&view.View{Snapshot: snapshot, Mask: strings.NewReplacer("hunter2", "[redacted]").Replace}, func(string) bool { return false })
}

const noMatch = "No line holds that text. It is matched literally, and case matters.\n"

func TestResults(t *testing.T) {
	dir := fixture(t).Dir
	for _, server := range []*lookup.Server{serve(t, dir, true), serve(t, dir, false)} {
		for _, test := range []struct{ tool, arguments, want string }{
			{"read_file", `{"path":" ./cart/cart.go"}`, "=== file: cart/cart.go ===\n1| package cart\n2| \n3| func Total() {}\n"},
			{"read_file", `{"path":"cart/cart.go","start_line":"3","end_line":99}`, "=== file: cart/cart.go === (excerpt)\n3| func Total() {}\n"},
			{"read_file", `{"path":"cart/sub/é.go","end_line":null}`, "=== file: cart/sub/é.go ===\n1| x<U+202E>\n"},
			{"read_file", `{"path":"token.go"}`, "=== file: token.go ===\n1| key := \"[redacted]\"\n"},
			{"read_file", `{"path":"empty"}`, "=== file: empty === (empty)\n"},
			{"search", `{"query":"Total"}`, "=== file: cart/cart.go === (excerpt)\n3| func Total() {}\n" +
				"=== file: cartel/a.go === (excerpt)\n1| Total()\n=== file: forced.go === (excerpt)\n1| Total\n"},
			{"search", `{"query":"Total(","path":"cart/"}`, "=== file: cart/cart.go === (excerpt)\n3| func Total() {}\n"},
			{"search", `{"query":"PRIVATE"}`, noMatch},
			{"search", `{"query":"hunt"}`, noMatch},
			{"search", `{"query":"--version"}`, noMatch},
			{"search", `{"query":"filler"}`, noMatch + "(Files that are too large or unreadable were not searched.)\n"},
			{"list_files", `{"path":"cart"}`, "- cart/cart.go\n- cart/sub/\n"},
			{"list_files", ``, "- .gitattributes\n- .gitignore\n- cart/\n- cartel/\n- empty\n- folder-link (symbolic link)\n" +
				"- forced.go\n- huge.txt\n- image\n- link (symbolic link)\n- many/\n- token.go\n"},
		} {
			if diff := cmp.Diff(test.want, server.Answer(t.Context(), test.tool, test.arguments).Text); diff != "" {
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
		{"list_files", `{"path":".git"}`, "has no"},
		{"list_files", `{"path":".."}`, "outside"},
	} {
		got := server.Answer(t.Context(), test.tool, test.arguments).Text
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
		{"search", `{"query":"again"}`, "\n10| again\n(More lines may match. Give a longer query or a path.)\n"},
		{"search", `{"query":"again","path":"many/lines.txt"}`, "\n60| again\n(More lines may match. Give a longer query or a path.)\n"},
		{"search", `{"query":"needle","path":"many/wide.txt"}`, "éneedle\n"},
		{"search", `{"query":"crowded"}`, "(More lines may match. Give a longer query or a path.)\n"},
		{"list_files", `{"path":"crowd"}`, " more are left out.)\n"},
	} {
		if got := server.Answer(t.Context(), test.tool, test.arguments).Text; len(got) > lookup.MaxResultBytes || !strings.HasSuffix(got, test.end) {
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
		"=== file: cart.go === (excerpt)\n3| func Total() {}\n": serve(t, project.Path("cart"), true),
		"=== file: new.go === (excerpt)\n1| Total\n":            serve(t, project.Path("cart"), false),
		"=== file: a.go === (excerpt)\n1| Total\n":              serve(t, plain, false),
	} {
		if got := server.Answer(t.Context(), "search", `{"query":"Total"}`).Text; got != want {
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
