package config

import (
	"encoding/binary"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

func parse(t *testing.T, content string) File {
	t.Helper()
	file, warnings, err := ParseFile("c.json", []byte(content))
	if err != nil || len(warnings) > 0 {
		t.Fatalf("ParseFile(%q): warnings %q, error %v", content, warnings, err)
	}
	return file
}

func encode(t *testing.T, file File) string {
	t.Helper()
	data, err := file.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// savedForms returns content as editors and shells save it.
func savedForms(content string) map[string]string {
	wide := func(order binary.AppendByteOrder, s string) string {
		var out []byte
		for _, unit := range utf16.Encode([]rune(s)) {
			out = order.AppendUint16(out, unit)
		}
		return string(out)
	}
	crlf := strings.ReplaceAll(content, "\n", "\r\n")
	return map[string]string{
		"plain": content, "BOM": "\ufeff" + content, "CRLF": crlf, "CR": strings.ReplaceAll(content, "\n", "\r"),
		"UTF-16LE": wide(binary.LittleEndian, "\ufeff"+crlf), "UTF-16BE": wide(binary.BigEndian, "\ufeff"+content),
		"UTF-16 without a mark": wide(binary.LittleEndian, content), "Latin-1": strings.ReplaceAll(content, "é", "\xe9"),
		"no-break indent": strings.ReplaceAll(content, "\n", "\n\u00a0"), "DOS end": content + "\x1a",
	}
}

func TestPartialFileInEveryForm(t *testing.T) {
	want := DefaultFile()
	want.Exclude, want.Review.MaxOwnedFiles, want.Provider.Name = []string{"café/**"}, 5, ProviderClaude
	want.Commands.Test = "curl http://host/* # \"x\u200d\""
	for form, content := range savedForms(`{
		// It is "partial.
		"$schema": "x", "exclude": ["./café/**", "",], /* why */ "include": null,
		"review": {"maxOwnedFiles": 5.0}, "provider": {"name": " Claude ", "model": null},
		"commands": {"test": "curl http://host/* # \"x\u200d\""},
	} // end`) {
		equal(t, form, parse(t, content), want)
	}
}

func TestDefaultFileStaysValidForClawpatch(t *testing.T) {
	encoded := encode(t, DefaultFile())
	var got, want any
	equal(t, "error", json.Unmarshal([]byte(encoded), &got), nil)
	equal(t, "error", json.Unmarshal([]byte(`{"schemaVersion": 1, "stateDir": ".clawpatch", "include": ["**/*"],
		"exclude": ["node_modules/**", "dist/**", "build/**", "target/**", ".build/**", ".git/**", ".clawpatch/**"],
		"provider": {"name": "codex", "placeholderName": "codex", "model": null, "reasoningEffort": null, "codexConfig": {}},
		"commands": {"typecheck": null, "lint": null, "format": null, "test": null},
		"review": {"maxContextFiles": 24, "maxOwnedFiles": 12, "maxFindingsPerFeature": 10, "minConfidenceToFix": "medium"},
		"git": {"requireCleanWorktreeForFix": true, "commit": false, "openPr": false},
		"registryVerifier": {"enabled": false}}`), &want), nil)
	equal(t, "default file", got, want)

	equal(t, "read back", parse(t, encoded), DefaultFile())
	edited := strings.Replace(encoded, `"name": "codex"`, `"name": "claude"`, 1)
	equal(t, "edited name", parse(t, edited).Provider.Name, ProviderClaude)
	unmarked := strings.Replace(encoded, `"placeholderName": "codex",`, "", 1)
	equal(t, "name without the marker", parse(t, unmarked).Provider.Name, ProviderCodex)
}

const fullFile = `{"stateDir": "/srv/state", "exclude": [],
	"provider": {"name": "codex", "model": "m", "reasoningEffort": "low",
		"codexConfig": {"model_provider": "a\/b", "tools": {"web": false, "n": 2}, "gone": null}},
	"commands": {"test": "a && b"}, "review": {"maxFindingsPerFeature": 1, "maxOwnedFiles": 3},
	"git": {"commit": true, "openPr": true}, "registryVerifier": {"enabled": true},
	"lanes": [{"name": "sql", "guidance": "g", "provider": "pi"}, {"name": "lint", "command": "lint --sarif"}]}`

func TestEncodeRoundTrips(t *testing.T) {
	file := parse(t, fullFile)
	equal(t, "overrides", file.Provider.CodexConfig.Overrides(), []string{`model_provider="a/b"`, "tools.n=2", "tools.web=false"})
	equal(t, "read back", parse(t, encode(t, file)), file)
}

func TestFileErrorsGiveThePosition(t *testing.T) {
	for content, want := range map[string]string{
		"{\n  \"é\": 1 \"b\": 2}":                            "c.json:2:10: invalid character",
		"{\n \"stateDir\": hunter2}":                         "c.json:2:14: text is not in straight double quotes",
		"{\"git\": {\n":                                      "c.json:1:10: the file ends too early",
		"[]":                                                 "c.json:1:1: the file is a list, but takes an object",
		"{\n\"include\": \"src\"}":                           "c.json:2:12: include is text, but takes a list",
		`{"exclude": ["a", "[b"]}`:                           "c.json:1:19: exclude[1]",
		`{"provider": "codex"}`:                              "provider is text, but takes an object",
		`{"review": {"maxOwnedFiles": 0}}`:                   `c.json:1:30: review.maxOwnedFiles is "0", but takes a whole number from 1`,
		`{"review": {"maxOwnedFiles": 1e30}}`:                "takes a whole number",
		`{"review": {"minConfidenceToFix": "hihg"}}`:         "did you mean high?",
		`{"git": {"commit": "perhaps"}}`:                     "takes true or false",
		`{"schemaVersion": 2}`:                               "reads only version 1",
		`{"provider": {"codexConfig": {"a=b": 1}}}`:          `has the key "a=b"`,
		`{"lanes": [{"guidance": "g"}]}`:                     "lanes[0].name",
		`{"lanes": [{"name": "a"}, {"name": "A"}]}`:          "c.json:1:27: lanes[1].name",
		`{"lanes":[{"name":"a","command":"c","model":"m"}]}`: "has a command",
		"\x89PNG\x00\x00\x01":                                "not a text file",
		strings.Repeat("[", 100_000):                         "lists and objects",
		strings.Repeat(" ", MaxFileBytes+1):                  "larger than 1 MiB",
	} {
		_, _, err := ParseFile("c.json", []byte(content))
		wantInvalid(t, err, want)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error quotes the file: %v", err)
		}
	}
}

func TestFileWarnings(t *testing.T) {
	for content, want := range map[string]string{
		"{\n \"exlude\": []}":                  `c.json:2:2: unknown key "exlude" is ignored (did you mean exclude?)`,
		`{"git": {"openPR": true}}`:            `unknown key "git.openPR" is ignored (did you mean openPr?)`,
		`{"provider": {"apiKey": "hunter2"}}`:  "the keys here are codexConfig, model, name",
		`{"git": {}, "git": {"commit": null}}`: "git is given twice",
		" \n":                                  "is empty",
	} {
		file, warnings, err := ParseFile("c.json", []byte(content))
		if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], want) {
			t.Errorf("%s: warnings %q, error %v; want %q", content, warnings, err, want)
		}
		equal(t, content, file, DefaultFile())
	}
}

func FuzzParseFile(f *testing.F) {
	f.Add([]byte(fullFile))
	f.Add([]byte("{ // c\n\"include\": [\"a\",],}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = ReadList("l", data)
		file, _, err := ParseFile("c.json", data)
		if err != nil {
			wantInvalid(t, err, "c.json")
			return
		}
		if again := parse(t, encode(t, file)); !reflect.DeepEqual(again.Review, file.Review) || again.Provider.Name != file.Provider.Name {
			t.Errorf("%+v was read back as %+v", file, again)
		}
	})
}

func TestReadList(t *testing.T) {
	for _, list := range []string{
		"feat_b\nfeat_é\n", "# plan\n\n feat_b \t# first\nfeat_é\nfeat_b", "feat_b, feat_é,\n", "feat_b feat_é", `["feat_b", "feat_é"]`,
		"- `feat_b`\n* 'feat_é'", "1. feat_b\n2) \"feat_é\"", "```text\nfeat_b\nfeat_é\n```", "Feature ID\nfeat_b\nfeat_é",
		"sep=;\ntitle;featureId\n\"a; b\";feat_b\n;\nc;feat_é\n", "n\tid\n\tfeat_b\n2\tfeat_é",
		"| id | title |\n|---|---|\n| feat_b | x |\n| feat_é | y |",
	} {
		for form, content := range savedForms(list) {
			if strings.HasPrefix(list, "```") && form == "no-break indent" {
				continue
			}
			ids, err := ReadList("l.txt", []byte(content))
			equal(t, form+" error", err, nil)
			equal(t, form+" of "+list, ids, []string{"feat_b", "feat_é"})
		}
	}
	for content, want := range map[string]string{
		"": "names no feature", "# none\n": "names no feature", "id\n": "names no feature", "[1]": "JSON list", `{"a": 1}`: "JSON object",
		"id,title\n,lost": "row with no id", "Report\nid,title\nfeat_a,x": `"Report" above its header`,
	} {
		_, err := ReadList("l.txt", []byte(content))
		wantInvalid(t, err, "l.txt", want)
	}
}
