package prompt

import (
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

const (
	maxSignatureBytes = 300
	maxSignatureLines = 16
)

// declaration is a named thing that other files can use, without its body or value.
type declaration struct {
	name, signature string
	// parent is the signature of the type or module that it is a member of.
	parent, parentName string
	field              bool
}

type keywordKind int

const (
	notAKeyword keywordKind = iota
	// container opens a block of declarations. Any other block is a body.
	container
	callable
	value
	statement
)

func kindOf(word string) keywordKind {
	switch word {
	case "class", "struct", "interface", "enum", "trait", "impl", "type", "module", "mod", "namespace", "object",
		"protocol", "extension", "record", "union", "defmodule":
		return container
	case "func", "function", "def", "fn", "fun", "sub", "defmacro":
		return callable
	case "const", "var", "let", "val":
		return value
	case "if", "else", "elif", "for", "while", "switch", "return", "import", "from", "package", "use", "using",
		"require", "include", "with", "try", "catch", "raise", "throw", "assert", "await", "echo", "end", "new":
		return statement
	default:
		return notAKeyword
	}
}

func hasDeclarations(name string) bool {
	const extensions = " .go .js .jsx .mjs .cjs .ts .tsx .mts .cts .py .pyi .rs .java .kt .kts .scala .cs .rb .php " +
		".c .h .cc .cpp .cxx .hh .hpp .swift .ex .exs .dart .lua .pl .pm .sh .bash .zig .proto "
	return strings.Contains(extensions, " "+path.Ext(name)+" ")
}

// declarationsOf reads declarations by keyword and indentation, the same way in every
// language. It never looks inside a body, so editing one changes nothing here.
func declarationsOf(file *File) []declaration {
	if !hasDeclarations(file.Path) {
		return nil
	}
	type block struct {
		declaration
		indent int
		kind   keywordKind
	}
	var (
		found  []declaration
		open   []block
		quoted multilineString
		isGo   = path.Ext(file.Path) == ".go"
	)
	for i, line := range file.Lines {
		code := strings.TrimSpace(line)
		if quoted.covers(code) || !startsStatement(code) {
			continue
		}
		indent := indentOf(line)
		for len(open) > 0 && open[len(open)-1].indent >= indent {
			open = open[:len(open)-1]
		}
		var parent block
		if len(open) > 0 {
			if parent = open[len(open)-1]; parent.kind != container {
				continue
			}
		}
		if isGo && (code == "const (" || code == "var (" || code == "type (") {
			open = append(open, block{declaration{signature: strings.TrimSuffix(code, " (")}, indent, container})
			continue
		}
		next, kind := declare(signatureAt(file.Lines[i:]), len(open) > 0, isGo)
		next.parent, next.parentName = parent.signature, parent.name
		next.field = next.field && parent.name != ""
		open = append(open, block{next, indent, kind})
		if next.name != "" && next.name != next.signature {
			found = append(found, next)
		}
	}
	return found
}

// startsStatement leaves out comments, brackets and labels, whose indentation says nothing.
func startsStatement(code string) bool {
	if code == "" || notInName([]rune(code[:min(len(code), 4)])[0]) {
		return false
	}
	label, isLabel := strings.CutSuffix(code, ":")
	return !isLabel || strings.ContainsFunc(label, notInName)
}

// multilineString holds the delimiter of the string that is open, if any.
type multilineString string

// covers reports whether the next line starts inside a string.
func (m *multilineString) covers(code string) bool {
	if *m != "" {
		if strings.Count(code, string(*m))%2 == 1 {
			*m = ""
		}
		return true
	}
	for _, delimiter := range []string{`"""`, "'''", "`"} {
		lone := strings.Contains(code, `"`+delimiter+`"`) || strings.Contains(code, "'"+delimiter+"'")
		if strings.Count(code, delimiter)%2 == 1 && !lone && !isPreface(code) {
			*m = multilineString(delimiter)
			break
		}
	}
	return false
}

// signatureAt returns the statement that starts at lines[0], up to its body or value.
func signatureAt(lines []string) string {
	var pieces []string
	depth := 0
	for _, line := range lines[:min(len(lines), maxSignatureLines)] {
		line = text.Clip(strings.TrimSpace(line), 2*maxSignatureBytes)
		end := 0
		for ; end < len(line) && !endsSignature(line, end, depth); end++ {
			switch line[end] {
			case '(', '[':
				depth++
			case ')', ']':
				depth--
			}
		}
		pieces = append(pieces, line[:end])
		if depth <= 0 {
			break
		}
	}
	signature := strings.NewReplacer("( ", "(", ", )", ")", " )", ")").Replace(text.OneLine(strings.Join(pieces, " ")))
	return text.Clip(showLine(strings.TrimRight(signature, " :,")), maxSignatureBytes)
}

func endsSignature(line string, at, depth int) bool {
	before, rest := line[:at], line[at:]
	if strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "# ") {
		return true
	}
	if depth > 0 {
		return false
	}
	switch line[at] {
	case '{':
		return !strings.HasSuffix(before, "interface") && !strings.HasSuffix(before, "struct") || !strings.HasPrefix(rest, "{}")
	case ';', '`':
		return true
	case ':':
		return strings.Contains(before, "def ") && !strings.HasPrefix(rest, "::")
	case '=':
		assigned := strings.TrimPrefix(strings.TrimSpace(rest[1:]), "async ")
		return !strings.HasPrefix(assigned, "function") &&
			(!strings.HasPrefix(assigned, "(") || !strings.Contains(assigned, "=>") || rest[1] == '>')
	default:
		return strings.HasPrefix(rest, " do") && (len(rest) == len(" do") || rest[len(" do")] == ':')
	}
}

// declare names what a signature declares. The name is empty if it is no declaration.
func declare(signature string, member, isGo bool) (declaration, keywordKind) {
	head, _, hasParameters := strings.Cut(strings.Replace(signature, "pub(crate)", "pub", 1), "(")
	head, _, _ = strings.Cut(head, ": ")
	words := strings.FieldsFunc(head, notInName)
	made := declaration{signature: signature}
	at := slices.IndexFunc(words, func(word string) bool { return kindOf(word) != notAKeyword })
	if len(words) == 0 || kindOf(words[0]) == statement {
		return made, statement
	}
	if isGo && member {
		made.name, made.field = words[0], !hasParameters
		return made, value
	}
	if at < 0 || kindOf(words[at]) == statement {
		// Without a keyword, a type or an enclosing class tells a declaration from a call.
		if member || hasParameters && (strings.Contains(strings.TrimSpace(head), " ") || strings.HasSuffix(signature, "()")) {
			made.name, made.field = words[len(words)-1], !hasParameters
		}
		return made, value
	}
	for at+1 < len(words) && kindOf(words[at+1]) != notAKeyword && kindOf(words[at+1]) != statement {
		at++ // "enum class", "const fn"
	}
	kind, names := kindOf(words[at]), words[at+1:]
	switch {
	case len(names) == 0 && isGo: // The name of a method follows its receiver.
		_, rest, _ := strings.Cut(signature, ")")
		names = strings.FieldsFunc(rest, notInName)
	case len(names) > 1 && hasParameters && !isGo && !strings.ContainsAny(head, "<[="): // "def self.name(", "struct t *name("
		names = names[len(names)-1:]
		kind = callable
	}
	if len(names) > 0 {
		made.name = names[0]
	}
	return made, kind
}
