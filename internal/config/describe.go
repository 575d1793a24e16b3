package config

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/text"
)

// SourceDefault is the Source of a setting that nobody gave.
const SourceDefault = "default"

// Described is one setting, safe to print.
type Described struct {
	// Name is the variable, or the key in the config file.
	Name string `json:"name"`
	// Value is empty for a setting that is not set and has no fixed default.
	Value string `json:"value"`
	// Source is "default", "environment", or the kind and name, such as "flag --model",
	// "environment GH_TOKEN_FILE" or "file clawpatch.config.json".
	Source string `json:"source"`
}

// Describe lists every setting with its value and where that came from.
func (s *Settings) Describe() []Described {
	var all []Described
	for _, v := range variables() {
		value := show(v.field(s))
		if value == "" && v.tag.Get("min") == "0" && v.kind.Kind() != reflect.Pointer {
			value = "0"
		}
		if format := v.tag.Get("format"); format == "url" || format == "address" {
			value, _, _ = strings.Cut(value, "?") // A query may carry a key.
			if at := strings.LastIndexByte(value, '@'); at >= 0 && format == "address" {
				value = redacted + value[at:]
			}
		}
		all = append(all, Described{Name: v.name, Value: value, Source: s.sources[v.name].describe(v.name)})
	}
	origin := source{s.fileOrigin, fromFile}.describe("")
	all = append(all, describeFile("", reflect.ValueOf(s.File), reflect.ValueOf(DefaultFile()), origin)...)
	if config := s.Provider.Codex.Config; len(config) > 0 {
		// Only the keys: a value may be a header that holds a credential.
		all = append(all, Described{"provider.codexConfig", strings.Join(slices.Sorted(maps.Keys(config)), ","), origin})
	}
	for i := range all {
		if all[i].Value != "" {
			all[i].Value = text.OneLine(s.Redact(all[i].Value))
		}
	}
	return all
}

func (s source) describe(variable string) string {
	if s.name == variable || s.name == "" {
		return cmp.Or(string(s.kind), SourceDefault)
	}
	return string(s.kind) + " " + s.name
}

// describeFile passes over the provider, whose fields have no keys and show as variables.
func describeFile(prefix string, group, defaults reflect.Value, origin string) []Described {
	var all []Described
	for field, value := range group.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fallback := defaults.FieldByIndex(field.Index)
		switch {
		case key == "":
		case value.Kind() == reflect.Struct:
			all = append(all, describeFile(prefix+key+".", value, fallback, origin)...)
		case show(value) == show(fallback):
			all = append(all, Described{prefix + key, show(value), SourceDefault})
		default:
			all = append(all, Described{prefix + key, show(value), origin})
		}
	}
	return all
}

// show spells a value as the user would give it.
func show(field reflect.Value) string {
	if field.Kind() != reflect.Bool && field.IsZero() {
		return ""
	}
	switch value := reflect.Indirect(field).Interface().(type) {
	case time.Duration:
		return strconv.FormatInt(value.Milliseconds(), 10)
	case []string:
		return strings.Join(value, ",")
	case []Repo:
		patterns := make([]string, len(value))
		for i, repo := range value {
			patterns[i] = repo.Match
		}
		return strings.Join(patterns, ",")
	case []Rule:
		return strconv.Itoa(len(value))
	case []Lane:
		names := make([]string, len(value))
		for i, lane := range value {
			names[i] = lane.Name
		}
		return strings.Join(names, ",")
	default:
		return fmt.Sprint(value)
	}
}
