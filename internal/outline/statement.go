package outline

import (
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

const (
	maxSignatureBytes = 300
	maxSignatureLines = 16
)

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

// Signature returns a declaration of these lines without its body or its value.
func Signature(lines []string, d Declaration) string {
	signature, _ := signatureAt(lines[d.Line-1:])
	return signature
}

// signatureAt returns the statement that starts at lines[0], up to its body or value,
// and how many lines it takes.
func signatureAt(lines []string) (string, int) {
	var pieces []string
	depth, angles := 0, 0
	for _, line := range lines[:min(len(lines), maxSignatureLines)] {
		line = text.Clip(strings.TrimSpace(line), 2*maxSignatureBytes)
		end := 0
		for ; end < len(line) && !endsSignature(line, end, depth); end++ {
			switch line[end] {
			case '(', '[':
				depth++
			case ')', ']':
				depth--
			case '<':
				if end > 0 && !NotInName(rune(line[end-1])) && !strings.HasSuffix(line[:end], "operator") && !strings.HasPrefix(line[end:], "<<") {
					depth, angles = depth+1, angles+1
				}
			case '>':
				if angles > 0 && !strings.HasSuffix(line[:end], "=") && !strings.HasSuffix(line[:end], "-") {
					depth, angles = depth-1, angles-1
				}
			}
		}
		pieces = append(pieces, line[:end])
		if depth <= 0 {
			break
		}
	}
	signature := strings.NewReplacer("( ", "(", ", )", ")", " )", ")", "< ", "<", ", >", ">").Replace(text.OneLine(strings.Join(pieces, " ")))
	return text.Clip(text.Visible(strings.TrimRight(signature, " :,")), maxSignatureBytes), len(pieces)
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

// withoutGenerics removes what stands in angle brackets, and a Rust where clause.
func withoutGenerics(signature string) string {
	signature, _, _ = strings.Cut(signature, " where ")
	depth := 0
	return strings.Map(func(r rune) rune {
		switch {
		case r == '<':
			depth++
		case r == '>' && depth > 0:
			depth--
		case depth == 0:
			return r
		}
		return -1
	}, signature)
}
