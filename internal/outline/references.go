package outline

import (
	"iter"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Reference is a name in a line of code.
type Reference struct {
	Name string
	// Member is set for a name that follows ".", "->" or "::", and Qualifier is the name before that.
	Member    bool
	Qualifier string
	// Call is set if a parenthesis follows.
	Call bool
}

// References yields the names in a masked line. Keywords are left out, unless they are members.
func References(code string) iter.Seq[Reference] {
	return func(yield func(Reference) bool) {
		previous, end := "", 0
		for {
			skip := strings.IndexFunc(code[end:], func(r rune) bool { return !NotInName(r) })
			if skip < 0 {
				return
			}
			between, start := code[end:end+skip], end+skip
			end = len(code)
			if length := strings.IndexFunc(code[start:], NotInName); length >= 0 {
				end = start + length
			}
			ref := Reference{Name: code[start:end]}
			for _, selector := range []string{".", "->", "::"} {
				if strings.HasSuffix(between, selector) && !strings.HasSuffix(between, "..") {
					ref.Member = true
					if between == selector {
						ref.Qualifier = previous
					}
				}
			}
			ref.Call = strings.HasPrefix(strings.TrimLeft(code[end:], " "), "(")
			previous = ref.Name
			if first := ref.Name[0]; (first < '0' || first > '9') && (ref.Member || !IsKeyword(ref.Name)) && !yield(ref) {
				return
			}
		}
	}
}

// IsCompound reports whether a name is made of several words, so that it rarely means two things.
func IsCompound(name string) bool {
	name = strings.Trim(name, "_")
	_, size := utf8.DecodeRuneInString(name)
	return strings.Contains(name, "_") || strings.ContainsFunc(name[size:], unicode.IsUpper) && strings.ContainsFunc(name, unicode.IsLower)
}

// isImport reports whether a line starts a statement that only brings in or passes on names.
func isImport(code string) bool {
	code = strings.TrimSpace(code)
	for _, start := range []string{"import ", "from ", "use ", "pub use ", "#include", "export {", "export type {", "export *", "package ", "alias "} {
		if strings.HasPrefix(code, start) && !strings.HasPrefix(code[len(start):], "=") && !strings.HasPrefix(code[len(start):], ":=") {
			return true
		}
	}
	return strings.HasPrefix(code, "using ") && !strings.ContainsAny(code, "(=")
}

// blankImports empties the lines of import statements.
func blankImports(code []string) {
	depth := 0
	for i, line := range code {
		// "package Name {" opens a block of code in some languages.
		if depth > 0 || isImport(line) && (!strings.HasPrefix(line, "package ") || !strings.Contains(line, "{")) {
			depth = max(0, depth+strings.Count(line, "{")+strings.Count(line, "(")-strings.Count(line, "}")-strings.Count(line, ")"))
			code[i] = ""
		}
	}
}

// MayDeclare judges by one line whether a name is declared there. It errs towards yes.
func MayDeclare(line, name string) bool {
	before, after, found := strings.Cut(strings.TrimSpace(line), name)
	words := strings.FieldsFunc(before, NotInName)
	switch {
	case !found || isImport(line):
		return false
	case len(words) == 0:
		return before == "" && (!strings.HasPrefix(after, "(") || !strings.HasSuffix(after, ";") && !strings.HasSuffix(after, ")"))
	case words[0] == "func":
		return len(words) == 1 || strings.HasSuffix(before, ") ") && strings.Count(before, "(") == 1
	case words[0] == "define":
		return len(words) == 1
	default:
		return kindOf(words[0]) != statement && !strings.ContainsAny(before, `(="'/`) && !strings.HasSuffix(before, "->") &&
			!strings.HasPrefix(before, "*") && (!strings.HasSuffix(before, ".") || strings.Contains(before, " "))
	}
}

// IsKeyword reports whether a word is a keyword or a built-in name of some common language.
func IsKeyword(word string) bool { return keywords()[word] }

var keywords = sync.OnceValue(func() map[string]bool {
	const all = `abstract and any as assert async await begin bool boolean break byte case catch chan char class const continue crate
		def default defer define defined del do done double dyn elif else elseif elsif end endif ensure enum err error except export extends
		extern false False fi final finally float float32 float64 fn for foreach from fun func function go goto if ifdef ifndef impl implements
		import in include inline instanceof int int32 int64 interface internal is keyof lambda len let local long loop make map match mod
		module mut namespace never new nil None not null NULL nullptr number object of Ok Err Some or override package pass private protected
		pub public raise range readonly ref require rescue return select self Self short signed size_t sizeof static str string String struct
		super switch then this throw throws trait true True try type typedef typeof u8 u32 u64 uint uint32 uint64 uint8_t uint32_t uint64_t
		int64_t undefined union unknown unless unsafe unsigned use using usize val var virtual void when where while with yield`
	set := map[string]bool{}
	for word := range strings.FieldsSeq(all) {
		set[word] = true
	}
	return set
})
