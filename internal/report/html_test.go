package report_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/test/harness"
)

func TestHTMLShowsExcerptsCoverageAndTriage(t *testing.T) {
	r := runReport()
	if page := render(t, report.HTML, r); strings.Contains(page, `"tile `) || !strings.Contains(page, "Any file") {
		t.Error("the page of a change speaks of features")
	}
	r.Base = ""
	r.Items[4].Excerpt.Lines[0] += "\u202e"
	wantAll(t, render(t, report.HTML, r),
		"2 findings to act on, and the review is incomplete", "<li>data/big.sql</li>", "Display only.", "&lt;U&#43;202E&gt;",
		`<span data-line="40">`, `<span data-line="41" class="cited">`, `<span data-line="42" class="cited">`, `<span data-line="43">`,
		`"tile critical" data-feature="feat_search"`, `"tile high" data-feature="feat_cart"`,
		`"tile clean" data-feature="feat_web"`, `"tile unread" data-feature="feat_billing"`)
	wantAll(t, render(t, report.HTML, &report.Report{}), "No findings.")
}

func TestHTMLKeepsTextAsTextAndLoadsNothing(t *testing.T) {
	tags := regexp.MustCompile(`<[!/]?[\w-]+`)
	elements := func(page string) []string {
		return slices.DeleteFunc(tags.FindAllString(page, -1), func(tag string) bool {
			return slices.Contains([]string{"p", "pre", "code"}, strings.TrimLeft(tag, "</"))
		})
	}
	plain := render(t, report.HTML, taintedReport(func() string { return "word" }))
	if outside := regexp.MustCompile(`src=|href="[^#]|url\(|@import|ZgotmplZ`).FindString(plain); outside != "" {
		t.Errorf("the page has %q", outside)
	}
	next := awkwardText(rand.New(rand.NewPCG(5, 5)))
	for range 100 {
		if diff := cmp.Diff(elements(plain), elements(render(t, report.HTML, taintedReport(next)))); diff != "" {
			t.Fatal(diff)
		}
	}
}

// driver works the report's filters from a page around it, and writes down what shows after each step.
const driver = `<!doctype html><pre id="log"></pre><iframe src="/report" width="1200" height="800"></iframe><script>
onload = async () => {
  const page = frames[0].document;
  const click = (selector) => page.querySelector(selector).click();
  const enter = (name, value) => {
    const field = page.querySelector("[name=" + name + "]");
    field.value = value;
    field.dispatchEvent(new Event("input", {bubbles: true}));
  };
  for (const [name, step] of Object.entries({
    start: () => {},
    high: () => click("[value=high]"),
    refuted: () => enter("standing", "refuted"),
    clear: () => click("[type=reset]"),
    search: () => enter("query", " DB.query  unquoted"),
    category: () => enter("category", "bug"),
    again: () => click("[type=reset]"),
    tile: () => click(".tile.critical"),
    cleanTile: () => click(".tile.clean"),
    expand: () => { click(".tile.clean"); click("#fold"); },
  })) {
    step();
    await new Promise((done) => frames[0].setTimeout(done));
    const visible = [...page.querySelectorAll(".finding, #empty")].filter((element) => element.offsetHeight > 0);
    log.textContent += name + ": " + visible.map((element) => element.id.replace("fnd_", "") + (element.open ? "*" : "")).join(" ") + "\n";
  }
};
</script>`

func TestHTMLFiltersWorkInABrowser(t *testing.T) {
	chromium := harness.Program(t, "chromium")
	whole := runReport()
	whole.Base = ""
	pages := map[string]string{"/": driver, "/report": render(t, report.HTML, whole)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, pages[r.URL.Path])
	}))
	defer server.Close()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--virtual-time-budget=60000", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	command := exec.Command(chromium, append(args, server.URL)...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	result := harness.Start(t, command).Wait()
	if strings.Contains(result.Stderr, "No usable sandbox") {
		harness.Missing(t, "chromium cannot start its sandbox as this user")
	}
	_, log, _ := strings.Cut(result.WantExit(0).Stdout, `<pre id="log">`)
	log, _, _ = strings.Cut(log, "</pre>")
	want := `start: injection* moved* existing refuted triaged
high: moved* refuted
refuted: refuted
clear: injection* moved* existing refuted triaged
search: injection*
category: empty
again: injection* moved* existing refuted triaged
tile: injection*
cleanTile: empty
expand: injection* moved* existing* refuted* triaged*
`
	if diff := cmp.Diff(want, log); diff != "" {
		t.Error(diff)
	}
}
