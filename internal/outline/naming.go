package outline

import (
	"slices"
	"strings"
)

// namespace stands as the owner of a block whose members are used without naming it.
const namespace = "."

// name reads the name and the kind of a statement from its signature and its first line.
func (l *Language) name(signature, first string, member, hasBody bool) Declaration {
	for _, visibility := range []string{"pub(crate)", "pub(super)"} {
		signature = strings.Replace(signature, visibility, "pub", 1)
	}
	head, _, hasParameters := strings.Cut(withoutGenerics(signature), "(")
	assigned := strings.Contains(head, "=") || !hasParameters && strings.Contains(first, "=")
	head, _, _ = strings.Cut(head, "=")
	head, _, annotated := strings.Cut(head, ": ")
	head, _, _ = strings.Cut(head, "[")
	words := strings.FieldsFunc(head, NotInName)
	if len(words) == 0 || kindOf(words[0]) == statement && (len(words) > 1 || !member) || strings.HasSuffix(head, "!") && len(words) == 1 {
		return Declaration{}
	}
	d := Declaration{
		Name:  words[len(words)-1],
		Local: words[0] == "local" || slices.Contains(words, "private") || l.typeFirst && !member && words[0] == "static" && !slices.Contains(words, "inline"),
	}
	// A keyword in the last place is a name, as in "type: string".
	keyword := func(kind keywordKind) int {
		return slices.IndexFunc(words[:len(words)-1], func(word string) bool { return kindOf(word) == kind || kind == callable && isRareCallable(word) })
	}
	switch at := keyword(container); {
	case keyword(callable) >= 0:
		d.Kind, d.Owner = Function, ownerIn(head, d.Name)
		at = keyword(callable)
		if !hasParameters && words[at+1] != "self" {
			d.Name = words[at+1]
		}
	case at >= 0 && (!l.typeFirst || hasBody && !hasParameters && !assigned):
		return typeNamed(words[at:], signature)
	case hasBody && kindOf(d.Name) == container && !annotated && !assigned: // "typedef struct {"
		return typeNamed(words[len(words)-1:], signature)
	case hasBody && strings.HasPrefix(signature, `extern ""`):
		return Declaration{Kind: Type, Owner: namespace}
	case assigned || annotated:
		d.Owner = ownerIn(head, d.Name)
		if strings.Contains(first, "=>") || strings.Contains(first, "function") || strings.HasSuffix(first, "async (") || l.patterns && strings.HasSuffix(first, "= (") {
			d.Kind = Function
		}
	case hasParameters && (member || strings.Contains(strings.TrimSpace(head), " ") || hasBody && l.bareFunctions):
		d.Kind, d.Owner = Function, ownerIn(head, d.Name)
		// "int (*handler)(void)"
		if _, pointer, ok := strings.Cut(signature, " (*"); ok && l.typeFirst && strings.HasSuffix(head, " ") {
			d.Name, _, _ = strings.Cut(pointer, ")")
		}
	case hasParameters || !member && len(words) == 1:
		return Declaration{}
	}
	if IsKeyword(d.Name) && !member && keyword(callable) < 0 {
		d.Name = ""
	}
	return d
}

func isRareCallable(word string) bool {
	return word == "defp" || word == "defmacrop" || word == "proc" || word == "macro_rules"
}

// typeNamed takes the words from the keyword on.
func typeNamed(words []string, signature string) Declaration {
	d := Declaration{Kind: Type}
	for len(words) > 2 && kindOf(words[1]) == container {
		words = words[1:] // "enum class"
	}
	switch {
	case words[0] == "namespace" || words[0] == "mod":
		d.Owner = namespace
	case words[0] == "impl" || words[0] == "defmodule": // The type follows the trait, and the module its parents.
		all := strings.FieldsFunc(withoutGenerics(signature), NotInName)
		d.Name = all[len(all)-1]
	case len(words) > 1:
		d.Name = words[1]
	}
	return d
}

// ownerIn returns the "Cart" of "Cart::total", "Cart.total" or "Cart:total".
func ownerIn(head, name string) string {
	before := strings.TrimSuffix(strings.TrimSpace(head), name)
	words := strings.FieldsFunc(before, NotInName)
	if len(words) == 0 || strings.TrimRight(before, ".:") == before || words[len(words)-1] == "self" {
		return ""
	}
	return words[len(words)-1]
}
