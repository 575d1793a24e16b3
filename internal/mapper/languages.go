package mapper

import (
	"bytes"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/outline"
)

// class is the first thing that a large folder is split by. Its value is part of feature ids.
type class string

const (
	classCode   class = ""
	classConfig class = "config"
	classProse  class = "docs"
)

// language is one row of the table. Only name is required.
type language struct {
	name string
	// files are extensions, and whole names that start with a slash.
	files wordList
	// interpreters are the programs that a script's first line may name.
	interpreters wordList
	class        class
	ecosystem    ecosystem
	// unit is the language's word for a folder of code.
	unit string
	// imports are the starts of the lines that import something.
	imports []string
	style   outline.ImportStyle
	// main is the start of the line that defines a program's entry.
	main []string
	// signs are calls that show a trust boundary without an import.
	signs []sign
	// hasRoutes means that HTTP routes and subcommands are looked for.
	hasRoutes bool
	// isAsset marks code that is grouped and weighed as data is.
	isAsset bool
}

var (
	unknownLanguage = language{name: "", class: classConfig}

	cImports    = []string{"#include", "#import"}
	cMain       = []string{"int main(", "int main (", "main(int"}
	nodeImports = []string{"import ", "export ", "} from ", "const ", "var ", "let ", "require("}
	jvmImports  = []string{"import static ", "import "}
)

var languages = []language{
	{name: "Go", files: "go", ecosystem: ecoGo, unit: "package", style: outline.ByGoPackage, main: []string{"func main()"}, signs: goSigns, hasRoutes: true},
	{name: "TypeScript", files: "ts tsx mts cts", interpreters: "deno bun tsx ts-node", ecosystem: ecoNode, unit: "module", imports: nodeImports, style: outline.ByNodeModule, signs: nodeSigns, hasRoutes: true},
	{name: "JavaScript", files: "js jsx mjs cjs", interpreters: "node", ecosystem: ecoNode, unit: "module", imports: nodeImports, style: outline.ByNodeModule, signs: nodeSigns, hasRoutes: true},
	{name: "Vue", files: "vue", ecosystem: ecoNode, unit: "components", imports: nodeImports, style: outline.ByNodeModule, signs: nodeSigns},
	{name: "Svelte", files: "svelte", ecosystem: ecoNode, unit: "components", imports: nodeImports, style: outline.ByNodeModule, signs: nodeSigns},
	{name: "Astro", files: "astro", ecosystem: ecoNode, unit: "components", imports: nodeImports, style: outline.ByNodeModule},
	{name: "Python", files: "py pyi pyx", interpreters: "python", ecosystem: ecoPython, unit: "package", imports: []string{"import ", "from "}, style: outline.ByPythonModule, main: []string{"if __name__ =="}, signs: pythonSigns, hasRoutes: true},
	{name: "Rust", files: "rs", ecosystem: ecoRust, unit: "module", imports: []string{"use ", "pub use ", "pub(crate) use ", "mod ", "pub mod ", "pub(crate) mod "}, style: outline.ByRustPath, main: []string{"fn main()", "async fn main()"}, signs: rustSigns, hasRoutes: true},
	{name: "Java", files: "java", ecosystem: ecoJVM, unit: "package", imports: jvmImports, style: outline.ByModule, main: []string{"public static void main("}, hasRoutes: true},
	{name: "Kotlin", files: "kt", ecosystem: ecoJVM, unit: "package", imports: jvmImports, style: outline.ByModule, main: []string{"fun main("}, hasRoutes: true},
	{name: "Scala", files: "scala", ecosystem: ecoJVM, unit: "package", imports: jvmImports, style: outline.ByModule, main: []string{"def main("}},
	{name: "Groovy", files: "groovy", ecosystem: ecoJVM, unit: "package", imports: jvmImports, style: outline.ByModule},
	{name: "C#", files: "cs razor cshtml", ecosystem: ecoDotNet, unit: "namespace", imports: []string{"using static ", "using "}, style: outline.ByModule, main: []string{"static void Main(", "public static void Main(", "static async Task Main("}, hasRoutes: true},
	{name: "F#", files: "fs fsx", ecosystem: ecoDotNet, imports: []string{"open "}, style: outline.ByModule},
	{name: "Ruby", files: "rb rake ru", interpreters: "ruby", ecosystem: ecoRuby, imports: []string{"require ", "require_relative "}, signs: rubySigns, hasRoutes: true},
	{name: "PHP", files: "php", interpreters: "php", ecosystem: ecoPHP, unit: "namespace", imports: []string{"use "}, style: outline.ByModule, signs: phpSigns, hasRoutes: true},
	{name: "C", files: "c h", ecosystem: ecoC, imports: cImports, main: cMain, signs: cSigns},
	{name: "C++", files: "cc cpp cxx hh hpp hxx cu", ecosystem: ecoC, imports: cImports, main: cMain, signs: cSigns},
	{name: "Objective-C", files: "m mm", ecosystem: ecoC, imports: cImports, main: cMain},
	{name: "Swift", files: "swift", ecosystem: ecoSwift, unit: "module", imports: []string{"import "}, style: outline.ByModule, main: []string{"@main"}},
	{name: "Elixir", files: "ex exs heex", ecosystem: ecoElixir, unit: "modules", imports: []string{"alias ", "import ", "use "}, style: outline.ByModule, hasRoutes: true},
	{name: "Dart", files: "dart", imports: []string{"import ", "export "}, main: []string{"void main("}},
	{name: "Shell", files: "sh bash zsh fish bats", interpreters: "sh bash zsh dash ksh fish", unit: "scripts", imports: []string{"source ", ". "}, signs: shellSigns},
	{name: "PowerShell", files: "ps1 psm1", interpreters: "pwsh", unit: "scripts"},
	{name: "Batch", files: "bat cmd", unit: "scripts"},
	{name: "Perl", files: "pl pm", interpreters: "perl"},
	{name: "Lua", files: "lua", interpreters: "lua"},
	{name: "Tcl", files: "tcl", interpreters: "tclsh", imports: []string{"source "}},
	{name: "Erlang", files: "erl hrl"},
	{name: "Haskell", files: "hs", imports: []string{"import qualified ", "import "}, style: outline.ByModule},
	{name: "OCaml", files: "ml mli"},
	{name: "Clojure", files: "clj cljs cljc"},
	{name: "Zig", files: "zig", main: []string{"pub fn main("}},
	{name: "R", files: "r"},
	{name: "Julia", files: "jl"},
	{name: "Solidity", files: "sol", imports: []string{"import "}},
	{name: "Assembly", files: "s asm"},
	{name: "SQL", files: "sql", signs: sqlSigns},
	{name: "Protobuf", files: "proto", imports: []string{"import "}},
	{name: "Terraform", files: "tf", unit: "module"},
	{name: "CSS", files: "css scss sass less", unit: "styles", isAsset: true},
	{name: "Template", files: "erb haml slim jinja j2 twig hbs ejs tmpl gotmpl", unit: "files", isAsset: true},

	{name: "Docker", files: "dockerfile /Dockerfile /Containerfile", class: classConfig},
	{name: "Make", files: "mk /Makefile /GNUmakefile /CMakeLists.txt cmake", class: classConfig},
	{name: "Data", files: "json yaml yml toml xml ini cfg conf properties csv html /requirements.txt", class: classConfig},
	{name: "Text", files: "md mdx markdown rst adoc txt /LICENSE /COPYING /NOTICE /AUTHORS /README /CHANGELOG /CHANGES", class: classProse},
}

var languageIndex = sync.OnceValue(func() map[string]*language {
	index := map[string]*language{}
	for i := range languages {
		for name := range languages[i].files.all() {
			index[name] = &languages[i]
		}
	}
	return index
})

func languageOf(file string) *language {
	index, name := languageIndex(), baseOf(file)
	if strings.HasPrefix(name, "Dockerfile.") && index[extOf(name)] == nil {
		name = "Dockerfile"
	}
	if found := index["/"+name]; found != nil {
		return found
	}
	if found := index[extOf(name)]; found != nil {
		return found
	}
	return &unknownLanguage
}

// languageOfScript goes by the interpreter that the first line names.
func languageOfScript(content []byte) *language {
	if !bytes.HasPrefix(content, []byte("#!")) {
		return &unknownLanguage
	}
	line, _, _ := bytes.Cut(content[:min(len(content), headerBytes)], []byte("\n"))
	for word := range strings.FieldsSeq(string(line)) {
		for i := range languages {
			if languages[i].interpreters.has(strings.TrimRight(baseOf(word), "0123456789.")) {
				return &languages[i]
			}
		}
	}
	return &unknownLanguage
}
