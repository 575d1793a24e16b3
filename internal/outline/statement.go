package outline

import (
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

const (
	maxSignatureBytes = 300
	maxSignatureLines = 16
)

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

// declare names what a signature declares. The name is empty if it is no declaration.
func declare(signature string, member, isGo bool) (Signature, keywordKind) {
	head, _, hasParameters := strings.Cut(withoutGenerics(strings.Replace(signature, "pub(crate)", "pub", 1)), "(")
	head, _, _ = strings.Cut(head, ": ")
	words := strings.FieldsFunc(head, NotInName)
	made := Signature{Text: signature}
	at := slices.IndexFunc(words, func(word string) bool { return kindOf(word) != notAKeyword })
	if len(words) == 0 || kindOf(words[0]) == statement || len(words) == 1 && strings.HasSuffix(head, "!") && hasParameters {
		return made, statement
	}
	if isGo && member {
		made.Name = words[0]
		return made, value
	}
	if at < 0 || kindOf(words[at]) == statement {
		// Without a keyword, a type or an enclosing class tells a declaration from a call.
		if member || hasParameters && (strings.Contains(strings.TrimSpace(head), " ") || strings.HasSuffix(signature, "()")) {
			made.Name = words[len(words)-1]
		}
		return made, value
	}
	for at+1 < len(words) && kindOf(words[at+1]) != notAKeyword && kindOf(words[at+1]) != statement {
		at++ // "enum class", "const fn"
	}
	kind, names := kindOf(words[at]), words[at+1:]
	switch {
	case len(names) == 0 && isGo: // The name of a method follows its receiver.
		receiver, rest, _ := strings.Cut(signature, ")")
		receiver, _, _ = strings.Cut(receiver, "[")
		made.Owner = receiver[strings.LastIndexAny(receiver, " *(")+1:]
		names = strings.FieldsFunc(rest, NotInName)
	case words[at] == "impl": // The type follows the trait, if there is one.
		names = strings.FieldsFunc(withoutGenerics(signature), NotInName)
		names = names[max(0, len(names)-1):]
	case len(names) > 1 && hasParameters && !isGo && !strings.ContainsAny(head, "[="): // "def self.name(", "struct t *name("
		names = names[len(names)-1:]
		kind = callable
	}
	if len(names) > 0 {
		made.Name = names[0]
	}
	return made, kind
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
