package outline

import (
	"cmp"
	"slices"
	"strings"
)

// maxDepth bounds the nesting that is followed, since each level reads its lines again.
const maxDepth = 8

// declarations reads masked code by indentation. Inside a body it finds only functions.
func (l *Language) declarations(lines, code []string) []Declaration {
	var found, open []Declaration
	resume := 0
	for i := range code {
		trimmed := strings.TrimSpace(code[i])
		if macro, ok := macroAt(lines, code, i); ok {
			found, resume = append(found, macro), macro.End
		}
		if i < resume || !startsStatement(trimmed) || continues(trimmed) {
			continue
		}
		for len(open) > 0 && open[len(open)-1].End <= i {
			open = open[:len(open)-1]
		}
		var parent Declaration
		if len(open) > 0 {
			parent = open[len(open)-1]
		}
		inBody := len(open) > 0 && parent.Kind != Type
		if len(open) >= maxDepth || inBody && !opensFunction(trimmed) {
			continue
		}
		signature, length := signatureAt(code[i:])
		end := l.blockEnd(code, i)
		if inBody && end == i {
			continue
		}
		d := l.name(signature, trimmed, parent.Kind == Type && parent.Owner != namespace, end > i)
		alias := l.aliasOf(trimmed, code[end])
		d.Name = cmp.Or(d.Name, alias)
		d.Start, d.Line, d.End = prefaceStart(lines, code, i)+1, i+1, end+1
		if inBody {
			d.Kind, d.Local = Function, d.Owner == "" && !strings.Contains(signature, ": ")
		} else if d.Kind != Type && parent.Owner != namespace {
			d.Owner = cmp.Or(d.Owner, parent.Name)
		}
		open, resume = append(open, d), min(i+length, end+1)
		found = append(found, published(d, trimmed, alias)...)
	}
	slices.SortStableFunc(found, func(a, b Declaration) int { return a.Start - b.Start })
	return found
}

// aliasOf returns the name that ends a C typedef of several lines, or "".
func (l *Language) aliasOf(first, last string) string {
	if names := strings.FieldsFunc(last, NotInName); l.typeFirst && strings.HasPrefix(first, "typedef ") && strings.HasPrefix(last, "}") && len(names) == 1 {
		return names[0]
	}
	return ""
}

// published drops the names that only the members need, and repeats a declaration under its alias.
func published(d Declaration, first, alias string) []Declaration {
	if d.Owner == namespace || d.Kind == Type && strings.HasPrefix(first, "impl") {
		d.Name, d.Owner = "", ""
	}
	if alias == "" || alias == d.Name {
		return []Declaration{d}
	}
	aliased := d
	aliased.Name = alias
	return []Declaration{d, aliased}
}

func macroAt(lines, code []string, i int) (Declaration, bool) {
	rest, isDirective := strings.CutPrefix(strings.TrimSpace(code[i]), "#")
	if !isDirective {
		return Declaration{}, false
	}
	words := strings.FieldsFunc(rest, NotInName)
	if len(words) < 2 || words[0] != "define" {
		return Declaration{}, false
	}
	end := i
	for end+1 < len(lines) && strings.HasSuffix(lines[end], `\`) {
		end++
	}
	return Declaration{Name: words[1], Start: prefaceStart(lines, code, i) + 1, Line: i + 1, End: end + 1}, true
}

// continues reports whether a line belongs to the block above although it is indented no deeper.
func continues(trimmed string) bool {
	if strings.IndexByte("{})]>|", trimmed[0]) >= 0 {
		return true
	}
	word := trimmed
	if end := strings.IndexFunc(trimmed, NotInName); end >= 0 {
		word = trimmed[:end]
	}
	switch word {
	case "end", "where", "else", "elseif", "elif", "elsif", "rescue", "ensure", "except", "finally", "catch", "fi", "done", "esac":
		rest := strings.TrimSpace(trimmed[len(word):])
		return !strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, ": ")
	default:
		return false
	}
}

// blockEnd returns the index of the last line of the statement that starts at code[start].
func (l *Language) blockEnd(code []string, start int) int {
	indent, end := Indent(code[start]), start
	inDirective := false
	for i := start + 1; i < len(code); i++ {
		trimmed := strings.TrimSpace(code[i])
		// Directives and labels stand at any depth.
		isDirective := inDirective || strings.HasPrefix(trimmed, "#") && !strings.HasPrefix(trimmed, "#[") && !l.patterns
		inDirective = isDirective && strings.HasSuffix(trimmed, `\`)
		if trimmed == "" || isDirective || l.typeFirst && isLabel(trimmed) {
			continue
		}
		if depth := Indent(code[i]); depth <= indent && (depth < indent || !continues(trimmed)) && code[i][0] != ')' {
			return end
		}
		end = i
	}
	return end
}

func isLabel(trimmed string) bool {
	label, found := strings.CutSuffix(strings.TrimSuffix(trimmed, ";"), ":")
	return found && !strings.ContainsFunc(label, NotInName)
}

// prefaceStart returns the index of the first of the comments and annotations right above line i.
func prefaceStart(lines, code []string, i int) int {
	for i > 0 && strings.TrimSpace(lines[i-1]) != "" {
		above := strings.TrimSpace(code[i-1])
		isComment := above == "" && Indent(lines[i-1]) <= Indent(lines[i])+len(" * ")
		if !isComment && !strings.HasPrefix(above, "@") && !strings.HasPrefix(above, "#[") && !strings.HasPrefix(above, "template") {
			break
		}
		i--
	}
	return i
}

// opensFunction reports whether a line in a body starts a function or a callback.
func opensFunction(trimmed string) bool {
	if strings.HasSuffix(trimmed, "=> {") && strings.Contains(trimmed, "(") || strings.HasSuffix(trimmed, " do") || strings.HasSuffix(trimmed, "useCallback(") {
		return true
	}
	for word := range strings.FieldsFuncSeq(trimmed, NotInName) {
		if kindOf(word) == callable && word != "sub" && !strings.Contains(trimmed, "."+word) {
			return true
		}
	}
	return false
}
