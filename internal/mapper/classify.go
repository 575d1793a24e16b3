package mapper

import (
	"errors"
	"path"

	"github.com/clawrun/clawrun/internal/repo"
)

const (
	lockfiles wordList = "go.sum go.work.sum package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb " +
		"deno.lock Cargo.lock poetry.lock uv.lock pdm.lock pixi.lock Pipfile.lock pylock.toml Gemfile.lock composer.lock " +
		"packages.lock.json paket.lock gradle.lockfile mix.lock rebar.lock Package.resolved Podfile.lock Cartfile.resolved " +
		"pubspec.lock flake.lock conan.lock Gopkg.lock glide.lock Chart.lock MODULE.bazel.lock .terraform.lock.hcl"

	binaryExtensions wordList = "png jpg jpeg gif webp avif ico icns bmp tif tiff psd pdf woff woff2 ttf otf eot " +
		"zip gz tgz bz2 xz zst 7z rar tar jar war whl class pyc o a so dylib dll exe wasm mp3 mp4 mov wav ogg webm " +
		"sqlite parquet docx xlsx pptx"

	vendorFolders wordList = "node_modules bower_components third_party third-party thirdparty 3rdparty _vendor " +
		"Pods Carthage .venv .tox site-packages .yarn .terraform"
	// assetFolders are where a folder named vendor is other people's code even with no manifest beside it.
	assetFolders wordList = "assets static public js javascripts css stylesheets"

	generatedFolders  wordList = "__generated__ __pycache__ .next .nuxt .svelte-kit .gradle"
	generatedSuffixes wordList = ".min.js .min.css .js.map .mjs.map .css.map .pb.go .pb.gw.go .pb.cc .pb.h _pb2.py _pb2.pyi " +
		"_pb2_grpc.py .g.dart .freezed.dart .Designer.cs .g.cs .pbxproj .svg"
	generatedNames wordList = "gradlew gradlew.bat mvnw mvnw.cmd .pnp.cjs config.guess config.sub ltmain.sh"
)

// classifier decides which files of one tree are not worth a review.
type classifier struct {
	snap       *repo.Snapshot
	attributes attributes
}

func newClassifier(snap *repo.Snapshot) classifier {
	return classifier{snap: snap, attributes: readAttributes(snap)}
}

// classify reads a file only if its name does not decide. It returns what it read.
func (c classifier) classify(file string) (Skip, []byte) {
	if skip := c.byName(file); skip.applies() {
		return skip, nil
	}
	return c.byContent(file)
}

func (c classifier) byName(file string) Skip {
	name := baseOf(file)
	if lockfiles.has(name) {
		return Skip{Path: file, Reason: SkipLockfile, Detail: "written by a package manager"}
	}
	if binaryExtensions.has(extOf(file)) {
		return Skip{Path: file, Reason: SkipBinary, Detail: "the name of a binary format"}
	}
	if skip := c.marked(file, SkipVendored, folderDetail(c.vendorFolder(file))); skip.applies() {
		return skip
	}
	detail := folderDetail(folderNamed(generatedFolders, ".", file))
	if generatedNames.has(name) || generatedSuffixes.hasSuffixOf(name) {
		detail = "the name of a tool's output"
	}
	return c.marked(file, SkipGenerated, detail)
}

// marked lets .gitattributes overrule a guess either way. An empty guess is a no.
func (c classifier) marked(file string, reason SkipReason, guess string) Skip {
	set, specified := c.attributes.lookUp(file, reason)
	switch {
	case set:
		return Skip{Path: file, Reason: reason, Detail: "linguist-" + string(reason) + " in .gitattributes"}
	case specified || guess == "":
		return Skip{}
	default:
		return Skip{Path: file, Reason: reason, Detail: guess}
	}
}

func (c classifier) byContent(file string) (Skip, []byte) {
	content, err := c.snap.Read(file)
	tooLarge, isTooLarge := errors.AsType[*repo.TooLargeError](err)
	if isTooLarge {
		content = tooLarge.Start
	} else if err != nil {
		return Skip{Path: file, Reason: SkipUnreadable, Detail: err.Error(), Gap: true}, nil
	}
	if isBinary(content) || isOpaque(file, content) {
		return Skip{Path: file, Reason: SkipBinary, Detail: "not text"}, content
	}
	if skip := c.marked(file, SkipGenerated, generatedSign(file, content)); skip.applies() {
		return skip, content
	}
	if isTooLarge {
		return Skip{Path: file, Reason: SkipTooLarge, Detail: err.Error(), Gap: true}, nil
	}
	return Skip{}, content
}

// vendorFolder returns the folder of other people's code that holds file, if one does.
// Deep in a source tree, "vendor" and "deps" are more often the names of packages.
func (c classifier) vendorFolder(file string) string {
	for dir, name := range downward(".", file) {
		parent := dirOf(dir)
		switch {
		case vendorFolders.has(name), dir == "vendor", dir == "deps", dir == "venv":
			return dir
		case name == "vendor" && (assetFolders.has(baseOf(parent)) || c.hasAny(parent, "go.mod composer.json Gemfile Cargo.toml")):
			return dir
		}
	}
	return ""
}

func (c classifier) hasAny(dir string, names wordList) bool {
	for name := range names.all() {
		if c.snap.Has(path.Join(dir, name)) {
			return true
		}
	}
	return false
}

// folderNamed returns the first folder between top and file that has one of the names.
func folderNamed(names wordList, top, file string) string {
	for dir, name := range downward(top, file) {
		if names.has(name) {
			return dir
		}
	}
	return ""
}

func folderDetail(dir string) string {
	if dir == "" {
		return ""
	}
	return "in " + dir + "/"
}
