package scale_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

const derived state.ShelfName = "derived"

func shop() harness.Files {
	files := legacy(8)
	files["config/config.go"] = "package config\n\nconst PerPage = 20\n"
	files["pages/pages.go"] = "package pages\n\nimport \"m/config\"\n\nfunc Count(total int) int {\n\treturn total / config.PerPage\n}\n"
	return files
}

func (r *rig) hasCached(prefix string) bool {
	return slices.ContainsFunc(r.entries(derived), func(e state.Entry) bool { return strings.HasPrefix(e.Name, prefix) })
}

// gate reviews the branch without look-ups, so that related code is sought. It returns all that the model was asked and that the run reported.
func (r *rig) gate() string {
	before := r.model.Count()
	run := harness.JSON[struct{ Run, Verdict string }](r.cli.Run("ci", "--json", "--since", "main", "--lookups", "0"))
	out := "verdict " + run.Verdict + "\n"
	var lines []string
	for _, item := range harness.JSON[struct {
		Items []struct {
			ID, Title, Status string
			Existing          bool
			Feature           struct{ ID, Title string }
			Evidence          []state.Evidence
		}
	}](r.cli.Run("report", "--json", "--run", run.Run).WantExit(0)).Items {
		lines = append(lines, fmt.Sprintf("%s: %s, existing %t, %s %v %v\n", item.Title, item.Status, item.Existing, item.ID, item.Feature, item.Evidence))
	}
	for _, call := range r.model.Calls()[before:] {
		lines = append(lines, call.Prompt)
	}
	return out + strings.Join(lines, "")
}

// story reviews pull requests whose results depend on findings and code far from the changed lines.
// It calls meddle before each review.
func (r *rig) story(meddle func()) (told []string) {
	r.cli.Run("review", "--all", "legacy").WantExit(0)
	r.cli.Run("triage", "--finding", r.findings()["Old0x3 overruns"].ID, "--status", "wont-fix").WantExit(0)
	harness.Eventually(r, "summaries of the findings", func() bool {
		r.cli.Run("review", "--since", "main").WantExit(0)
		return r.hasCached("findings")
	})
	step := func(wanted ...string) {
		r.Helper()
		meddle()
		told = append(told, r.gate())
		for _, text := range wanted {
			if !strings.Contains(told[len(told)-1], text) {
				r.Fatalf("step %d lacks %q:\n%s", len(told), text, told[len(told)-1])
			}
		}
	}
	says := func(findings ...harness.Finding) {
		r.model.Handle("", func(harness.Call) harness.Reply { return harness.ReviewReply(findings...) })
	}

	// The reviewer cites a caller in another folder, and a line that already has a finding.
	r.branch("zero", harness.Files{"config/config.go": "package config\n\nconst PerPage = 0\n"})
	says(harness.NewFinding("high", "Division by zero", "pages/pages.go", 6), harness.NewFinding("high", "Old5x0 overruns", "legacy/old5/code.go", 5))
	step("verdict fail", "total / config.PerPage", "Division by zero: open, existing false", "Old5x0 overruns: open, existing true")
	r.repo.Commit("Mend", harness.Files{"config/config.go": "package config\n\nconst PerPage = 50\n"})
	r.model.Handle("", harness.SayOfAll("fixed", "config/config.go", 3))
	step("verdict pass", "Division by zero")
	if status := r.findings()["Division by zero"].Status; status != state.FindingFixed {
		r.Errorf("after the fix, the finding is %s", status)
	}

	// A dismissed finding moves to another folder on main, before a change has the reviewer report it again.
	r.repo.Git("switch", "-q", "main")
	moved := "package moved\n" + faulty("Old0x2") + faulty("Old0x3") + faulty("Old0x4")
	rest := strings.Replace(r.repo.Read("legacy/old0/code.go"), faulty("Old0x2")+faulty("Old0x3")+faulty("Old0x4"), "", 1)
	r.repo.Commit("Move", harness.Files{"legacy/old0/code.go": rest, "moved/code.go": moved})
	r.branch("touch", harness.Files{"moved/code.go": moved + "\nconst Touched = 1\n"})
	says(harness.NewFinding("high", "Old0x3 overruns", "moved/code.go", 10))
	step("verdict warn", "Old0x2 overruns: open, existing true")

	// The code of several findings is deleted, so the whole tree is searched for each.
	r.branch("delete", harness.Files{"legacy/old1/code.go": "package old1\n" + faulty("Old1x8")})
	says(harness.NewFinding("high", "Old1x8 overruns", "legacy/old1/code.go", 5))
	step("verdict warn", "Old1x8 overruns: open, existing true")
	count := 0
	harness.Must(r, r.store.Findings().Each(r.Context(), func(state.Finding) { count++ }))
	if count != 8*9+1 {
		r.Errorf("%d findings are stored, so one was not recognised", count)
	}
	return told
}

func TestALargeTreeGivesTheResultsOfASmallOneWhateverBecomesOfTheCache(t *testing.T) {
	t.Parallel()
	want := newRig(t, shop(), false).story(func() {})
	changes := map[string]func(data []byte) []byte{
		"kept":    func(data []byte) []byte { return data },
		"deleted": func([]byte) []byte { return nil },
		"damaged": func(data []byte) []byte {
			// Filters of zeros would rule out every file.
			body := data[:len(data)-4] // The checksum stays.
			clear(body[len(body)/3:])
			return data
		},
	}
	large := sync.OnceValue(func() harness.Files { return padded(shop()) })
	for name, change := range changes {
		for backEnd, inDatabase := range map[string]bool{"files": false, "postgres": true} {
			t.Run(name+"/"+backEnd, func(t *testing.T) {
				t.Parallel()
				r := newRig(t, large(), inDatabase)
				shelf := r.store.Shelf(derived)
				got := r.story(func() {
					for _, entry := range r.entries(derived) {
						data, err := shelf.Get(t.Context(), entry.Name)
						harness.Must(t, err)
						if data = change(data); data == nil {
							harness.Must(t, shelf.Delete(t.Context(), entry.Name))
						} else {
							harness.Must(t, shelf.Put(t.Context(), entry.Name, data))
						}
					}
				})
				for i := range want {
					if got[i] != want[i] {
						t.Errorf("step %d gave\n%s\nand on a small tree\n%s", i+1, got[i], want[i])
					}
				}
				for _, prefix := range []string{"findings", "features", "words", "lines"} {
					if name != "deleted" && !r.hasCached(prefix) {
						t.Errorf("the %s were never cached, so the test shows nothing of them", prefix)
					}
				}
			})
		}
	}
}

func TestAChangeToALargeTreeMapsOnlyItsFolderAndThoseThatItsFindingsCite(t *testing.T) {
	onBothBackEnds(t, padded(shop()), func(r *rig) {
		r.branch("zero", harness.Files{"config/config.go": "package config\n\nconst PerPage = 0\n"})
		r.model.Handle("", func(harness.Call) harness.Reply {
			return harness.ReviewReply(harness.NewFinding("high", "Division by zero", "pages/pages.go", 6))
		})
		r.cli.Run("ci", "--since", "main").WantExit(0)
		before, err := r.store.Features().IDs(r.Context())
		harness.Must(r, err)
		owner := r.findings()["Division by zero"].FeatureID
		if len(before) != 2 || !slices.Contains(before, owner) {
			r.Fatalf("the features are %v, and the finding's is %s", before, owner)
		}
		r.cli.Run("map").WantExit(0)
		feature, err := r.store.Features().Get(r.Context(), owner)
		if err != nil || feature.Status == state.FeatureSkipped || len(feature.FindingIDs) != 1 || len(feature.ContextFiles) != 1 {
			r.Errorf("after a whole map, the feature is %+v, %v", feature, err)
		}
	})
}

func TestReviewMapsLessThanCIAndAFixStillGetsTheTestsOfOtherFolders(t *testing.T) {
	t.Parallel()
	r := newRig(t, paddedWith(200, harness.Files{
		"pyproject.toml":        "[project]\nname = \"shop\"\n",
		"shop/cart.py":          "def total(prices):\n    return sum(prices)\n",
		"checks/pyproject.toml": "[project]\nname = \"checks\"\n[tool.pytest.ini_options]\n",
		"checks/test_cart.py":   "from shop.cart import total\n\n\ndef test_total():\n    assert total([1]) == 1\n",
	}), false)
	r.branch("skip", harness.Files{"shop/cart.py": "def total(prices):\n    return sum(prices[1:])  # BUG(high): Skips a price\n"})
	featuresAfter := func(args ...string) int {
		r.cli.Run(args...).WantExit(0)
		ids, err := r.store.Features().IDs(r.Context())
		harness.Must(r, err)
		return len(ids)
	}
	if count := featuresAfter("review", "--since", "main"); count != 1 {
		r.Errorf("review stored %d features", count)
	}
	r.cli.Run("fix", "--dry-run", "--finding", r.findings()["Skips a price"].ID).WantExit(0).WantStdout("cd ./checks && ")
	if ofCI, all := featuresAfter("ci", "--since", "main"), featuresAfter("map"); ofCI != all || all < 20 {
		r.Errorf("ci stored %d of %d features", ofCI, all)
	}
}

func TestAFilterDoesNotOutlastTheDamageToARepository(t *testing.T) {
	t.Parallel()
	r := newRig(t, padded(shop()), false)
	r.branch("zero", harness.Files{"config/config.go": "package config\n\nconst PerPage = 0\n"})
	r.gate()
	object := func(path string) string {
		id := r.repo.Git("rev-parse", "HEAD:"+path)
		return ".git/objects/" + id[:2] + "/" + id[2:]
	}
	caller := object("pages/pages.go")
	sound := r.repo.Read(caller)
	harness.Must(t, os.Chmod(r.repo.Path(caller), 0o600))
	r.repo.Commit("Raise", harness.Files{"config/config.go": "package config\n\nconst PerPage = 1\n"})
	r.repo.Write(harness.Files{caller: r.repo.Read(object("go.mod"))})
	r.gate()
	if !r.hasCached("words") {
		t.Fatal("no filter was made while the caller's object held another file")
	}
	r.repo.Write(harness.Files{caller: sound})
	r.repo.Commit("Lower", harness.Files{"config/config.go": "package config\n\nconst PerPage = -1\n"})
	if told := r.gate(); !strings.Contains(told, "total / config.PerPage") {
		t.Errorf("the reviewer is not shown the caller:\n%s", told)
	}
}
