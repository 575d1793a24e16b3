package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestAnOCRThatLeavesWorkUndoneIsNotTimed(t *testing.T) {
	for complaint, failed := range map[string]string{"ocr asked the endpoint nothing": "", "ocr failed to review a.py": `{"path": "a.py"}`} {
		// Even the question for its version must find its update and its telemetry off.
		idler := harness.NewCLI(t, "").Script("ocr", `[ "$OCR_NO_UPDATE $OCR_ENABLE_TELEMETRY" = "1 0" ] || exit 1
			for last; do :; done
			[ "$1" != review ] || echo '{"manifest": {"coverage": {"failed": [`+failed+`]}}}' > "$last"`)
		benchOnCases(t, "-rows", "pull-real", "-ocr", idler).WantExit(1).WantStderr(complaint).WantAbsent("Real pull request")
	}
}

func TestADiffShowsTheNewSideOfItsHunks(t *testing.T) {
	const prompt = "--- a/a.py\n+++ b/a.py\n@@ -4,2 +7,2 @@ def f():\n x\n-y\n+z\n@@ -20 +23 @@\n-y\n+z\n" +
		"--- a/gone.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-y\n\n- A rule.\n"
	want := map[place]bool{{"a.py", 7}: true, {"a.py", 8}: true, {"a.py", 23}: true}
	if shown, hasChange := linesOfDiffs(prompt); !hasChange || !maps.Equal(shown, want) {
		t.Errorf("got %v and %t, want %v", shown, hasChange, want)
	}
}

func TestOCRsFilesAreGroupedAsFarAsItAllows(t *testing.T) {
	var list strings.Builder
	for i := range ocrGroupSize + 1 {
		fmt.Fprintf(&list, "[%d] ADDED   f%[1]d.py (+1/-0)\n", i)
	}
	choice, err := json.Marshal(answerOCR(&chatRequest{Messages: []struct{ Content string }{{list.String()}}}))
	harness.Must(t, err)
	if !strings.Contains(string(choice), "[0,1,2,3,4,5,6,7,8,9]") || !strings.Contains(string(choice), "[10]") {
		t.Errorf("got %s", choice)
	}
}
