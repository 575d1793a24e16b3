package outline

import (
	"bytes"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

// The mapper reads every file of a tree with these functions, so they take bytes and parse nothing.
// What they find chooses the context of whole-feature prompts: a change has stored answers asked again.

const (
	maxImports     = 500
	maxImportBytes = 300
)

// Import is a module as a file names it.
type Import struct {
	Name string
	// Symbols are the names taken from it, which may be files of their own.
	Symbols []string
}

// ImportStyle says how an import names a file.
type ImportStyle int

// The styles of import.
const (
	// ByPath is a quoted path, from the importing file or from some source root.
	ByPath ImportStyle = iota
	// ByModule is a dotted name whose parts are folders and a file.
	ByModule
	ByGoPackage
	ByNodeModule
	ByPythonModule
	ByRustPath
)

// Imports reads the lines that start with one of the keywords.
func Imports(style ImportStyle, keywords []string, content []byte) []Import {
	var imports []Import
	offset := 0
	for line := range bytes.Lines(content) {
		offset += len(line)
		line = TrimIndent(line)
		keyword := StartOf(line, keywords)
		if keyword == "" || len(line) > maxImportBytes {
			continue
		}
		// The list of names may go on over the next lines.
		rest := content[offset-len(line)+len(keyword) : min(len(content), offset+maxImportBytes)]
		if imp := parseImport(style, keyword, line, rest); imp.Name != "" || len(imp.Symbols) > 0 {
			imports = append(imports, imp)
			if len(imports) == maxImports {
				break
			}
		}
	}
	return imports
}

func parseImport(style ImportStyle, keyword string, line, rest []byte) Import {
	switch style {
	case ByNodeModule:
		for _, lead := range []string{" from ", "require(", "import(", "import "} {
			if _, after, ok := bytes.Cut(line, []byte(lead)); ok && len(after) > 0 && isQuote(after[0]) {
				return Import{Name: Quoted(after)}
			}
		}
		return Import{}
	case ByPath:
		rest = bytes.TrimSpace(line[len(keyword):])
		if name := Quoted(rest); name != "" || len(rest) == 0 {
			return Import{Name: name}
		}
		// A header in angle brackets keeps the first, which marks it as the system's.
		return Import{Name: string(bytes.TrimSuffix(bytes.Fields(rest)[0], []byte(">")))}
	default:
		return parseModuleImport(keyword, rest)
	}
}

// parseModuleImport reads "a.b.C", "a.b import c, d" and "a::b::{c, d}".
func parseModuleImport(keyword string, rest []byte) Import {
	end := 0
	for end < len(rest) && (text.IsWordByte(rest[end]) || strings.IndexByte(`.:\`, rest[end]) >= 0) {
		end++
	}
	imp, rest := Import{Name: string(rest[:end])}, rest[end:]
	if strings.HasSuffix(keyword, "mod ") {
		if !bytes.HasPrefix(rest, []byte(";")) {
			return Import{}
		}
		return Import{Name: "self::" + imp.Name}
	}
	rest, hasList := bytes.CutPrefix(rest, []byte(" import "))
	closer := "\n"
	switch {
	case bytes.HasPrefix(rest, []byte("{")):
		closer = ";"
	case !hasList && keyword == "from ":
		return Import{}
	case !hasList:
		return imp
	case bytes.HasPrefix(rest, []byte("(")):
		closer = ")"
	}
	list, _, _ := bytes.Cut(rest, []byte(closer))
	for item := range bytes.SplitSeq(list, []byte(",")) {
		if symbol := leadingWord(bytes.TrimLeft(item, "({ \t\r\n")); len(symbol) > 0 {
			imp.Symbols = append(imp.Symbols, string(symbol))
		}
	}
	return imp
}

// GoLinks reads the imports, with the names used of each local one, and the exported declarations.
func GoLinks(content []byte, isLocal func(module string) bool) (imports []Import, declares []string) {
	inImports := false
	for line := range bytes.Lines(content) {
		switch {
		case bytes.HasPrefix(line, []byte("import (")):
			inImports = true
		case inImports && line[0] == ')':
			inImports = false
		case inImports || bytes.HasPrefix(line, []byte("import ")):
			if imp := parseGoImport(line, content, isLocal); imp.Name != "" && len(imports) < maxImports {
				imports = append(imports, imp)
			}
		case line[0] != '\t':
			keyword := StartOf(line, []string{"func ", "type ", "var ", "const "})
			if name := leadingWord(line[len(keyword):]); keyword != "" && isExported(name) {
				declares = append(declares, string(name))
			}
		}
	}
	return imports, declares
}

func parseGoImport(line, content []byte, isLocal func(string) bool) Import {
	line = TrimIndent(bytes.TrimPrefix(line, []byte("import ")))
	alias := leadingWord(line)
	imp := Import{Name: Quoted(TrimIndent(line[len(alias):]))}
	if !isLocal(imp.Name) {
		return imp
	}
	if len(alias) == 0 {
		alias = []byte(imp.Name[strings.LastIndexByte(imp.Name, '/')+1:])
	}
	selector, seen := []byte(string(alias)+"."), map[string]bool{}
	for found := true; found && len(imp.Symbols) < maxImports; {
		_, content, found = bytes.Cut(content, selector)
		if name := leadingWord(content); isExported(name) && !seen[string(name)] {
			seen[string(name)], imp.Symbols = true, append(imp.Symbols, string(name))
		}
	}
	return imp
}

func isExported(name []byte) bool { return len(name) > 0 && name[0] >= 'A' && name[0] <= 'Z' }

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

func leadingWord(s []byte) []byte {
	end := 0
	for end < len(s) && text.IsWordByte(s[end]) {
		end++
	}
	return s[:end]
}

// TrimIndent removes leading spaces and tabs.
func TrimIndent(line []byte) []byte {
	for len(line) > 0 && (line[0] == ' ' || line[0] == '\t') {
		line = line[1:]
	}
	return line
}

// StartOf returns the first of the prefixes that line has, or "".
func StartOf(line []byte, prefixes []string) string {
	for _, prefix := range prefixes {
		if len(line) >= len(prefix) && line[0] == prefix[0] && string(line[:len(prefix)]) == prefix {
			return prefix
		}
	}
	return ""
}

// Quoted returns the short, one-line string literal that s starts with, or "".
func Quoted(s []byte) string {
	if len(s) == 0 || !isQuote(s[0]) {
		return ""
	}
	inner, _, closed := bytes.Cut(s[1:min(len(s), maxImportBytes)], s[:1])
	if !closed || bytes.IndexByte(inner, '\n') >= 0 {
		return ""
	}
	return string(inner)
}
