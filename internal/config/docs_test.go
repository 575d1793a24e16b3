package config

import (
	"os"
	"reflect"
	"strings"
	"testing"
)

func readManual(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/reference/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(manual)
}

func TestTheManualListsEverySetting(t *testing.T) {
	defaults, meanings := map[string]string{}, map[string]string{}
	for line := range strings.Lines(readManual(t)) {
		if cells := strings.Split(line, "|"); strings.HasPrefix(line, "| `") {
			name := strings.Trim(cells[1], " `")
			defaults[name], meanings[name] = strings.Trim(cells[2], " `"), cells[3]
		}
	}
	want := map[string]string{"schemaVersion": "1"}
	for key := range fieldsByKey(reflect.TypeFor[storedProvider]()) {
		want["provider."+key] = ""
	}
	for _, setting := range load(t, Flags{}).Describe() {
		want[setting.Name] = setting.Value
	}
	for name, value := range want {
		if documented, found := defaults[name]; !found || documented != value {
			t.Errorf("docs/reference/settings.md needs a row for %s with the default %q", name, value)
		}
	}
	for name := range defaults {
		if _, found := want[name]; !found {
			t.Errorf("docs/reference/settings.md lists %s, which is not a setting", name)
		}
	}
	for _, v := range variables() {
		equal(t, v.name+" is marked as a secret", strings.Contains(meanings[v.name], "Secret."), v.isSecret())
		for _, word := range append(v.choices(), v.aliases...) {
			if !strings.Contains(meanings[v.name], "`"+word+"`") {
				t.Errorf("the row for %s lacks %s", v.name, word)
			}
		}
	}
}

func TestTheManualsExampleParses(t *testing.T) {
	_, example, _ := strings.Cut(readManual(t), "```jsonc\n")
	example, _, _ = strings.Cut(example, "```")
	equal(t, "lanes", len(parse(t, example).Lanes), 2)
}
