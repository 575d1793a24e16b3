package mapper

// A bundle is a folder that is one feature with all that is below it, until it outgrows that.
const (
	fixtureFolders wordList = "testdata test-data test_data fixtures __fixtures__ __snapshots__"
	testFolders             = fixtureFolders + " test tests Tests spec __tests__ __mocks__ e2e androidTest runtime-tests"
	// sideFolders hold code that is not the product, when they are at the top of a project.
	sideFolders wordList = "doc docs example examples samples benchmarks benches benchsuite .github .devcontainer"
	// dataFolders are bundles for all but the code in them.
	dataFolders = testFolders + " " + sideFolders + " changelog changes news locale locales i18n translations assets " +
		"static public resources res templates config configs charts deploy k8s man licenses"
	// toolFolders hold code that builds or tries the product, when they are at the top of the repository.
	toolFolders = sideFolders + " scripts tools utils helpers hack ci contrib fuzz"
)

// folderOf returns the folder whose features own s. It goes by the path and the
// project alone, so that no other source file can change the answer.
func folderOf(s *source) string {
	if s.project != "." && sideFolders.has(topOf(s.project)) {
		return s.project
	}
	for dir, name := range downward(s.project, s.Path) {
		if s.isBundledBy(name, dirOf(dir) == s.project) {
			return dir
		}
	}
	return dirOf(s.Path)
}

func (s *source) isBundledBy(name string, atTop bool) bool {
	switch {
	case fixtureFolders.has(name), atTop && sideFolders.has(name):
		return true
	case s.language.class != classCode || s.language.isAsset:
		return dataFolders.has(name) || name[0] == '.'
	default:
		// In Go and on the JVM each folder of tests is a package.
		return testFolders.has(name) && s.language.ecosystem != ecoGo && s.language.ecosystem != ecoJVM
	}
}

// isTooling reports whether s supports the product and is no part of it.
func (s *source) isTooling() bool {
	return toolFolders.has(topOf(s.Path)) || sideFolders.has(topOf(below(s.project, s.Path))) ||
		s.language.unit == "scripts" || s.language.isAsset || s.isToolConfig()
}

// isToolConfig reports whether s is settings written as code, such as vite.config.ts.
func (s *source) isToolConfig() bool {
	name := baseOf(s.Path)
	return dirOf(s.Path) == s.project && (name[0] == '.' || extOf(withoutExt(name)) == "config" ||
		wordList("setup.py noxfile.py build.rs mix.exs Package.swift").has(name))
}
