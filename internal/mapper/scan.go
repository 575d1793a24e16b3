package mapper

import (
	"bytes"
	"strings"
)

const (
	maxImports     = 500
	maxImportBytes = 300
)

// facts are what one pass over a file's text finds. They steer titles, context and
// order, and never decide whether a line is reviewed, so a guess is good enough.
type facts struct {
	imports []imported
	// declares are the exported names of a Go file.
	declares   []string
	entries    []entry
	boundaries boundaries
}

// imported is a module as a file names it.
type imported struct {
	name string
	// symbols are the names taken from it, which may be files of their own.
	symbols []string
}

func scan(s *source, content []byte, projects *projects) facts {
	var f facts
	lang := s.language
	if lang.class != classCode {
		return f
	}
	if lang.style == byGoPackage {
		f.imports, f.declares = scanGo(content, projects)
	} else if len(lang.imports) > 0 {
		f.imports = scanImports(lang, content)
	}
	if s.isTest {
		return f
	}
	f.entries = findEntries(s, content)
	f.boundaries = suggestedBy(baseOf(dirOf(s.Path)) + " " + strings.Join(splitWords(stemOf(s.Path)), " "))
	for _, imp := range f.imports {
		f.boundaries |= suggestedBy(imp.name)
	}
	for _, sign := range lang.signs {
		if f.boundaries&sign.bits == 0 && bytes.Contains(content, []byte(sign.text)) {
			f.boundaries |= sign.bits
		}
	}
	return f
}

func scanImports(lang *language, content []byte) []imported {
	var imports []imported
	offset := 0
	for line := range bytes.Lines(content) {
		offset += len(line)
		line = trimIndent(line)
		keyword := startOf(line, lang.imports)
		if keyword == "" || len(line) > maxImportBytes {
			continue
		}
		// The list of names may go on over the next lines.
		rest := content[offset-len(line)+len(keyword) : min(len(content), offset+maxImportBytes)]
		if imp := parseImport(lang.style, keyword, line, rest); imp.name != "" || len(imp.symbols) > 0 {
			if imports = append(imports, imp); len(imports) == maxImports {
				break
			}
		}
	}
	return imports
}

func parseImport(style importStyle, keyword string, line, rest []byte) imported {
	switch style {
	case byNodeModule:
		for _, lead := range []string{" from ", "require(", "import(", "import "} {
			if _, after, ok := bytes.Cut(line, []byte(lead)); ok && len(after) > 0 && isQuote(after[0]) {
				return imported{name: quoted(after)}
			}
		}
		return imported{}
	case byPath:
		rest = bytes.TrimSpace(line[len(keyword):])
		if name := quoted(rest); name != "" || len(rest) == 0 {
			return imported{name: name}
		}
		// A header in angle brackets keeps the first, which marks it as the system's.
		return imported{name: string(bytes.TrimSuffix(bytes.Fields(rest)[0], []byte(">")))}
	default:
		return parseModuleImport(keyword, rest)
	}
}

// parseModuleImport reads "a.b.C", "a.b import c, d" and "a::b::{c, d}".
func parseModuleImport(keyword string, rest []byte) imported {
	end := 0
	for end < len(rest) && (isWordByte(rest[end]) || strings.IndexByte(`.:\`, rest[end]) >= 0) {
		end++
	}
	imp, rest := imported{name: string(rest[:end])}, rest[end:]
	if strings.HasSuffix(keyword, "mod ") {
		if !bytes.HasPrefix(rest, []byte(";")) {
			return imported{}
		}
		return imported{name: "self::" + imp.name}
	}
	rest, hasList := bytes.CutPrefix(rest, []byte(" import "))
	closer := "\n"
	switch {
	case bytes.HasPrefix(rest, []byte("{")):
		closer = ";"
	case !hasList && keyword == "from ":
		return imported{}
	case !hasList:
		return imp
	case bytes.HasPrefix(rest, []byte("(")):
		closer = ")"
	}
	list, _, _ := bytes.Cut(rest, []byte(closer))
	for item := range bytes.SplitSeq(list, []byte(",")) {
		if symbol := leadingWord(bytes.TrimLeft(item, "({ \t\r\n")); len(symbol) > 0 {
			imp.symbols = append(imp.symbols, string(symbol))
		}
	}
	return imp
}

// scanGo reads the imports, with the names used of each local one, and the exported declarations.
func scanGo(content []byte, projects *projects) (imports []imported, declares []string) {
	inImports := false
	for line := range bytes.Lines(content) {
		switch {
		case bytes.HasPrefix(line, []byte("import (")):
			inImports = true
		case inImports && line[0] == ')':
			inImports = false
		case inImports || bytes.HasPrefix(line, []byte("import ")):
			if imp := parseGoImport(line, content, projects); imp.name != "" && len(imports) < maxImports {
				imports = append(imports, imp)
			}
		case line[0] != '\t':
			keyword := startOf(line, []string{"func ", "type ", "var ", "const "})
			if name := leadingWord(line[len(keyword):]); keyword != "" && isExported(name) {
				declares = append(declares, string(name))
			}
		}
	}
	return imports, declares
}

func parseGoImport(line, content []byte, projects *projects) imported {
	line = trimIndent(bytes.TrimPrefix(line, []byte("import ")))
	alias := leadingWord(line)
	imp := imported{name: quoted(trimIndent(line[len(alias):]))}
	if _, isLocal := projects.goFolder(imp.name); !isLocal {
		return imp
	}
	if len(alias) == 0 {
		alias = []byte(baseOf(imp.name))
	}
	selector, seen := []byte(string(alias)+"."), map[string]bool{}
	for found := true; found && len(imp.symbols) < maxImports; {
		_, content, found = bytes.Cut(content, selector)
		if name := leadingWord(content); isExported(name) && !seen[string(name)] {
			seen[string(name)], imp.symbols = true, append(imp.symbols, string(name))
		}
	}
	return imp
}

func isExported(name []byte) bool { return len(name) > 0 && name[0] >= 'A' && name[0] <= 'Z' }

func isWordByte(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_'
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

func leadingWord(s []byte) []byte {
	end := 0
	for end < len(s) && isWordByte(s[end]) {
		end++
	}
	return s[:end]
}

func trimIndent(line []byte) []byte {
	for len(line) > 0 && (line[0] == ' ' || line[0] == '\t') {
		line = line[1:]
	}
	return line
}

// startOf returns the first of the prefixes that line has, or "".
func startOf(line []byte, prefixes []string) string {
	for _, prefix := range prefixes {
		if len(line) >= len(prefix) && line[0] == prefix[0] && string(line[:len(prefix)]) == prefix {
			return prefix
		}
	}
	return ""
}

// quoted returns the short, one-line string literal that s starts with, or "".
func quoted(s []byte) string {
	if len(s) == 0 || !isQuote(s[0]) {
		return ""
	}
	inner, _, closed := bytes.Cut(s[1:min(len(s), maxImportBytes)], s[:1])
	if !closed || bytes.IndexByte(inner, '\n') >= 0 {
		return ""
	}
	return string(inner)
}
