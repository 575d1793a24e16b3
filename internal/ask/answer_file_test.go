package ask

import (
	"slices"
	"testing"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

func TestEveryChangedByteOfAStoredAnswerIsNoticed(t *testing.T) {
	finding := answer.Finding{Title: "Division by zero", Category: state.CategoryBug, Severity: state.SeverityHigh, Confidence: state.ConfidenceHigh}
	data, err := answerFile{Answers: []Answer{{Findings: []answer.Finding{finding}}}}.encode("a.json")
	if err != nil {
		t.Fatal(err)
	}
	if file, intact := decodeAnswerFile("a.json", data); !intact || file.Answers[0].Findings[0].Title != finding.Title {
		t.Fatalf("the file as written gives %+v", file)
	}
	if _, intact := decodeAnswerFile("b.json", data); intact {
		t.Error("the file passes as the answer to another question")
	}
	for i := range data {
		for bit := range 8 {
			damaged := slices.Clone(data)
			damaged[i] ^= 1 << bit
			if _, intact := decodeAnswerFile("a.json", damaged); intact {
				t.Errorf("this passes as intact: %s", damaged)
			}
		}
	}
}
