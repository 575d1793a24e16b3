package answer

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/clawrun/clawrun/internal/lists"
)

// conform respells value as the schema wants it, where the meaning is plain: "High"
// for "high", "L12" for 12, start_line for startLine, one item for a list of one.
// It drops unknown keys. Whatever still does not fit is left for validation to refuse.
func conform(value any, schema *jsonschema.Schema) any {
	if value == nil {
		return nil
	}
	if allows(schema, "array") {
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		return lists.Map(items, func(item any) any { return conform(item, schema.Items) })
	}
	switch typed := value.(type) {
	case map[string]any:
		if schema.Properties != nil {
			return conformObject(typed, schema)
		}
	case string:
		return conformString(typed, schema)
	}
	return value
}

func conformObject(object map[string]any, schema *jsonschema.Schema) map[string]any {
	conformed := make(map[string]any, len(schema.Properties))
	for name, property := range schema.Properties {
		value := lookUp(object, name)
		if other := otherName(name); value == nil && other != "" {
			value = lookUp(object, other)
		}
		if value != nil || allows(property, "null") {
			conformed[name] = conform(value, property)
		}
	}
	return conformed
}

// otherName is what models call a key when no schema binds them.
func otherName(key string) string {
	switch key {
	case "path":
		return "file"
	case string(Reasoning):
		return string(Explanation)
	case string(Explanation):
		return string(Reasoning)
	case "startLine":
		return "line"
	default:
		return ""
	}
}

func conformString(value string, schema *jsonschema.Schema) any {
	for _, allowed := range schema.Enum {
		if word, ok := allowed.(string); ok && sameWord(word, value) {
			return word
		}
	}
	if allows(schema, "integer") {
		first, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(value), "L"), "-")
		if number, err := strconv.Atoi(strings.TrimSpace(first)); err == nil {
			return number
		}
	}
	return value
}

func lookUp(object map[string]any, name string) any {
	if value, found := object[name]; found {
		return value
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if sameWord(key, name) {
			return object[key]
		}
	}
	return nil
}

// sameWord ignores case and separators.
func sameWord(a, b string) bool {
	letters := func(r rune) rune {
		if r == ' ' || r == '_' || r == '-' {
			return -1
		}
		return r
	}
	return strings.EqualFold(strings.Map(letters, a), strings.Map(letters, b))
}

func allows(schema *jsonschema.Schema, jsonType string) bool {
	return schema.Type == jsonType || slices.Contains(schema.Types, jsonType)
}

// fits reports whether value is there, and is a word, a truth value or a list that the schema allows.
func fits(value any, schema *jsonschema.Schema) bool {
	switch value.(type) {
	case string:
		return allows(schema, "string") && (schema.Enum == nil || slices.Contains(schema.Enum, value))
	case bool:
		return allows(schema, "boolean")
	case []any:
		return allows(schema, "array")
	default:
		return false
	}
}
