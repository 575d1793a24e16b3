package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/state"
)

const maxLanguageBytes = 60

// maxMilliseconds is ten years: far from overflow, even after sums and multiples.
const maxMilliseconds = 10 * 365 * 24 * 60 * 60 * 1000

// variable is a field of Settings that the environment can set.
type variable struct {
	rule
	name    string
	aliases []string
	index   []int
}

// variables lists the fields of Settings that have an env tag, in their order.
var variables = sync.OnceValue(func() []variable {
	return variablesIn(reflect.TypeFor[Settings](), nil)
})

func variablesIn(group reflect.Type, parent []int) []variable {
	var found []variable
	for field := range group.Fields() {
		index := slices.Concat(parent, field.Index)
		switch name := field.Tag.Get("env"); {
		case name == "" && field.IsExported() && field.Type.Kind() == reflect.Struct:
			found = append(found, variablesIn(field.Type, index)...)
		case name != "" && name != "-":
			aliases := splitList(field.Tag.Get("alias"))
			found = append(found, variable{rule: rule{field.Type, field.Tag}, name: name, aliases: aliases, index: index})
		}
	}
	return found
}

func (v variable) field(s *Settings) reflect.Value {
	return reflect.ValueOf(s).Elem().FieldByIndex(v.index)
}

func (v variable) names() []string { return append([]string{v.name}, v.aliases...) }

// rule is what a field of Settings or File takes, as its type and tags say.
type rule struct {
	kind reflect.Type
	tag  reflect.StructTag
}

func (r rule) isSecret() bool { return r.kind == reflect.TypeFor[Secret]() }

// normalize checks value, and returns it as the env package parses it. The error names
// the setting as the user gave it.
func (r rule) normalize(setting, value string) (string, error) {
	if choices := r.choices(); len(choices) > 0 {
		return ParseEnum(setting, value, choices)
	}
	switch r.kind {
	case reflect.TypeFor[time.Duration]():
		return r.milliseconds(setting, value)
	case reflect.TypeFor[int](), reflect.TypeFor[*int]():
		return r.number(setting, value, "a whole number", math.MaxInt32)
	case reflect.TypeFor[float64]():
		return r.dollars(setting, value)
	case reflect.TypeFor[bool]():
		return boolean(setting, value)
	}
	switch r.tag.Get("format") {
	case "url":
		return value, checkURL(setting, value)
	case "token":
		if strings.ContainsFunc(value, unicode.IsControl) {
			return "", Invalid("%s holds a line break or control character, but takes a key on one line", setting)
		}
	case "model":
		// A model becomes a program's argument, where a dash would start an option.
		if strings.HasPrefix(value, "-") || strings.ContainsFunc(value, unicode.IsControl) {
			return "", Invalid("%s is %s, but takes a model name on one line that does not start with a dash", setting, quote(value))
		}
	case "language":
		if len(value) > maxLanguageBytes || strings.ContainsFunc(value, unicode.IsControl) {
			return "", Invalid("%s is %s, but takes a language, such as German or pt-BR, in at most %d bytes", setting, quote(value), maxLanguageBytes)
		}
	case "headers":
		if _, err := ParseHeaders(value); err != nil {
			return "", Invalid("%s %w", setting, err)
		}
	case "prices":
		for _, entry := range splitList(value) {
			if _, _, err := parsePrice(entry); err != nil {
				return "", Invalid("%s %w", setting, err)
			}
		}
	case "fallbacks":
		for _, entry := range splitList(value) {
			if _, _, err := parseFallback(entry); err != nil {
				return "", Invalid("%s %w", setting, err)
			}
		}
	case "variable":
		// People put the key itself here by mistake, so it is not repeated.
		if value != strings.ToUpper(value) || !isName(value, "_") {
			return "", Invalid("%s takes the name of a variable in capitals, such as MY_API_KEY, and not its value", setting)
		}
	case "names":
		if strings.Contains(value, "=") {
			return "", Invalid("%s takes names of variables, separated by commas, without their values", setting)
		}
	}
	if r.kind.Kind() == reflect.Slice {
		return strings.Join(splitList(value), ","), nil
	}
	return value, nil
}

func (r rule) choices() []string {
	switch r.kind {
	case reflect.TypeFor[ProviderName]():
		return lists.Strings(ProviderName("").Values())
	case reflect.TypeFor[Effort]():
		return lists.Strings(Effort("").Values())
	case reflect.TypeFor[state.Confidence]():
		return lists.Strings(state.Confidence("").Values())
	default:
		return splitList(r.tag.Get("oneOf"))
	}
}

func (r rule) milliseconds(setting, value string) (string, error) {
	number, err := r.number(setting, value, "a whole number of milliseconds", maxMilliseconds)
	if err == nil {
		return number + "ms", nil
	}
	if meant, parseErr := time.ParseDuration(value); parseErr == nil && meant >= time.Millisecond {
		return "", fmt.Errorf("%w (%s is %d)", err, value, meant.Milliseconds())
	}
	return "", err
}

func (r rule) number(setting, value, what string, ceiling int64) (string, error) {
	least, most := r.bound("min", 1), r.bound("max", ceiling)
	number, err := strconv.ParseInt(value, 10, 64)
	if err != nil || number < least || number > most {
		return "", Invalid("%s is %s, but takes %s from %d to %d", setting, quote(value), what, least, most)
	}
	return strconv.FormatInt(number, 10), nil
}

func (r rule) bound(key string, fallback int64) int64 {
	if bound, err := strconv.ParseInt(r.tag.Get(key), 10, 64); err == nil {
		return bound
	}
	return fallback
}

var errNoAmount = errors.New("takes an amount in US dollars above zero, such as 2.50")

// ParseDollars reads a limit, with or without its dollar sign. Zero is refused, since it would lift the limit.
func ParseDollars(value string) (float64, error) {
	if amount, ok := parseAmount(value); ok && amount > 0 {
		return amount, nil
	}
	return 0, errNoAmount
}

func parseAmount(value string) (float64, bool) {
	const most = 1e9
	amount, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimPrefix(value, "$")), 64)
	return amount, err == nil && amount >= 0 && amount <= most
}

func (r rule) dollars(setting, value string) (string, error) {
	amount, ok := parseAmount(value)
	switch {
	case r.tag.Get("format") == "limit" && (!ok || amount == 0):
		return "", Invalid("%s is %s, but %w", setting, quote(value), errNoAmount)
	case !ok:
		return "", Invalid("%s is %s, but takes an amount in US dollars, such as 2.50", setting, quote(value))
	}
	return strconv.FormatFloat(amount, 'f', -1, 64), nil
}

func boolean(setting, value string) (string, error) {
	switch strings.ToLower(value) {
	case "true", "1", "yes", "on":
		return "true", nil
	case "false", "0", "no", "off":
		return "false", nil
	default:
		return "", Invalid("%s is %s, but takes true or false", setting, quote(value))
	}
}

// checkURL never repeats the value, which may hold a password.
func checkURL(setting, value string) error {
	var problem error
	switch parsed, err := url.Parse(value); {
	case err != nil, parsed.Scheme != "http" && parsed.Scheme != "https", parsed.Hostname() == "":
		problem = errors.New("is not a web address")
	case parsed.User != nil:
		problem = errors.New("holds a user name or password")
	default:
		return nil
	}
	return Invalid("%s %w, but takes an http or https URL without credentials, such as https://example.com/v1", setting, problem)
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
