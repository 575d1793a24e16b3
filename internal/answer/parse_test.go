package answer

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/clawrun/clawrun/state"
)

const (
	oneFinding = `{"title":"Skips {one}","category":"data-loss","severity":"high","confidence":"low",` +
		`"evidence":[{"path":"a.go","startLine":6,"endLine":8,"symbol":null,"quote":"</think> \"x\""}],` +
		`"reasoning":"r","reproduction":null,"recommendation":"c","whyTestsDoNotAlreadyCoverThis":"w",` +
		`"suggestedRegressionTest":null,"minimumFixScope":"m"}`
	oneReview   = `{"findings":[` + oneFinding + `],"inspected":{"files":["a.go"],"symbols":[],"notes":[]}}`
	emptyReview = `{"findings":[],"inspected":{"files":[],"symbols":[],"notes":[]}}`
)

func edited(old, with string) string { return strings.Replace(oneReview, old, with, 1) }

// sloppyReplies all mean oneReview.
func sloppyReplies() map[string]string {
	return map[string]string{
		"plain":                     oneReview,
		"BOM and CRLF":              "\ufeff\r\n" + oneReview + "\r\n",
		"fence":                     "```json\n" + oneReview + "\n```",
		"prose with braces":         "In func f() { return {a} it's odd.\n" + oneReview + "\nDone }",
		"prose with a quote":        `It prints {" and stops. ` + oneReview,
		"sketch of the format":      `I use {"findings": [...]}: ` + oneReview,
		"empty example before":      emptyReview + " would be wrong: " + oneReview,
		"empty example after":       oneReview + " Had it been clean: " + emptyReview,
		"other JSON beside":         `{"name":"x"} ` + oneReview + ` {"a":1}`,
		"reasoning with a draft":    "<think>" + edited("Skips", "Draft") + ` {"findings":[{"title":</think>` + oneReview,
		"reasoning without opening": `so {"findings":[{"title": "a", oops` + "\n</think>\n" + oneReview,
		"reasoning closed in line":  `so {"findings":[{"title": "a", oops</think>` + oneReview,
		"tag named in prose":        oneReview + " The code strips </think> tags.",
		"wrapped":                   `{"review":` + oneReview + `}`,
		"trailing commas":           edited(`"m"}]`, `"m",},]`),
		"comments":                  edited(`"reasoning"`, "// why\n /* so */ \"reasoning\""),
		"Python":                    edited(`"reproduction":null`, `'reproduction': None`),
		"bare key":                  edited(`"title"`, `title`),
		"enum spelling":             edited(`"data-loss","severity":"high"`, `"Data_Loss","severity":" HIGH"`),
		"key spelling and digits":   edited(`"startLine":6`, `"start_line":"6"`),
		"other names and a range":   edited(`"path":"a.go","startLine":6`, `"file":"a.go","line":"L6-8"`),
		"missing null and extra":    edited(`"reproduction":null`, `"cwe":[1]`),
		"one item for a list":       strings.Replace(edited(`"evidence":[`, `"evidence":`), `}],"reasoning"`, `},"reasoning"`, 1),
	}
}

func TestSlipsAreReadRightly(t *testing.T) {
	var want Review
	if err := json.Unmarshal([]byte(oneReview), &want); err != nil {
		t.Fatal(err)
	}
	for name, reply := range sloppyReplies() {
		if got, err := ParseReview([]byte(reply)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestStringsKeepWhatTheModelWrote(t *testing.T) {
	got, err := ParseReview([]byte(edited(`"r"`, "\"a\n\t\\d \\u00e9 C:\\users it\\'s\"")))
	if want := "a\n\t\\d é C:\\users it's"; err != nil || got.Findings[0].Reasoning != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNoBadReplyMeansNoFindings(t *testing.T) {
	for reply, want := range map[string]string{
		" \n":                        "empty",
		"I cannot help with that.":   "no JSON object",
		"{}":                         "no JSON object",
		"[]":                         "no JSON object",
		`{"findings":null}`:          "no list",
		`{"findings":"none"}`:        "no list",
		`{"inspected":{}}`:           "no list",
		"<think>" + emptyReview:      "cut off",
		emptyReview + oneReview[:90]: "cut off",

		`{"findings":[],"error":"no file was readable"}`:    "has the key",
		`{"findings":[],"issues":[` + oneFinding + `]}`:     "outside",
		emptyReview + " Wait: " + oneFinding:                "outside",
		"It always sends `{findings: []}`, which is a bug.": "only quotes",

		edited(`"Skips {one}"`, `" "`):                        "title",
		edited(`"inspected"`, `"findings":[],"inspected"`):    "repeated",
		edited(`"r"`, `"it has "`+emptyReview+`" in a test"`): "not valid JSON",
		`{"findings":[` + strings.Repeat("{},", 1001) + `]}`:  "more than 1000",
		strings.Repeat(`{"a":`, 2000):                         "too much broken JSON",
		strings.Repeat(`{/*`, 2000):                           "too much broken JSON",
		strings.Repeat(" ", MaxReplyBytes) + emptyReview:      "longer than",
	} {
		if got, err := ParseReview([]byte(reply)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %+v, %v; want %q", reply, got, err, want)
		}
	}
}

func TestACleanAnswerIsBelieved(t *testing.T) {
	for _, reply := range []string{
		`{"findings":[],"error":null}`, "All is well: `{\"findings\":[]}`.", `{"findings":[]} No problems.`,
		"So: " + emptyReview + " is my answer.", "<think>" + oneFinding + "</think>" + emptyReview,
	} {
		if got, err := ParseReview([]byte(reply)); err != nil || len(got.Findings) > 0 {
			t.Errorf("%q: got %+v, %v", reply, got, err)
		}
	}
}

func TestEveryCutIsAnError(t *testing.T) {
	// The quoted code holds an answer of its own, which a cut must not expose.
	reply := edited(`"r"`, `"returns {findings: []} here"`)
	for end := range len(reply) {
		if got, err := ParseReview([]byte(reply[:end])); err == nil {
			t.Fatalf("%q gave %+v", reply[:end], got)
		}
	}
}

func TestOneBadFindingLeavesItsSiblings(t *testing.T) {
	bad := strings.Replace(oneFinding, `"Skips {one}"`, `5`, 1)
	got, err := ParseReview([]byte(`{"findings":[` + bad + `,` + oneFinding + `,7],"inspected":"all"}`))
	if err != nil || len(got.Findings) != 1 || len(got.Rejected) != 2 || !strings.HasPrefix(got.Rejected[0], "finding 1: title") || got.WorstRejected != "high" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestParse(t *testing.T) {
	const refuted = `{"outcome":"Refuted","reason":"guarded"}`
	got, err := ParseVerification([]byte(`Like {"outcome":"a|b","reason":""}: ` + refuted + refuted))
	if want := (Verification{Outcome: state.Refuted, Reason: "guarded", Severity: state.SeverityCritical}); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, reply := range []string{
		`{"outcome":"unverified","reason":""}`, `{"reason":"x"}`, refuted + `{"outcome":"maybe","reason":""}`,
		`{"outcome":"confirmed","reason":""}` + refuted,
	} {
		if got, err := ParseVerification([]byte(reply)); err == nil {
			t.Errorf("%s gave %+v", reply, got)
		}
	}
}

func TestReviewSchemaIsStrict(t *testing.T) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(ReviewSchema(), &schema); err != nil {
		t.Fatal(err)
	}
	var check func(name string, schema *jsonschema.Schema)
	check = func(name string, schema *jsonschema.Schema) {
		if len(schema.Required) != len(schema.Properties) || schema.Type == "object" && schema.AdditionalProperties == nil {
			t.Errorf("%s is open, or has an optional key", name)
		}
		if schema.Items != nil {
			check(name, schema.Items)
		}
		for name, property := range schema.Properties {
			check(name, property)
		}
	}
	check("the root", &schema)
	if severity := schema.Properties["findings"].Items.Properties["severity"]; len(severity.Enum) != 4 || schema.Schema != "" {
		t.Errorf("schema = %s", ReviewSchema())
	}
}

// FuzzParseReview checks that whatever is accepted is valid, and reads back as itself.
func FuzzParseReview(f *testing.F) {
	for _, reply := range sloppyReplies() {
		f.Add([]byte(reply))
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		review, err := ParseReview(reply)
		if err != nil {
			return
		}
		if len(review.Findings) == 0 && len(review.Rejected) > 0 {
			t.Fatal("unreadable findings passed as none")
		}
		encoded, err := json.Marshal(reviewReply{Findings: review.Findings})
		if err != nil {
			t.Fatal(err)
		}
		again, err := ParseReview(encoded)
		if err != nil || len(again.Rejected) > 0 || len(again.Findings) != len(review.Findings) {
			t.Fatalf("%s reads back as %+v, %v", encoded, again, err)
		}
	})
}

// FuzzLooseReader checks that strict JSON means what encoding/json says that it means.
func FuzzLooseReader(f *testing.F) {
	f.Add(oneReview)
	f.Add(`[1e3, -0.5, "\ud83d\ude00 \\u12 \/ '", {"": true}]`)
	f.Fuzz(func(t *testing.T, content string) {
		got, err := (&looseReader{text: content}).value(0)
		var want any
		if json.Unmarshal([]byte(content), &want) != nil {
			return
		}
		if err != nil && (strings.Contains(err.Error(), "repeated") || strings.Contains(err.Error(), "nested")) {
			return
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v, %v; want %#v", got, err, want)
		}
	})
}

func TestNoAnswerOfAReplyIsLost(t *testing.T) {
	got, err := ParseReview([]byte("a.go: " + oneReview + "\nb.go: " + edited("Skips", "Drops") + "\nTo repeat: " + oneReview))
	if err != nil || len(got.Findings) != 2 || got.Findings[0].Title != "Skips {one}" || got.Findings[1].Title != "Drops {one}" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnOddLabelCostsNoFinding(t *testing.T) {
	for _, labels := range []string{`"category":"injection","confidence":0.9,`, `"category":["bug"],"confidence":{},`, ""} {
		got, err := ParseReview([]byte(`{"findings":[{"title":"t",` + labels + `"severity":"critical","evidence":[{"path":"a.go"}]}]}`))
		if err != nil || got.Findings[0].Category != state.CategoryBug || got.Findings[0].Confidence != state.ConfidenceMedium {
			t.Errorf("%s: got %+v, %v", labels, got, err)
		}
	}
}

func TestSeveritiesOfOtherScalesAreMapped(t *testing.T) {
	for word, want := range map[string]string{
		`"blocker"`: "critical", `"P0"`: "critical", `"major"`: "high", `" Warning"`: "medium", `"nit"`: "low",
		`"dire"`: "high", `""`: "high", `null`: "high", `3`: "high", `["low"]`: "high",
	} {
		got, err := ParseReview([]byte(`{"findings":[` + strings.Replace(oneFinding, `"high"`, word, 1) + `]}`))
		if err != nil || string(got.Findings[0].Severity) != want {
			t.Errorf("%s: got %+v, %v; want %s", word, got, err, want)
		}
	}
}

func TestAnOddValueOfAKeyAboutTheChangeCostsNoFinding(t *testing.T) {
	for keys, preexisting := range map[string]bool{`"preexisting":true,`: true, `"preexisting":"yes","replacement":7,`: false, `"preexisting":null,`: false} {
		got, err := ParseReview([]byte(`{"summary":3,"findings":[{` + keys + oneFinding[1:] + `]}`))
		if err != nil || got.Findings[0].Preexisting != preexisting || got.Findings[0].Replacement != "" {
			t.Errorf("%s: got %+v, %v", keys, got, err)
		}
	}
}
