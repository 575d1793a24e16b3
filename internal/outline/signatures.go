package outline

import (
	"cmp"
	"path"
	"strings"
)

// Signature is a named thing that other files can use, without its body or value.
type Signature struct {
	Name, Text string
	// Parent is the signature of the block that it stands in.
	Parent string
	// Owner names the type or module that it is a member of.
	Owner string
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
		"require", "include", "with", "try", "catch", "raise", "throw", "assert", "await", "echo", "end", "new",
		"rescue", "ensure":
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

// Signatures reads declarations by keyword and indentation, the same way in every
// language. It never looks inside a body, so editing one changes nothing here.
// Whole-feature prompts hold the result, so a change to it has stored answers asked again.
func Signatures(file string, lines []string) []Signature {
	if !hasDeclarations(file) {
		return nil
	}
	type block struct {
		Signature
		indent int
		kind   keywordKind
	}
	var (
		found  []Signature
		open   []block
		quoted multilineString
		resume int
		isGo   = path.Ext(file) == ".go"
	)
	for i, line := range lines {
		code := strings.TrimSpace(line)
		if quoted.covers(code) || i < resume || !startsStatement(code) {
			continue
		}
		indent := Indent(line)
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
			open = append(open, block{Signature{Text: strings.TrimSuffix(code, " (")}, indent, container})
			continue
		}
		signature, length := signatureAt(lines[i:])
		resume = i + length
		next, kind := declare(signature, len(open) > 0, isGo)
		next.Parent = parent.Text
		// A nested type, and whatever a namespace holds, is used without naming its parent.
		if kind != container && !strings.Contains(parent.Text, "namespace ") {
			next.Owner = cmp.Or(next.Owner, parent.Name)
		}
		open = append(open, block{next, indent, kind})
		if next.Name != "" && !strings.HasPrefix(signature, "private ") && next.Name != "_" && next.Name != next.Text {
			found = append(found, next)
		}
	}
	return found
}

// startsStatement leaves out comments, brackets and labels, whose indentation says nothing.
func startsStatement(code string) bool {
	if code == "(" || code == "<" {
		return true // A call signature in a TypeScript interface.
	}
	if code == "" || NotInName([]rune(code[:min(len(code), 4)])[0]) {
		return false
	}
	label, isLabel := strings.CutSuffix(code, ":")
	return !isLabel || strings.ContainsFunc(label, NotInName)
}

// multilineString holds the delimiter of the string that is open, if any.
type multilineString string

// covers reports whether the next line starts inside a string.
func (m *multilineString) covers(code string) bool {
	if *m != "" {
		if strings.Count(strings.ReplaceAll(code, `\"`, ""), string(*m))%2 == 1 {
			*m = ""
		}
		return true
	}
	switch {
	case code == `r"` || strings.HasSuffix(code, ` r"`) || strings.HasSuffix(code, `"\`) && strings.Count(code, `"`) == 1:
		*m = `"`
		return false
	case strings.HasSuffix(code, `r#"`) || strings.HasSuffix(code, `r#"\`):
		*m = `"#`
		return false
	}
	for _, delimiter := range []string{`"""`, "'''", "`"} {
		lone := strings.Contains(code, `"`+delimiter+`"`) || strings.Contains(code, "'"+delimiter+"'")
		if strings.Count(code, delimiter)%2 == 1 && !lone && !IsPreface(code) {
			*m = multilineString(delimiter)
			break
		}
	}
	return false
}
