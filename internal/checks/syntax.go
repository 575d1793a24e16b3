package checks

import (
	"encoding/xml"
	"errors"
	"fmt"
	"go/parser"
	"go/scanner"
	"go/token"
	"io"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxParsedBytes keeps a huge data file from taking many times its size in memory.
const maxParsedBytes = 4 << 20

// maxBrackets bounds the depth of parsers that recurse without a limit of their own.
const maxBrackets = 100_000

// syntaxError is where and why a file does not parse.
type syntaxError struct {
	line    int
	message string
}

// quotedValue matches a value that a parser's message repeats, and that could be a secret.
var quotedValue = text.Pattern("\"[^\"]{4,}\"?|`[^`]{4,}`?|[\\w+/=-]{16,}")

func syntax(file *source) []answer.Finding {
	language, parse := parserFor(file.path)
	if parse == nil || file.role == fixture || len(file.content) > maxParsedBytes || strings.TrimSpace(file.content) == "" {
		return nil
	}
	failure := parse(file)
	if failure == nil || isTemplate(file, language, parse, failure.line) {
		return nil
	}
	line := file.clamp(failure.line)
	for line > 1 && strings.TrimSpace(file.line(line)) == "" {
		line--
	}
	severity := state.SeverityMedium
	if language == "Go" {
		severity = state.SeverityHigh
	}
	message := text.Clip(text.OneLine(quotedValue().ReplaceAllString(Redact(failure.message), "…")), 200)
	return []answer.Finding{{
		Title:           "File does not parse as " + language,
		Category:        state.CategoryBuildRelease,
		Severity:        severity,
		Confidence:      state.ConfidenceHigh,
		Evidence:        file.evidence(line, line),
		Reasoning:       fmt.Sprintf("The %s parser stops here: %s.", language, message),
		Recommendation:  "Correct the syntax at or near this line. If the file is broken on purpose, move it to a testdata folder.",
		TestAnalysis:    "A test notices only if it builds or loads this file.",
		MinimumFixScope: "The lines around the error.",
	}}
}

// Parses is false for a file that the parser of its language refuses.
func Parses(path, content string) bool {
	_, parse := parserFor(path)
	return parse == nil || parse(&source{path: path, content: content}) == nil
}

func parserFor(file string) (language string, parse func(*source) *syntaxError) {
	switch strings.ToLower(path.Ext(file)) {
	case ".go":
		return "Go", parseGo
	case ".json", ".jsonc":
		return "JSON", parseJSON
	case ".yaml", ".yml":
		return "YAML", parseYAML
	case ".toml":
		return "TOML", parseTOML
	case ".xml", ".xsd", ".xsl", ".xslt", ".csproj", ".fsproj", ".vbproj":
		return "XML", parseXML
	default:
		return "", nil
	}
}

func parseGo(file *source) *syntaxError {
	positions := token.NewFileSet()
	_, err := parser.ParseFile(positions, "", file.content, parser.SkipObjectResolution)
	list, _ := errors.AsType[scanner.ErrorList](err)
	if len(list) == 0 || containsAny(file.content, "//go:build ignore", "// +build ignore") ||
		strings.HasPrefix(path.Base(file.path), "_") {
		return nil
	}
	for _, failure := range list {
		// A Go newer than this parser allows type parameters on methods.
		if !strings.Contains(failure.Msg, "must have no type parameters") {
			// The offset, because a //line comment changes the line.
			return &syntaxError{file.lineAt(failure.Pos.Offset), failure.Msg}
		}
	}
	return nil
}

func parseTOML(file *source) *syntaxError {
	if tooManyBrackets(file.content) {
		return nil
	}
	var document map[string]any
	failure, found := errors.AsType[*toml.DecodeError](toml.Unmarshal([]byte(file.content), &document))
	if !found {
		return nil
	}
	line, _ := failure.Position()
	return &syntaxError{line, strings.TrimPrefix(failure.Error(), "toml: ")}
}

func parseXML(file *source) *syntaxError {
	decoder := xml.NewDecoder(strings.NewReader(file.content))
	// The content is UTF-8 by now, whatever its header says.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	if strings.Contains(file.content, "<!DOCTYPE") {
		// A DTD, which is not read, may define any entity.
		decoder.Entity = map[string]string{}
		for rest := range strings.SplitSeq(file.content, "&") {
			if name, _, found := strings.Cut(rest, ";"); found {
				decoder.Entity[name] = ""
			}
		}
	}
	for {
		_, err := decoder.Token()
		if failure, found := errors.AsType[*xml.SyntaxError](err); found {
			return &syntaxError{failure.Line, failure.Msg}
		}
		if err != nil {
			return nil
		}
	}
}

func tooManyBrackets(content string) bool {
	return strings.Count(content, "[")+strings.Count(content, "{") > maxBrackets
}
