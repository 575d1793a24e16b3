package mapper

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/state"
)

// A prompt names its feature's title, kind and boundaries, and its bytes are the key of the stored answer.
// The entries of this file describe records only, so a new row here makes nobody pay again.

// frameworkMarks are texts that define an entry in a file that also holds needs.
// With named set, a string literal follows with the entry's name.
var frameworkMarks = []struct {
	ecosystem ecosystem
	needs     string
	texts     []string
	kind      state.FeatureKind
	named     bool
}{
	{ecoPython, "urlpatterns", []string{"path(", "url("}, state.KindRoute, true},
	{ecoPython, "django.core.management", []string{"BaseCommand):"}, state.KindCLICommand, false},
	{ecoPython, "click", []string{"@click.command", "@click.group"}, state.KindCLICommand, false},
	{ecoNode, "<Route", []string{" path=", "\tpath="}, state.KindRoute, true},
	{ecoNode, "react-router", []string{"path:"}, state.KindRoute, true},
	{ecoNode, "vue-router", []string{"path:"}, state.KindRoute, true},
	{ecoNode, "@angular/router", []string{"path:"}, state.KindRoute, true},
	{ecoNode, "@nestjs/", []string{"@Controller("}, state.KindRoute, true},
	{ecoJVM, "Mapping(", []string{"Mapping(", "Mapping(value =", "Mapping(path =", "Mapping(value=", "Mapping(path="}, state.KindRoute, true},
	{ecoJVM, "ws.rs", []string{"@Path("}, state.KindRoute, true},
	{ecoJVM, "", []string{"@RestController\n", "@Controller\n", "@RestController ", "@Controller ", "@RestController(", "@Controller("}, state.KindRoute, false},
	{ecoDotNet, "", []string{"[ApiController]"}, state.KindRoute, false},
}

// pageFolders hold files that a framework serves under their own names.
var pageFolders = []struct{ framework, folder string }{
	{"next", "pages/"}, {"nuxt", "pages/"}, {"astro", "pages/"}, {"gatsby", "pages/"},
}

// addFrameworkEntries adds the entries that a framework or a manifest gives a file.
func addFrameworkEntries(entries []entry, s *source, content []byte, projects *projects) []entry {
	add := func(e entry) {
		if !slices.Contains(entries, e) {
			e.recordOnly = true
			entries = addEntry(entries, e)
		}
	}
	for _, mark := range frameworkMarks {
		if mark.ecosystem != s.language.ecosystem || !bytes.Contains(content, []byte(mark.needs)) {
			continue
		}
		for _, text := range mark.texts {
			text, endsLine := strings.CutSuffix(text, "\n")
			eachInCode(content, text, func(_, after []byte) {
				literal := bytes.TrimLeft(after, " r{[") // Raw strings, JSX and lists.
				switch {
				case endsLine && len(bytes.TrimSpace(after)) > 0:
				case !mark.named:
					add(entry{kind: mark.kind, name: strings.Trim(text, "@[](): "), isSymbol: true})
				case bytes.HasPrefix(literal, []byte(`"`)) || bytes.HasPrefix(literal, []byte("'")):
					add(entry{kind: mark.kind, name: "/" + strings.TrimLeft(strings.Trim(outline.Quoted(literal), "^$"), "/")})
				}
			})
		}
	}
	if baseOf(s.Path) == "main.swift" {
		add(entry{kind: state.KindCLICommand, name: programName(s.Path)})
	}
	for _, m := range projects.byRoot[s.project] {
		file := below(s.project, s.Path)
		add(entry{kind: state.KindRoute, name: m.pageRoute(strings.TrimPrefix(file, "src/"))})
		for _, command := range m.programs[programKey(file)] {
			add(entry{kind: state.KindCLICommand, name: command})
		}
	}
	return entries
}

// pageRoute returns the route of a page, or "" if the file is none.
func (m *manifest) pageRoute(file string) string {
	for _, row := range pageFolders {
		rest, inside := strings.CutPrefix(file, row.folder)
		if inside && slices.Contains(m.pageFrameworks, row.framework) && baseOf(rest)[0] != '_' && !languageOf(file).isAsset {
			return cmp.Or(strings.TrimSuffix("/"+withoutExt(rest), "/index"), "/")
		}
	}
	return ""
}

// programKey is the same for a source file and for what is built of it, such as src/cli.ts and dist/cli.js.
func programKey(file string) string {
	file = path.Clean(file)
	if top, rest, nested := strings.Cut(file, "/"); nested && wordList("src dist build lib out").has(top) {
		file = rest
	}
	return strings.TrimSuffix(withoutExt(file), "/__init__")
}

// addProgram notes that the manifest installs a file as a command.
func (m *manifest) addProgram(name, file string) {
	if m.programs == nil {
		m.programs = map[string][]string{}
	}
	key := programKey(file)
	m.programs[key] = sortedSet(append(m.programs[key], name))
}
