package mapper

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestBrokenCodeNeverStopsTheMap(t *testing.T) {
	pieces := []string{"\n", " ", "\t", `"`, "'", "/", ".", "..", "::", "{", "}", "(", ")", ",", ";", "$", "<", "@", "a", "m", "crate", "super", "\xff"}
	for i := range languages {
		pieces = append(pieces, languages[i].imports...)
	}
	pieces = append(pieces, "import (", " from ", " import ", "func ", `.get("/`, `"""`)
	known := &projects{roots: map[[2]string]string{{"go", "m"}: ".", {"node", "m"}: ".", {"rust", "m"}: "."}}
	rapid.Check(t, func(t *rapid.T) {
		content := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 20, 200).Draw(t, "pieces"), "")
		var sources []*source
		for ext := range strings.FieldsSeq("go ts py rs java cs php c rb sh ex") {
			s := sourceOf("a/a."+ext, len(content))
			s.facts = scan(s, []byte(content), known)
			sources = append(sources, s, sourceOf("m."+ext, 0))
		}
		link(sources, known)
		for _, s := range sources {
			for _, e := range s.uses {
				if e.target == nil || e.target == s {
					t.Fatalf("%s uses %v", s.Path, e.target)
				}
			}
		}
	})
}
