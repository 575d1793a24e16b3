package outline

import (
	"path"
	"slices"
	"strings"
)

// Language is a family of languages whose files can use one another's names.
type Language struct {
	extensions string
	// comments start a comment that ends with its line.
	comments []string
	// spans are the comments and strings that may run over several lines. They are tried first.
	spans []span
	// characters means that a single quote starts a character, or nothing, and never a string.
	characters bool
	// patterns means that a slash may start a regular expression.
	patterns bool
	// expands means that a string in double quotes is mostly code, as in a shell.
	expands bool
	// typeFirst means that a declaration starts with its type, as in "struct node *next".
	typeFirst bool
	// bareFunctions means that a function needs neither a keyword nor a type on its line.
	bareFunctions bool
}

type span struct {
	open, close string
	// raw means that a backslash escapes nothing.
	raw     bool
	comment bool
}

var (
	slashes      = []string{"//"}
	hashes       = []string{"#"}
	blockComment = span{open: "/*", close: "*/", raw: true, comment: true}
	longString   = span{open: `"""`, close: `"""`}
)

var languages = []Language{
	{extensions: "go", comments: slashes, spans: []span{blockComment, {open: "`", close: "`", raw: true}}, characters: true},
	{extensions: "js jsx mjs cjs ts tsx mts cts vue svelte astro", comments: slashes, spans: []span{blockComment, {open: "`", close: "`"}}, patterns: true},
	{extensions: "py pyi pyx", comments: hashes, spans: []span{longString, {open: "'''", close: "'''"}}},
	{extensions: "rs", comments: slashes, spans: []span{blockComment, {open: `r#"`, close: `"#`, raw: true}, {open: `r"`, close: `"`, raw: true}, {open: `"`, close: `"`}}, characters: true},
	{extensions: "c h cc cpp cxx hh hpp hxx cu m mm", comments: slashes, spans: []span{blockComment, {open: `R"(`, close: `)"`, raw: true}}, characters: true, typeFirst: true, bareFunctions: true},
	{extensions: "java kt kts scala groovy", comments: slashes, spans: []span{blockComment, longString}, characters: true},
	{extensions: "cs", comments: slashes, spans: []span{blockComment, longString, {open: `@"`, close: `"`, raw: true}}, characters: true},
	{extensions: "swift", comments: slashes, spans: []span{blockComment, longString}},
	{extensions: "dart", comments: slashes, spans: []span{blockComment, longString, {open: "'''", close: "'''"}}},
	{extensions: "php", comments: []string{"//", "#"}, spans: []span{blockComment}},
	{extensions: "rb rake", comments: hashes, patterns: true},
	{extensions: "ex exs", comments: hashes, spans: []span{longString}},
	{extensions: "lua", comments: []string{"--"}, spans: []span{{open: "--[[", close: "]]", raw: true, comment: true}, {open: "[[", close: "]]", raw: true}}},
	{extensions: "sh bash zsh bats", comments: hashes, bareFunctions: true, expands: true},
	{extensions: "pl pm", comments: hashes, patterns: true},
	{extensions: "tcl", comments: hashes},
	{extensions: "jl r", comments: hashes, spans: []span{longString}, characters: true},
	{extensions: "zig", comments: []string{"//", `\\`}, characters: true},
	{extensions: "sol", comments: slashes, spans: []span{blockComment}},
	{extensions: "proto", comments: slashes, spans: []span{blockComment}},
}

// LanguageOf goes by a file's extension. It returns nil for data, prose and unknown code.
func LanguageOf(file string) *Language {
	extension := strings.ToLower(strings.TrimPrefix(path.Ext(file), "."))
	for i := range languages {
		for known := range strings.FieldsSeq(languages[i].extensions) {
			if known == extension {
				return &languages[i]
			}
		}
	}
	return nil
}

// Extensions lists the extensions of the family or, for nil, of every family.
func (l *Language) Extensions() []string {
	if l != nil {
		return strings.Fields(l.extensions)
	}
	var all []string
	for i := range languages {
		all = slices.AppendSeq(all, strings.FieldsSeq(languages[i].extensions))
	}
	return all
}
