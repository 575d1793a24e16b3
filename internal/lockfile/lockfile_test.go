package lockfile

import (
	"fmt"
	"strings"
	"testing"
)

func summary(before, after string, limit int) string {
	rows, omitted := Summarize(strings.Split(before, "\n"), strings.Split(after, "\n"), limit)
	var out strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&out, "%d%s %s\n", row.Line, map[bool]string{true: "-", false: "+"}[row.Removed], row.Text)
	}
	if omitted > 0 {
		fmt.Fprintf(&out, "and %d more\n", omitted)
	}
	return out.String()
}

func digest(of string) string { return fmt.Sprintf("%064x", of) }

func npm(name, version, host string) string {
	return fmt.Sprintf("  \"node_modules/%[1]s\": {\n    \"version\": \"%[2]s\",\n    \"resolved\": \"https://%[3]s/%[1]s-%[2]s.tgz\",\n"+
		"    \"integrity\": \"sha512-%[4]s==\"\n  },\n", name, version, host, digest(version))
}

func TestFormats(t *testing.T) {
	cargo := func(name, version, content string) string {
		return fmt.Sprintf("[[package]]\nname = %q\nversion = %q\nchecksum = %q\n\n", name, version, digest(content))
	}
	pnpm := func(version, content string) string {
		return "packages:\n  pad@" + version + ":\n    resolution: {integrity: sha512-" + digest(version) + "}\n" +
			"  zip@1.0.0:\n    resolution: {integrity: sha512-" + digest(content) + "}\n"
	}
	composer := func(version string) string {
		return fmt.Sprintf("{\n {\n  \"name\": \"a/b\",\n  \"version\": %q,\n  \"source\": {\n   \"reference\": %q\n  }\n }\n}", version, digest(version))
	}
	for name, test := range map[string]struct{ before, after, want string }{
		"npm, an upgrade": {npm("pad", "1.9.0", "r.test"), npm("pad", "1.10.0", "r.test"), `2+ node_modules/pad: "version": "1.10.0" (was 1.9.0)` + "\n"},
		"npm, a downgrade from elsewhere": {npm("pad", "1.3.0", "r.test"), npm("pad", "1.0.0", "other.test"), `2+ node_modules/pad: "version": "1.0.0" (down from 1.3.0)
3+ node_modules/pad: "resolved": "https://other.test/pad-1.0.0.tgz" (a new host)
3- node_modules/pad: "resolved": "https://r.test/pad-1.3.0.tgz"
`},
		"npm, only the order": {npm("a", "1.0", "r.test") + npm("b", "2.0", "r.test"), npm("b", "2.0", "r.test") + npm("a", "1.0", "r.test"), ""},
		"Cargo, other content": {cargo("a", "1.0.0", "a") + cargo("b", "1.0.0", "b"), cargo("a", "1.1.0", "c") + cargo("b", "1.0.0", "d"),
			"3+ a: version = \"1.1.0\" (was 1.0.0)\n9+ b: checksum = \"<hash>\" (only the hash differs)\n"},
		"pnpm": {pnpm("1.0.0", "a"), pnpm("2.0.0", "b"),
			"2+ packages: pad@2.0.0 (was 1.0.0)\n5+ packages > zip@1.0.0: resolution: {integrity: <hash> (only the hash differs)\n"},
		"Composer": {composer("1.0.0"), composer("v2.0.0"), "4+ a/b: \"version\": \"v2.0.0\" (was 1.0.0)\n"},
		"Go":       {"a.test/x v1.2.0 h1:" + digest("a"), "a.test/x v1.1.0 h1:" + digest("b"), "1+ a.test/x v1.1.0 <hash> (down from v1.2.0)\n"},
		"Bundler":  {"GEM\n  specs:\n    rack (3.1.0)", "GEM\n  specs:\n    rake (13.0.0)", "3+ GEM > specs: rake (13.0.0)\n3- GEM > specs: rack (3.1.0)\n"},
	} {
		if got := summary(test.before, test.after, 4000); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

func TestManyUpgradesDoNotCrowdOutWhatIsSuspect(t *testing.T) {
	var before, after strings.Builder
	for i := range 2000 {
		before.WriteString(npm(fmt.Sprint("p", i), "1.0.0", "r.test"))
		after.WriteString(npm(fmt.Sprint("p", i), "1.1.0", "r.test"))
	}
	got := summary(before.String()+npm("y", "2.0.0", "r.test")+npm("z", "2.0.0", "r.test"), after.String()+npm("y", "1.0.0", "r.test")+npm("z", "2.0.0", "other.test"), 2000)
	if !strings.Contains(got, "down from 2.0.0") || !strings.Contains(got, "other.test") || !strings.HasSuffix(got, " more\n") || len(got) > 2500 {
		t.Error(got)
	}
}
