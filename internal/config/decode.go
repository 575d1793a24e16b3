package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tailscale/hujson"
)

// maxWarnings keeps a file that is not a config file at all from flooding the terminal.
const maxWarnings = 20

// decoder fills a struct from a syntax tree. Unlike encoding/json, it knows the position
// of each value and reports unknown keys without failing.
type decoder struct {
	name, content string
	warnings      []string
}

func (d *decoder) decodeFile(tree hujson.Value, stored *storedFile) error {
	if tree.Value.Kind() != '{' {
		return d.wrongType(tree, "the file", "an object, such as {}")
	}
	return d.object(tree, "", reflect.ValueOf(stored).Elem())
}

func (d *decoder) decode(node hujson.Value, key string, tag reflect.StructTag, target reflect.Value) error {
	if node.Value.Kind() == 'n' {
		return nil
	}
	switch target.Kind() {
	case reflect.Struct:
		return d.object(node, key, target)
	case reflect.Slice:
		return d.list(node, key, tag, target)
	case reflect.Map:
		config := CodexConfig{}
		target.Set(reflect.ValueOf(config))
		return d.codexConfig(node, key, "", config)
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.decode(node, key, tag, target.Elem())
	default:
		return d.scalar(node, key, rule{target.Type(), tag}, target)
	}
}

func (d *decoder) object(node hujson.Value, parent string, target reflect.Value) error {
	object, ok := node.Value.(*hujson.Object)
	if !ok {
		return d.wrongType(node, parent, "an object")
	}
	fields := fieldsByKey(target.Type())
	seen := map[string]bool{}
	for _, member := range object.Members {
		name := strings.TrimSpace(literal(member.Name))
		key := strings.TrimPrefix(parent+"."+name, ".")
		field, known := fields[name]
		if !known {
			d.unknownKey(member.Name, key, name, slices.Sorted(maps.Keys(fields)))
			continue
		}
		if seen[name] {
			d.warn(member.Name, key+" is given twice, and the later value wins")
		}
		seen[name] = true
		if err := d.decode(member.Value, key, field.Tag, target.FieldByIndex(field.Index)); err != nil {
			return err
		}
	}
	return nil
}

func fieldsByKey(object reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(object) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			fields[key] = field
		}
	}
	return fields
}

func (d *decoder) unknownKey(node hujson.Value, key, name string, known []string) {
	if name == "$schema" || strings.HasPrefix(name, "//") || strings.HasPrefix(name, "_") || name == "$comment" {
		return
	}
	hint := Suggestion(name, known)
	if hint == "" {
		hint = " (the keys here are " + strings.Join(known, ", ") + ")"
	}
	d.warn(node, "unknown key "+quote(key)+" is ignored"+hint)
}

func (d *decoder) list(node hujson.Value, key string, tag reflect.StructTag, target reflect.Value) error {
	array, ok := node.Value.(*hujson.Array)
	if !ok {
		return d.wrongType(node, key, "a list in [ ]")
	}
	target.Set(reflect.MakeSlice(target.Type(), 0, len(array.Elements)))
	for i, element := range array.Elements {
		item := reflect.New(target.Type().Elem()).Elem()
		itemKey := fmt.Sprintf("%s[%d]", key, i)
		if err := d.decode(element, itemKey, tag, item); err != nil {
			return err
		}
		if lanes, isLanes := reflect.TypeAssert[[]Lane](target); isLanes {
			lane, _ := reflect.TypeAssert[Lane](item)
			if err := lane.check(itemKey, lanes); err != nil {
				return d.at(element, err)
			}
		}
		if rule, isRule := reflect.TypeAssert[Rule](item); isRule && rule.Guidance == "" && element.Value.Kind() != 'n' {
			return d.at(element, Invalid(`%s needs guidance, as in {"paths": ["db/**"], "guidance": "Amounts are whole cents."}`, itemKey))
		}
		if !item.IsZero() {
			target.Set(reflect.Append(target, item))
		}
	}
	return nil
}

func (d *decoder) scalar(node hujson.Value, key string, takes rule, target reflect.Value) error {
	kind := node.Value.Kind()
	switch {
	case target.Kind() == reflect.String && kind != '"':
		return d.wrongType(node, key, "text in double quotes")
	case target.Kind() == reflect.Int && kind != '0' && kind != '"':
		return d.wrongType(node, key, "a whole number")
	case target.Kind() == reflect.Float64 && kind != '0' && kind != '"':
		return d.wrongType(node, key, "an amount in US dollars")
	case kind == '{' || kind == '[':
		return d.wrongType(node, key, "true or false")
	}
	value := strings.TrimFunc(literal(node), isBlank)
	if value == "" {
		return nil
	}
	if number, err := strconv.ParseFloat(value, 64); err == nil && kind == '0' {
		value = strconv.FormatFloat(number, 'f', -1, 64) // JSON does not tell 12.0 from 12.
	}
	if key == "schemaVersion" && value != "1" {
		return d.at(node, Invalid("schemaVersion is %s, but this program reads only version 1", quote(value)))
	}
	if takes.tag.Get("format") == "glob" {
		value = strings.TrimPrefix(value, "./")
		if !doublestar.ValidatePattern(value) {
			return d.at(node, Invalid("%s is %s, but takes a pattern such as src/**/*.go, with each bracket closed", key, quote(value)))
		}
	}
	value, err := takes.normalize(key, value)
	if err != nil {
		return d.at(node, err)
	}
	switch target.Kind() {
	case reflect.Int:
		number, _ := strconv.ParseInt(value, 10, 64) // normalize wrote it.
		target.SetInt(number)
	case reflect.Float64:
		amount, _ := strconv.ParseFloat(value, 64) // normalize wrote it.
		target.SetFloat(amount)
	case reflect.Bool:
		target.SetBool(value == "true")
	default:
		target.SetString(value)
	}
	return nil
}

// codexConfig flattens nested objects into the dotted keys that codex's -c option takes.
func (d *decoder) codexConfig(node hujson.Value, key, prefix string, config CodexConfig) error {
	object, ok := node.Value.(*hujson.Object)
	if !ok {
		return d.wrongType(node, key, "an object")
	}
	for _, member := range object.Members {
		name := prefix + literal(member.Name)
		if !isName(name, "_-.") {
			return d.at(member.Name, Invalid("%s has the key %s, but takes keys of letters, digits and _ - .", key, quote(name)))
		}
		switch member.Value.Value.Kind() {
		case 'n':
		case '{':
			if err := d.codexConfig(member.Value, key, name+".", config); err != nil {
				return err
			}
		case '[':
			return d.wrongType(member.Value, key+"."+name, "text, a number, true or false")
		case '"':
			// Encoding again drops the escapes that TOML lacks: \/ and surrogate pairs.
			config[name] = json.RawMessage(hujson.String(literal(member.Value)))
		default:
			config[name] = json.RawMessage(literal(member.Value))
		}
	}
	return nil
}

// literal returns a string's text, or any other scalar as it is written.
func literal(node hujson.Value) string {
	value, _ := node.Value.(hujson.Literal)
	return value.String()
}

func (d *decoder) wrongType(node hujson.Value, key, takes string) error {
	found := map[hujson.Kind]string{
		'{': "an object", '[': "a list", '"': "text", '0': "a number", 't': "true", 'f': "false", 'n': "null",
	}[node.Value.Kind()]
	return d.at(node, Invalid("%s is %s, but takes %s", key, found, takes))
}

func (d *decoder) at(node hujson.Value, err error) error {
	return Invalid("%s: %w", d.position(node.StartOffset), err)
}

func (d *decoder) warn(node hujson.Value, message string) {
	switch {
	case len(d.warnings) < maxWarnings:
		d.warnings = append(d.warnings, d.position(node.StartOffset)+": "+message)
	case len(d.warnings) == maxWarnings:
		d.warnings = append(d.warnings, d.name+": further warnings are left out")
	}
}

func (d *decoder) position(offset int) string {
	before := d.content[:offset]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Sprintf("%s:%d:%d", d.name, strings.Count(before, "\n")+1, column)
}
