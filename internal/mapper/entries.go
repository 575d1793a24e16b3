package mapper

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	maxEntries = 12
	// maxCallBytes is how much of a line is read on each side of a mark.
	maxCallBytes          = 300
	mainNames    wordList = "main __main__ Main Program index"
)

// entry is a place where control enters a file.
type entry struct {
	kind state.FeatureKind
	// name is a command, a route, or the mark of a job.
	name   string
	isMain bool
	// isSymbol is set if name is only the mark of a route or a command.
	isSymbol bool
	// recordOnly keeps the entry from deciding what a prompt says of the feature.
	recordOnly bool
}

// routeCalls are the lower-case names of calls and annotations that take the path of a route.
const routeCalls wordList = "get post put patch delete options head all any route handle handlefunc websocket path " +
	"getmapping postmapping putmapping patchmapping deletemapping requestmapping " +
	"mapget mappost mapput mapdelete httpget httppost httpput httpdelete"

// clients have the same calls as routers, to send requests.
const clients wordList = "axios http https client requests httpx session cy request fetch ky got os"

// entryMarks are texts that define an entry. With named set, a string literal follows with its name.
var entryMarks = []struct {
	ecosystem ecosystem
	text      string
	kind      state.FeatureKind
	named     bool
}{
	{ecoGo, "\tUse:", state.KindCLICommand, true},
	{ecoGo, "Reconcile(ctx", state.KindJob, false},
	{ecoNode, ".command(", state.KindCLICommand, true},
	{ecoNode, "cron.schedule(", state.KindJob, false},
	{ecoNode, "@Cron(", state.KindJob, false},
	{ecoNode, ".registerTool(", state.KindAgentTool, true},
	{ecoPython, ".add_parser(", state.KindCLICommand, true},
	{ecoPython, ".command(", state.KindCLICommand, true},
	{ecoPython, "@shared_task", state.KindJob, false},
	{ecoPython, "@app.task", state.KindJob, false},
	{ecoPython, "@mcp.tool", state.KindAgentTool, false},
	{ecoJVM, "@Scheduled", state.KindJob, false},
	{ecoDotNet, ": BackgroundService", state.KindJob, false},
	{ecoRuby, "< ApplicationJob", state.KindJob, false},
	{ecoRuby, "include Sidekiq::", state.KindJob, false},
	{ecoPHP, "implements ShouldQueue", state.KindJob, false},
	{ecoElixir, "use Oban.Worker", state.KindJob, false},
}

func findEntries(s *source, content []byte) []entry {
	var entries []entry
	if isProgram(s.language, content) {
		entries = append(entries, entry{kind: state.KindCLICommand, name: programName(s.Path), isMain: true})
	}
	if !s.language.hasRoutes {
		return entries
	}
	if s.language.ecosystem == ecoPython {
		content = withoutDocstrings(content)
	}
	for _, mark := range entryMarks {
		if mark.ecosystem != s.language.ecosystem {
			continue
		}
		eachInCode(content, mark.text, func(_, after []byte) {
			name := strings.Trim(mark.text, "@<:( ")
			if mark.named {
				name, _, _ = strings.Cut(outline.Quoted(outline.TrimIndent(after)), " ")
			}
			entries = addEntry(entries, entry{kind: mark.kind, name: name})
		})
	}
	for _, quote := range []string{`"`, `'`} {
		eachInCode(content, quote+"/", func(before, after []byte) {
			if isRouteCall(before) {
				route := outline.Quoted([]byte(quote + "/" + string(after)))
				entries = addEntry(entries, entry{kind: state.KindRoute, name: route})
			}
		})
	}
	return addEntry(entries, entry{kind: state.KindRoute, name: routeOfFile(s)})
}

// withoutDocstrings drops the text that shows routes only as examples.
func withoutDocstrings(content []byte) []byte {
	var code []byte
	inside := false
	for piece := range bytes.SplitSeq(content, []byte(`"""`)) {
		if !inside {
			code = append(code, piece...)
		}
		inside = !inside
	}
	return code
}

func addEntry(entries []entry, e entry) []entry {
	if e.name == "" || len(entries) == maxEntries || slices.Contains(entries, e) {
		return entries
	}
	return append(entries, e)
}

func isProgram(lang *language, content []byte) bool {
	found := bytes.HasPrefix(content, []byte("#!/"))
	for _, main := range lang.main {
		eachInCode(content, main, func(before, _ []byte) {
			// An indented main is an example or a test, except where it must be in a class.
			found = found || len(before) == 0 || len(outline.TrimIndent(before)) == 0 && strings.Contains(main, "static")
		})
	}
	return found
}

// programName is the name of the file, or of its folder if the file's says nothing.
func programName(file string) string {
	name := stemOf(file)
	if extOf(file) != "go" && !mainNames.has(name) {
		return name
	}
	for dir := range upward(dirOf(file)) {
		if dir != "." && !wordList("src bin cmd").has(baseOf(dir)) {
			return baseOf(dir)
		}
	}
	return name
}

// eachInCode calls visit with the two sides of each line that has mark and is no comment.
func eachInCode(content []byte, mark string, visit func(before, after []byte)) {
	for from := 0; ; {
		i := bytes.Index(content[from:], []byte(mark))
		if i < 0 {
			return
		}
		at := from + i
		from = at + len(mark)
		before := content[max(0, at-maxCallBytes):at]
		before = before[bytes.LastIndexByte(before, '\n')+1:]
		after, _, _ := bytes.Cut(content[from:min(len(content), from+maxCallBytes)], []byte("\n"))
		if outline.StartOf(outline.TrimIndent(before), []string{"//", "/*", "*", "# ", ">>>"}) == "" {
			visit(before, after)
		}
	}
}

// isRouteCall reports whether before ends as `router.get(`, `@GetMapping(` or `get ` does.
func isRouteCall(before []byte) bool {
	call := strings.ToLower(string(outline.TrimIndent(before)))
	if bare, ok := strings.CutSuffix(call, " "); ok {
		return wordList("get post put patch delete").has(bare)
	}
	call, ok := strings.CutSuffix(call, "(")
	receiver, name := cutLastWord(call)
	if !ok || !routeCalls.has(name) {
		return false
	}
	if strings.HasSuffix(receiver, "@") {
		return true
	}
	_, receiver = cutLastWord(strings.TrimRight(receiver, ".:->"))
	return name != "path" && (!clients.has(receiver) || strings.HasPrefix(name, "handle"))
}

func cutLastWord(s string) (before, word string) {
	start := len(s)
	for start > 0 && text.IsWordByte(s[start-1]) {
		start--
	}
	return s[:start], s[start:]
}

// routeOfFile returns the route that a file serves by where it lies, or "".
func routeOfFile(s *source) string {
	if s.language.ecosystem != ecoNode {
		return ""
	}
	file, stem := strings.TrimPrefix(below(s.project, s.Path), "src/"), stemOf(s.Path)
	top, rest, _ := strings.Cut(file, "/")
	switch {
	case top == "app" && (stem == "route" || stem == "page"), top == "routes" && stem == "+server":
		return cmp.Or(strings.TrimSuffix("/"+dirOf(rest), "/."), "/")
	case strings.HasPrefix(file, "pages/api/"):
		return "/" + strings.TrimSuffix(withoutExt(rest), "/index")
	default:
		return ""
	}
}
