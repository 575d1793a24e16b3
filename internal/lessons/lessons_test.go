package lessons

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/state"
)

func TestABookKeepsTheNewestLessonsOfMergedChanges(t *testing.T) {
	var summaries []history.Summary
	for i := range maxKept + 10 {
		at := state.TimestampOf(time.Unix(int64(i), 0))
		record := &findings.Record{Name: fmt.Sprint("#", i), Lessons: []findings.Lesson{{ID: fmt.Sprint(i), Reason: "It is checked.", FoundAt: at, At: at}}}
		if i < maxKept+5 {
			record.Merged = at
		}
		summaries = append(summaries, Extract.Summary(record))
	}
	kept := BookOf(summaries).Lessons
	if len(kept) != maxKept || kept[0].ID != fmt.Sprint(maxKept+4) {
		t.Errorf("kept %d, of which the first is %s", len(kept), kept[0].ID)
	}
}

func TestAQuestionGetsAFewLessonsAndTheMostRelevantOnce(t *testing.T) {
	var all []findings.Lesson
	for _, topic := range []string{"colour", "margin", "font", "shadow", "border", "cursor", "icon", "banner", "footer", "menu"} {
		all = append(all, findings.Lesson{ID: topic, Title: "Odd " + topic, Path: "web/" + topic + ".css", Reason: "By design."})
	}
	for _, id := range []string{"newer", "older"} {
		all = append(all, findings.Lesson{ID: id, Title: "The invoice total may overflow", Path: "billing/invoice.go", Reason: "Amounts are small."})
	}
	chosen := Relevant(all, "billing/invoice.go\n+\ttotal += invoice.Amounts[i]\n")
	if len(chosen) != maxInPrompt || chosen[0].ID != "newer" || slices.ContainsFunc(chosen, func(l findings.Lesson) bool { return l.ID == "older" }) {
		t.Errorf("chosen: %v", chosen)
	}
}

func TestWhichDismissalsRepeat(t *testing.T) {
	for _, c := range []struct {
		title, reason, otherTitle, otherReason string
		groups                                 int
	}{
		{"The user id is not checked", "It is ours.", "The handler does not check the user's id", "See the gateway.", 1},
		{"The name may be empty", "The gateway validates every request field.", "A negative count", "The gateway validates every field of a request.", 1},
		{"The name may be empty", "False positive", "A negative count", "False positive", 0},
	} {
		book := Book{Lessons: []findings.Lesson{{Title: c.title, Reason: c.reason}, {Title: c.otherTitle, Reason: c.otherReason}}}
		if got := len(book.Repeated()); got != c.groups {
			t.Errorf("%+v: got %d groups", c, got)
		}
	}
}
